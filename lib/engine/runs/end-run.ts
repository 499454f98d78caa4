import type { DagNode } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import { addressOfStored, wholeOf } from '../facts/address.js';
import { isFromOlderCalendar } from '../model/coverage.js';
import { type Build, blankPartition, type Partition } from '../model/partition.js';
import { UNKEYED } from '../model/version.js';
import type { Engine } from '../ports.js';
import { newId } from '../store/ids.js';
import { alertOf, ofDag, partitionAt } from '../store/layout.js';
import type { OutboxRef, RunPartition, RunRecord } from '../store/records.js';
import { aboutRun, backfillOfEvents, drivingBackfill, isOpen, lastPartition, saveRun } from '../store/runs.js';
import { Prerequisite, type Transaction, writeInBatches } from '../store/transaction.js';
import { doNext } from '../work/due-work.js';
import { send } from '../work/messages.js';
import { addOutboxes, entryOf, outboxOf, PLAIN_OUTBOX } from '../work/outbox.js';
import { topics, wakeWaiters } from '../work/waiters.js';
import { preloadLook } from './changes.js';
import { look } from './look.js';
import { reportEnd } from './reports.js';
import { queueEntryOf, releaseSlot } from './slots.js';
import { enqueue, holdsItsKey, lookAtQueue } from './start-run.js';

export interface Ending {
  readonly state: 'success' | 'failed' | 'cancelled';
  readonly error: string | null;
  /** `null` takes back a run that has done nothing, and leaves its partition as it was. `built` is `partial` where inputs were lacking. */
  readonly outcome: Partition['outcome'];
  /** Of the first task that failed. */
  readonly stack?: string;
  readonly failedTasks?: readonly string[];
  /** The outlets that it skipped, if it told their consumers to go on without them. */
  readonly passedOver?: readonly string[];
  /** The outlets that it may have begun to rewrite, and did not finish. */
  readonly brokenOutlets?: readonly string[];
  /** Those that its tasks committed. */
  readonly outboxes?: readonly OutboxRef[];
}

export const CANCELLED: Ending = { state: 'cancelled', error: null, outcome: 'failed' };

/** The runs that one transaction has ended, by the backfill that drives them. */
const endedRuns: WeakMap<Transaction, Map<string, string[]>> = new WeakMap();

/** Ends a queued or running run, frees its slot and its keys, and lets whatever waited for them go on. */
export async function endRun(tx: Transaction, dag: DagNode, run: RunRecord, ending: Ending): Promise<void> {
  const { engine } = tx;
  const { runId, partitions, endedCount = 0 } = run;
  const { state, error, outcome, stack, failedTasks = [] } = ending;
  if (endedCount < partitions.length - 1) throw new Prerequisite(() => endEarlierPartitions(engine, dag, run, ending));
  await Promise.all([preloadLook(tx, dag, lastPartition(run).id), run.state === 'running' && releaseSlot(tx, run)]);
  if (run.state === 'queued') tx.delete(queueEntryOf(run));
  const skipped = publishSkipped(tx, run, lastPartition(run), ending);
  const isTakenBack = outcome === null || undefined;
  const ended = { ...run, outboxes: skipped, isGathering: undefined, isAwaited: undefined, isTakenBack };
  saveRun(tx, { ...ended, state, error, endedAt: engine.clock.now() }, run.state);
  const about = aboutRun(run);
  tx.afterCommit(() =>
    engine.log({ level: 'info', event: 'run-closed', message: `Run ended: ${state}.`, fields: { state }, ...about }),
  );
  if (holdsItsKey(run)) await endPartition(tx, dag, run, partitions.length - 1, ending, skipped);
  else await endRunAside(tx, dag, run, ending);
  if (state === 'success' && dag.deadline && !dag.partitioning) await closeTickAlert(tx, run);
  const backfillId = drivingBackfill(run);
  const detail = { ...about, ...(backfillId && { backfillId }) };
  if (state === 'failed')
    send(tx, { type: 'Run Failed', detail: { ...detail, failedTasks, error: error ?? '', stack } });
  if (state === 'cancelled' && outcome !== null) send(tx, { type: 'Run Cancelled', detail });
  lookAtQueue(tx, dag);
  reportEnd(tx, run, ending);
  wakeWaiters(tx, topics.run(tx.engine.graph, dag.id, runId), run);
  if (backfillId) tellBackfill(tx, backfillId, runId);
}

