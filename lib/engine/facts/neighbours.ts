// The partitions before and after one of a DAG with `dependsOnPast`, in the same segment.
import { uniqueBy } from '../../common/collections.js';
import { type DagNode, isPartitioned, type PartitionedDag } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { deliveredOutlets, outletWithdrawal, type Previous } from '../model/facts.js';
import { blankPartition, isMarkedSkipped, type Partition } from '../model/partition.js';
import { type BuildRef, withdrawalOf } from '../model/version.js';
import { ofDag, partitionAt } from '../store/layout.js';
import type { Transaction } from '../store/transaction.js';
import { type Address, addressOf, buildOf } from './address.js';
import { firstDue } from './due.js';
import { guardedBuild, readOutlets } from './own-records.js';
import { scanOne } from './scan.js';

const SKIPPED_AT_ONCE = 500;

export interface Neighbour extends Address {
  readonly stored: Partition | undefined;
  /** Partitions that are marked as skipped lie between the two. */
  readonly isBeyondSkipped: boolean;
}

export function adjacentKey({ partitioning }: PartitionedDag, parsed: ParsedKey, step: 1 | -1): ParsedKey | null {
  const [start] = partitioning.timeline?.nearby(partitioning.timeOf(parsed) + step, 1, step < 0) ?? [];
  return start === undefined ? null : partitioning.at(parsed, start);
}

export async function neighbourOf(
  tx: Transaction,
  { dag, parsed: from }: Address,
  step: 1 | -1,
): Promise<Neighbour | null> {
  if (!from || !isPartitioned(dag)) return null;
  const { partitions } = ofDag(dag.id);
  let parsed = adjacentKey(dag, from, step);
  for (let skipped = 0; parsed; skipped++, parsed = adjacentKey(dag, parsed, step)) {
    const address = addressOf(dag, parsed);
    const stored = await tx.get(partitions.at(address.name.id));
    if (!stored || !isMarkedSkipped(stored)) return { ...address, stored, isBeyondSkipped: skipped > 0 };
    // The first partition stands for all of them, so that marking it is a change to what follows.
    if (step < 0 && !adjacentKey(dag, parsed, step)) return { ...address, stored, isBeyondSkipped: true };
    // A long stretch of skipped partitions is read ahead.
    if (skipped % SKIPPED_AT_ONCE === 3)
      await tx.readKeys(partitions, { after: stored.id, reverse: step < 0 }, SKIPPED_AT_ONCE);
  }
  return null;
}

/** The commit fails if the partition before changes meanwhile, since that might not find this one yet. */
export async function loadPrevious(tx: Transaction, address: Address, companion?: string): Promise<Previous | null> {
  const neighbour = await neighbourOf(tx, address, -1);
  if (!neighbour) return null;
  const { dag, name, stored, isBeyondSkipped } = neighbour;
  const partition = stored ?? blankPartition(name);
  tx.guard(partitionAt(dag.id, name.id));
  const isExcused = partition.outcome === null && (await needsNoBuild(tx, neighbour));
  const isInSameRun = name.id === companion;
  return {
    name,
    partition,
    ...(await dataOf(tx, dag, partition, isInSameRun)),
    isBeyondSkipped,
    isExcused,
    isInSameRun,
  };
}

async function dataOf(
  tx: Transaction,
  dag: DagNode,
  partition: Partition,
  isInSameRun: boolean,
): Promise<Pick<Previous, 'builds' | 'changes' | 'withdrawal'>> {
  const { id, last } = partition;
  if (!last || isMarkedSkipped(partition)) return { builds: [], withdrawal: null };
  const own = buildOf(dag.id, id, last);
  const [record, outlets] = await Promise.all([
    guardedBuild(tx, own),
    isInSameRun ? [] : readOutlets(tx, dag, id, true),
  ]);
  const delivered = deliveredOutlets(partition, outlets);
  const earlier = delivered.flatMap(({ stoodOn }) => (stoodOn?.dagId === dag.id ? stoodOn : []));
  const withdrawal = record?.withdrawal ?? last.withdrawal;
  const bad = [withdrawal && own, ...delivered.map((outlet) => withdrawalOf(outlet) && outlet.stoodOn)];
  const isGood = ({ buildId }: BuildRef): boolean => !bad.some((each) => each?.buildId === buildId);
  return {
    builds: uniqueBy([own, ...earlier], ({ buildId }) => buildId).filter(isGood),
    changes: record?.changes,
    withdrawal: withdrawal ?? outletWithdrawal(partition, outlets),
  };
}

async function needsNoBuild(tx: Transaction, { dag, parsed, name, stored }: Neighbour): Promise<boolean> {
  const { engine } = tx;
  const deployedAt = (await tx.get(ofDag(dag.id).watermarks))?.deployedAt ?? engine.clock.now();
  if (Number(name.start) < firstDue(dag, deployedAt)) return true;
  return !stored && !!parsed && isPartitioned(dag) && (await scanOne(engine, dag, parsed)).isCovered === true;
}
