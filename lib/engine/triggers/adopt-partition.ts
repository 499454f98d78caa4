// Records one partition as built, or one version of an outside asset as there, and starts nothing.

import { digest } from '../../common/digest.js';
import { type DagNode, isPartitioned } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import type { ParsedKey, PartitionName } from '../../partitions/partitioning.js';
import { deliverOutbox } from '../assets/deliver.js';
import { publish } from '../assets/publish.js';
import type { Address } from '../facts/address.js';
import { loadFacts } from '../facts/load.js';
import { listsItsSources } from '../facts/sources.js';
import { asSource, mapSource } from '../facts/targets.js';
import { hasApproval } from '../model/approval.js';
import { decide } from '../model/decide.js';
import { currentInputs, type Facts } from '../model/facts.js';
import { haveSameWindow, isBusy, nameIn } from '../model/partition.js';
import type { AdoptionCounts } from '../model/people.js';
import { isOnlyOutdated, isSettled } from '../model/standing.js';
import { type BuildRef, UNKEYED, type Version, withdrawalOf } from '../model/version.js';
import { beginBuild } from '../runs/builds.js';
import { endRun } from '../runs/end-run.js';
import { look } from '../runs/look.js';
import { newId } from '../store/ids.js';
import { ADOPTIONS, assetPartitionOf, ofAsset, ofDag, partitionAt } from '../store/layout.js';
import { readEntries } from '../store/read.js';
import type { AdoptionRecord, Outbox } from '../store/records.js';
import type { Transaction } from '../store/transaction.js';
import { addOutbox, PLAIN_OUTBOX } from '../work/outbox.js';
import { watch } from '../work/watch.js';
import { marked, requireOwnVersions } from './marks.js';

export type Fate = Exclude<keyof AdoptionCounts, 'total'> | 'approval';

export interface Adopting {
  readonly adoption: AdoptionRecord;
  /** Whether a later stage comes to this partition by itself. */
  willVisit(dag: DagNode, parsed: ParsedKey): boolean;
  /** Those that read the newest version, whichever it is, hear only of the last of a page. */
  readonly isLast: boolean;
}

const WITHDRAWN_RUN = { state: 'cancelled', error: 'Its partition was adopted as built.', outcome: null } as const;

export function fateOf(facts: Facts, { id, stale }: AdoptionRecord, now: number): Fate {
  const { dag, partition, differences, outlets, previous } = facts;
  const { active, outcome, last } = partition;
  if (last?.adoptionId === id) return 'adopted';
  const verdict = decide(facts, now);
  if (stale && !isOnlyOutdated(verdict)) return verdict.state === 'stale' && isBad() ? 'withdrawn' : 'unchanged';
  if (active?.started || active?.isRerun) return 'active';
  if (isBad()) return 'withdrawn';
  // Whoever may adopt may not give, or overrule, the answer that a person has been asked for.
  if (hasApproval(facts, 'asked') || hasApproval(facts, 'declined')) return 'approval';
  // A DAG without partitions has no place in the range, so what it has done or is asked to do since then stands.
  if (!dag.partitioning) return outcome === null || isOnlyOutdated(verdict) ? 'adopted' : 'unchanged';
  return isSettled(verdict.state) && !isBusy(partition) ? 'unchanged' : 'adopted';

  function isBad(): boolean {
    const versions = [...outlets, ...currentInputs(facts)];
    return Boolean(differences.withdrawal ?? previous?.withdrawal) || versions.some((each) => withdrawalOf(each));
  }
}

export async function adoptPartition(
  tx: Transaction,
  address: Address,
  isCovered: boolean | undefined,
  adopting: Adopting,
): Promise<Fate> {
  const { dag, name, parsed } = address;
  const { adoption, isLast } = adopting;
  let facts = await loadFacts(tx, address, { isCovered });
  const fate = fateOf(facts, adoption, tx.engine.clock.now());
  if (fate === 'adopted' && facts.partition.last?.adoptionId !== adoption.id) {
    await requireOwnVersions(tx, facts);
    if (facts.partition.active) facts = await withdrawQueuedRuns(tx, facts);
    const begun = await beginBuild(tx, facts, null);
    const more = { outboxes: facts.partition.last?.outboxes, by: adoption.by, adoptionId: adoption.id };
    tx.put(partitionAt(dag.id, name.id), { ...marked(begun, 'built', more), brokeOff: undefined });
    const stoodOn = { dagId: dag.id, partitionId: name.id, buildId: begun.build.id };
    for (const asset of outletsOf(dag.spec)) {
      const from = tx.engine.graph.asset(asset).partitioning;
      const source = parsed && isPartitioned(dag) ? asSource(dag.partitioning, parsed, from) : null;
      if (source || (!parsed && (await lacksOnlyVersion(tx, asset))))
        await adoptVersion(tx, asset, source, adopting, stoodOn);
    }
  }
  // Its inputs may have been adopted without a look at it. The next partition is adopted in its turn.
  await look(tx, address, { leavesNext: !isLast && fate === 'adopted' && !adoption.stale && parsed?.length === 1 });
  return fate;
}