async function closeTickAlert(tx: Transaction, { dagId, runAt }: RunRecord): Promise<void> {
  const lateTick = (await tx.get(alertOf(dagId, '')))?.runAt;
  if (lateTick !== undefined && Date.parse(lateTick) <= runAt) tx.delete(alertOf(dagId, ''));
}

/** A page at a time. The run stays open until the last, so whoever closes it next goes on from there. */
function endEarlierPartitions(
  engine: Engine,
  dag: DagNode,
  { runId, launch, partitions, endedCount }: RunRecord,
  ending: Ending,
): Promise<void> {
  const ref = ofDag(dag.id).runs.at(runId);
  return writeInBatches(engine, [...partitions.entries()].slice(endedCount, -1), async (tx, [index, part]) => {
    const run = await tx.get(ref);
    if (!run || !isOpen(run) || run.launch !== launch || (run.endedCount ?? 0) !== index) return;
    // A backfill may still be adding partitions, before these as well as after.
    if (run.partitions.length !== partitions.length) return;
    tx.put(ref, { ...run, endedCount: index + 1 });
    await endPartition(tx, dag, run, index, ending, publishSkipped(tx, run, part, ending));
  });
}

function publishSkipped(
  tx: Transaction,
  run: RunRecord,
  part: RunPartition,
  { passedOver }: Ending,
): OutboxRef[] | undefined {
  const { dagId, runId } = run;
  const common = {
    ...PLAIN_OUTBOX,
    dagId,
    runId,
    backfill: backfillOfEvents(run),
    leavesOut: run.leavesOut,
    skipped: true,
  };
  return (
    passedOver &&
    addOutboxes(
      tx,
      passedOver.map((asset) => ({ ...common, asset, entries: [entryOf(part, part)] })),
    )
  );
}

async function endPartition(
  tx: Transaction,
  dag: DagNode,
  run: RunRecord,
  index: number,
  ending: Ending,
  skipped: readonly OutboxRef[] = [],
): Promise<void> {
  const { runId, partitions } = run;
  const part = partitions[index] as RunPartition;
  const ref = partitionAt(dag.id, part.id);
  const stored = (await tx.get(ref)) ?? blankPartition(part);
  const brokeOff = brokeOffAfter(tx, stored, ending);
  if (stored.active?.runId !== runId)
    return tx.put(ref, { ...stored, brokeOff, next: stored.next.filter((id) => id !== runId) });
  const outboxes = outletsOf(dag.spec).flatMap((asset) => {
    const id = outboxOf(skipped, asset, 0, 1) ?? outboxOf(ending.outboxes ?? [], asset, index, partitions.length);
    return id === undefined ? [] : [[asset, id] as const];
  });
  const ended =
    ending.outcome === null
      ? asBeforeRun(stored)
      : withOutcome(dag, stored, run, part, ending, Object.fromEntries(outboxes));
  const [nextId, ...next] = stored.next;
  const nextRun = nextId && (await tx.get(ofDag(dag.id).runs.at(nextId)));
  const address = addressOfStored(dag, part);
  const isGone = dag.partitioning !== null && address.parsed === null;
  const active = nextRun ? enqueue(tx, dag, nextRun, 'queued') : null;
  tx.put(ref, { ...ended, brokeOff, active, next, ...(isGone && { requests: [] }) });
  // A build of an older calendar may cover a partition that others wait for, and it has no neighbour to look at.
  if (dag.spec.dependsOnPast && dag.partitioning && isFromOlderCalendar(dag.partitioning, part))
    doNext(tx, { kind: 'wake', topic: topics.deploy.id });
  const passesOn =
    ended.generation === stored.generation ? undefined : { backfill: backfillOfEvents(run), leavesOut: run.leavesOut };
  await look(tx, address, { passesOn, leavesNext: index < partitions.length - 1 });
}

