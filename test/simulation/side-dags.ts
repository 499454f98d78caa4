// DAGs whose keys are no times, or that have none. They run beside the random pipeline in some seeds.
import { MINUTE } from '../../lib/common/time.js';
import type { Notice } from '../../lib/engine/model/bus-events.js';
import type { Operations } from '../../lib/engine/model/operations.js';
import type { Ledger, Part } from './ledger.js';
import { versionOf } from './lineage.js';
import { cellsOf, keyOf, type Node } from './model.js';

export const SIDE = {
  cron: 'plain-cron',
  /** It follows the asset of the one above. */
  consumer: 'plain-consumer',
  /** It runs after each event of the first root, and names some of `NAMES` as its keys. */
  namer: 'namer',
  /** It has a partition for each name. */
  perName: 'per-name',
  /** It reads the `latest` name. */
  reader: 'name-reader',
  /** It has no schedule, so it runs only because the table needs it. */
  seed: 'seed',
  /** It is rebuilt whole after each event of the first root, and lists that and the seed in `after`. */
  table: 'table',
};
/** Of the asset of `SIDE.cron`, which one failed run outlasts. */
export const MAX_AGE = 90 * MINUTE;

export const NAMES = ['v1', 'v2', 'v3'];

export async function* faultsInSideDags(operations: Operations, ledger: Ledger) {
  const runsOf = (id: string) =>
    [...ledger.runs.values()].filter(({ dagId }) => dagId === id).sort((a, b) => (a.runId < b.runId ? -1 : 1));
  const events = ledger.events.filter(({ asset, isNew }) => asset === SIDE.cron && isNew);
  const followers = runsOf(SIDE.consumer).filter(({ isTakenBack }) => !isTakenBack);
  if (followers.length > events.length) yield 'A plain consumer ran more often than its asset changed.';
  for (const id of [SIDE.cron, SIDE.consumer, SIDE.namer, SIDE.reader]) {
    const last = runsOf(id).findLast(({ state }) => state !== 'cancelled');
    const shown = (await operations.health(id)).failedRun?.runId;
    if (shown !== (last?.state === 'failed' ? last.runId : undefined))
      yield `The health of ${id} is wrong about its last run.`;
  }

  /** A cancel also takes back the request that its run stood for. */
  const hasRead = (dagId: string, version: string) =>
    ledger.inputsOfMark(`${dagId} `)?.includes(version) ||
    runsOf(dagId).some(
      (run) =>
        run.state === 'cancelled' || ledger.inputsOf(ledger.partsOf(run)[0]).some((each) => each.name === version),
    );
  const [plain] = ledger.versionsOf(SIDE.cron);
  if (plain && !hasRead(SIDE.consumer, versionOf(plain)) && !(await operations.health(SIDE.consumer)).heldUp)
    yield 'A plain consumer missed its last event, and does not say that it waits.';

  const names = ledger.versionsOf(SIDE.namer);
  const madeAt = (version: string) => ledger.events.find((event) => event.isNew && event.versionName === version)?.at;
  const candidates = names.filter(({ isForgotten }) => !isForgotten).map(versionOf);
  // Those that are published in the same millisecond have no order.
  const latest = candidates.filter((each) => madeAt(each) === Math.max(...candidates.map(madeAt)));
  if (latest.length > 0 && !latest.some((each) => ledger.withdrawn.has(each) || hasRead(SIDE.reader, each)))
    yield `${SIDE.reader} has not read ${latest}, which was the last to be published.`;
  for (const current of names) {
    const version = versionOf(current);
    const { state, reason } = await operations.explain(SIDE.perName, current.key);
    const { items } = await operations.lineage(SIDE.perName, current.key);
    const isBad = ledger.lineage.badAmong([version]);
    const isRight = state === 'built' ? !isBad && items[0].version === current.version : isBad || state === 'failed';
    if (!isRight) yield `${SIDE.perName} is ${state} on ${version}. (${reason})`;
  }
}

/** A rerun is a person's word, as a trigger is. */
export function faultInStartOfTable({ dagId, launch }: Part, ledger: Ledger) {
  if (launch > 1) return null;
  const isSeeded = ledger.publications.has(`${SIDE.seed} `);
  if (dagId === SIDE.table) return !isSeeded && 'the seed that it runs after has never been built';
  const hasSucceeded = [...ledger.runs.values()].some((run) => run.dagId === SIDE.seed && run.state === 'success');
  return dagId === SIDE.seed && hasSucceeded && 'the seed was built already';
}

/** The table waits only while the seed or a partition of the root is broken, and otherwise has caught up. */
export async function faultInTable(operations: Operations, ledger: Ledger, root: Node) {
  const { state, reason } = await operations.explain(SIDE.table);
  const stateOf = async (id: string, key?: string) => (await operations.explain(id, key)).state;
  const own = root.source === 'outside' ? [] : cellsOf(root).map((cell) => stateOf(root.id, keyOf(cell)));
  const isBroken =
    (await Promise.all([stateOf(SIDE.seed), ...own])).includes('failed') ||
    ledger.versionsOf(root.id).some((each) => ledger.withdrawn.has(versionOf(each))) ||
    [...ledger.versions.values()].some(({ asset, version }) => asset === root.id && version === 0);
  if (isBroken || ledger.versionsOf(root.id).length === 0) return null;
  if (state === 'waiting') return `The table waits, and nothing is broken. (${reason})`;
  const runs = [...ledger.runs.values()].filter(({ dagId }) => dagId === SIDE.table);
  const isOwed = ({ runId, backfill, isAdopted }) =>
    !isAdopted && !backfill && !ledger.orders.leavesOut(runId, SIDE.table);
  // A skip takes its partition from `latest` again.
  const isSkippedSince = (name: string, step: number) =>
    ledger.events.some((each) => each.name === name && each.skipped && each.step >= step);
  const change = ledger.events.findLast(
    ({ asset, name, id, isNew, step }) =>
      asset === root.id &&
      isNew &&
      !isSkippedSince(name, step) &&
      ledger.publications.get(name)?.some((each) => each.eventId === id && isOwed(each)),
  );
  const hasFollowed = runs.some(
    (run) =>
      run.state === 'cancelled' || ledger.starts.get(`${run.dagId} ${run.partitions[0].buildId}`) >= change?.step,
  );
  const isAdopted = ledger.adoptions.get(`${SIDE.table} `) >= change?.step;
  return change && !hasFollowed && !isAdopted && `The table has not run since ${change.versionName}. (${reason})`;
}

/** A day after the last publication. A commit may stall for minutes after it has read the time. */
export async function faultInAge(operations: Operations, ledger: Ledger, notices: readonly Notice[]) {
  const times = ledger.events.filter(({ asset }) => asset === SIDE.cron).map(({ at }) => at);
  const told = notices.flatMap(({ type, detail }) => (type === 'Asset Too Old' ? detail : []));
  const isFresh = ({ deadline }) => times.some((at) => Math.abs(at - Date.parse(deadline) + MAX_AGE / 2) < 30 * MINUTE);
  if (told.some(isFresh)) return `${SIDE.cron} was called too old, although it had been published.`;
  const alert = (await operations.alerts()).items.find(({ asset }) => asset === SIDE.cron);
  if (!alert || Date.parse(alert.deadline) < Math.max(...times) + MAX_AGE) return `${SIDE.cron} has the wrong alert.`;
  return !told.some(({ deadline }) => deadline === alert.deadline) && `Nobody was told that ${SIDE.cron} is too old.`;
}
