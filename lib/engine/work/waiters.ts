// The one way to say "when this changes, look at that". A waiter is stored under a topic, and marks that topic's record
// in the same commit. Whoever then changes the record finds the mark, and stores the work of waking its waiters.

import { digest } from '../../common/digest.js';
import type { Graph } from '../../define/graph.js';
import type { Hold } from '../model/holds.js';
import type { Awaitable } from '../model/partition.js';
import { BACKFILLS, dueWorkOf, ofDag, partitionAt, type Ref, WAITERS } from '../store/layout.js';
import type { Waiter } from '../store/records.js';
import { startOver, type Transaction } from '../store/transaction.js';
import { doNext } from './due-work.js';

export interface Topic {
  /** Begins the sort keys of its waiters. */
  readonly id: string;
  /** An asset has none to mark: each of its events looks for waiters, if a DAG refers to the asset. */
  readonly record?: Ref<Awaitable>;
}

export const topics = {
  partition: ({ dagIds }: Graph, dagId: string, id: string): Topic =>
    topic(['partition', dagIds.stored(dagId), id], partitionAt(dagId, id)),
  run: ({ dagIds }: Graph, dagId: string, runId: string): Topic =>
    topic(['run', dagIds.stored(dagId), runId], ofDag(dagId).runs.at(runId)),
  work: (owner: string | null, workId: string): Topic => topic(['work', workId], dueWorkOf(owner).at(workId)),
  backfill: (id: string): Topic => topic(['backfill', id], BACKFILLS.at(id)),
  asset: ({ assetIds }: Graph, asset: string): Topic => topic(['latest', assetIds.stored(asset)], undefined),
  /** Stands for the topics of a DAG's inputs, if it follows them together. */
  inputs: ({ dagIds }: Graph, dagId: string): Topic => topic(['inputs', dagIds.stored(dagId)], undefined),
  /** A person's say looks at the partition itself, so these entries only list who waits. */
  approval: topic(['approval'], undefined),
  /** A deploy wakes these, as it does every waiter. So does the end of a run that a deploy has overtaken. */
  deploy: topic(['deploy'], undefined),
} as const;

function topic(name: readonly string[], record: Topic['record']): Topic {
  return { id: digest(name), record };
}

/** What has to change for a hold to end. */
export function topicOf(graph: Graph, hold: Hold): Topic {
  if (hold.kind === 'reference') return topics.asset(graph, hold.asset);
  if (hold.kind === 'approval') return topics.approval;
  if (hold.kind === 'event') return topics.work(hold.owner, hold.workId);
  if (hold.kind === 'backfill') return topics.backfill(hold.id);
  // Runs without a key go on side by side, and their partition does not follow them.
  return hold.id === '' && hold.runId
    ? topics.run(graph, hold.dagId, hold.runId)
    : topics.partition(graph, hold.dagId, hold.id);
}

export function waiterAt(topicId: string, waiter: Waiter): Ref<Waiter> {
  if ('id' in waiter) return WAITERS.at(`${topicId}#${waiter.dagId}#${waiter.id}`);
  return WAITERS.at(`${topicId}##${'workId' in waiter ? waiter.workId : waiter.backfillId}`);
}

/** The commit fails if the record is no longer as this transaction read it, so no change can be missed. */
export async function waitFor(tx: Transaction, { id, record: ref }: Topic, waiter: Waiter): Promise<void> {
  tx.put(waiterAt(id, waiter), waiter);
  if (!ref) return;
  const record = await tx.get(ref);
  if (!record) throw startOver();
  if (record.isAwaited) tx.guard(ref);
  else tx.put(ref, { ...record, isAwaited: true });
}

/** For the commit that changes a topic's record, which must also clear the mark. */
export function wakeWaiters(tx: Transaction, { id }: Pick<Topic, 'id'>, record: Awaitable | undefined): void {
  if (record?.isAwaited) doNext(tx, { kind: 'wake', topic: id });
}

export async function wakeEveryWaiter(tx: Transaction): Promise<void> {
  wakeWaiters(tx, { id: '' }, { isAwaited: !(await tx.isEmpty(WAITERS)) });
}