/** A run that held no key changes the DAG's one partition only by breaking off a reload, or by mending a failure. */
async function endRunAside(tx: Transaction, dag: DagNode, { since = '' }: RunRecord, ending: Ending): Promise<void> {
  const mayMend = dag.spec.schedule.kind === 'asset' && ending.outcome === 'built';
  if (!mayMend && !ending.brokenOutlets?.length) return;
  const ref = partitionAt(dag.id, '');
  const stored = (await tx.get(ref)) ?? blankPartition(UNKEYED);
  if (!mayMend) return tx.put(ref, { ...stored, brokeOff: brokeOffAfter(tx, stored, ending) });
  if (stored.outcome !== 'failed' || stored.active || since < (stored.last?.since ?? '')) return;
  tx.put(ref, { ...stored, outcome: 'built' });
  await look(tx, wholeOf(dag));
}

function brokeOffAfter(
  tx: Transaction,
  { brokeOff }: Partition,
  { brokenOutlets = [] }: Ending,
): Partition['brokeOff'] {
  if (brokenOutlets.length === 0) return brokeOff;
  const at = newId(tx.engine.clock);
  return { ...brokeOff, ...Object.fromEntries(brokenOutlets.map((asset) => [asset, at])) };
}

function asBeforeRun(stored: Partition): Partition {
  const { replaced } = stored.active ?? {};
  return replaced ? { ...stored, ...replaced, requests: [...replaced.requests, ...stored.requests] } : stored;
}

function withOutcome(
  dag: DagNode,
  stored: Partition,
  run: RunRecord,
  part: RunPartition,
  { outcome, passedOver }: Ending,
  outboxes: Build['outboxes'],
): Partition {
  // Cancelling a run that had not started also cancels the requests that it stood for.
  if (run.state === 'queued') return { ...stored, outcome, requests: [], approval: undefined };
  // A rerun without a key may end after a later run, whose inputs then stand.
  if (!stored.last || stored.last.id !== part.buildId) return stored;
  const codeVersion = run.hasMixedCode ? 'several at once' : run.plan?.codeVersion;
  const last = { ...stored.last, codeVersion, outboxes, letsContinue: passedOver !== undefined || undefined };
  const isBuilt = outcome === 'built';
  // A rerun may write new data under the same build, which the partitions after the run have not seen.
  const repeat = (run.redone || outcome === 'failed') && part === lastPartition(run) ? `#${run.launch}` : '';
  const hasWritten = outcome !== 'failed' || Object.values(outboxes ?? {}).some((id) => id > last.since);
  return {
    ...stored,
    last,
    outcome: isBuilt && part.partial ? 'partial' : outcome,
    built: isBuilt ? { id: last.id, runId: run.runId } : stored.built,
    generation: dag.spec.dependsOnPast && hasWritten ? last.id + repeat : stored.generation,
  };
}

/** The backfill's own list of active runs is the due work here: the sweeper goes through that. */
function tellBackfill(tx: Transaction, backfillId: string, runId: string): void {
  const { engine } = tx;
  const byBackfill = endedRuns.get(tx) ?? new Map<string, string[]>();
  const runIds = byBackfill.get(backfillId) ?? [];
  endedRuns.set(tx, byBackfill.set(backfillId, runIds));
  runIds.push(runId);
  const tell = (): Promise<void> => engine.dispatch(engine, { type: 'Backfill Ready', detail: { backfillId, runIds } });
  tx.afterCommit(tell, `backfill ${backfillId}`);
}