/** Takes away the requests and queued runs of a partition that is going to be adopted. */
export async function withdrawWaitingRuns(tx: Transaction, address: Address, adoption: AdoptionRecord): Promise<void> {
  const [facts, stored] = await Promise.all([loadFacts(tx, address), tx.get(ADOPTIONS.at(adoption.id))]);
  tx.guard(ADOPTIONS.at(adoption.id));
  // A page may be done twice. What has been asked for since the first time must stand.
  if (!stored?.isWithdrawing || facts.partition.last?.adoptionId === adoption.id) return;
  if (!isBusy(facts.partition) || fateOf(facts, adoption, tx.engine.clock.now()) !== 'adopted') return;
  await withdrawQueuedRuns(tx, facts);
  await look(tx, address, { leavesNext: true });
}

async function withdrawQueuedRuns(tx: Transaction, facts: Facts): Promise<Facts> {
  const { dag, name, partition, isCovered } = facts;
  tx.put(partitionAt(dag.id, name.id), { ...partition, requests: [] });
  for (const runId of [...partition.next, ...(partition.active ? [partition.active.runId] : [])]) {
    const run = await tx.get(ofDag(dag.id).runs.at(runId));
    if (run?.state === 'queued') await endRun(tx, dag, run, WITHDRAWN_RUN);
  }
  return loadFacts(tx, facts, { isCovered });
}

/** Whether an asset is known to have no keys, and has no version either. */
export async function lacksOnlyVersion(tx: Transaction, asset: string): Promise<boolean> {
  const { graph } = tx.engine;
  if (!graph.asset(asset).partitioning.isOpen || graph.edgesFrom(asset).length > 0) return false;
  const keyed = await readEntries(tx.engine, ofAsset(asset).partitions, {}, 1);
  return keyed.length === 0 && !(await tx.get(assetPartitionOf(asset, '')));
}

/** `source` is `null` for the version without a key. One that exists for the same window stays as it is. */
export async function adoptVersion(
  tx: Transaction,
  asset: string,
  source: ParsedKey | null,
  adopting: Adopting,
  build?: BuildRef,
): Promise<Fate> {
  const { engine } = tx;
  const { id: outboxId } = adopting.adoption;
  const name = source ? engine.graph.asset(asset).partitioning.nameOf(source) : UNKEYED;
  const known = await tx.get(assetPartitionOf(asset, name.id));
  const fate = fateOfVersion(known, name, outboxId);
  if (fate !== 'adopted' || known?.outboxId === outboxId) return fate;
  const { dagId = null, ...stoodOn } = build ?? {};
  const entry = {
    eventId: `${outboxId}-${digest(name.id)}`,
    partition: source && nameIn(name),
    stoodOn: build && (stoodOn as Omit<BuildRef, 'dagId'>),
  };
  const outbox: Outbox = { kind: 'outbox', ...PLAIN_OUTBOX, asset, dagId, isAdoption: true, entries: [entry] };
  await publish(tx, { outboxId, outbox, entry, name });
  if (!(await concernsOthers(tx, asset, source, adopting))) return fate;
  const workId = newId(engine.clock);
  addOutbox(tx, workId, outbox);
  if (dagId !== null) watch(tx, dagId, name.id);
  // A later stage has to find the records that this leaves.
  tx.afterCommit(() => deliverOutbox(engine, dagId, workId));
  return fate;
}

export function fateOfVersion(known: Version | undefined, name: PartitionName, adoptionId: string): Fate {
  if (withdrawalOf(known)) return 'withdrawn';
  return known && known.outboxId !== adoptionId && haveSameWindow(known, name) ? 'unchanged' : 'adopted';
}

/** Whether the version bears on a partition that the adoption does not come to, such as a rollup past its range. */
async function concernsOthers(
  tx: Transaction,
  asset: string,
  source: ParsedKey | null,
  { willVisit, isLast }: Adopting,
): Promise<boolean> {
  const { graph } = tx.engine;
  const isReadAsOf = graph
    .referrersOf(asset)
    .some(({ references }) => references.some((each) => each.asset === asset && each.kind === 'asOf'));
  if (!source || isReadAsOf || (isLast && graph.isReferred(asset))) return true;
  for (const link of graph.edgesFrom(asset)) {
    const mapped = listsItsSources(link.edge) && (await mapSource(link, source));
    if (
      !mapped ||
      (mapped.kind === 'routes' && !mapped.targets.every(({ target }) => willVisit(link.consumer, target)))
    )
      return true;
  }
  return false;
}
