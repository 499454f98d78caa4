// Changes that reach a partition from elsewhere than its edges.
import { type Consumer, isPartitioned, type PartitionedDag } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { hasRun } from '../model/partition.js';
import { ofDag, WAITERS } from '../store/layout.js';
import type { Transaction } from '../store/transaction.js';
import { leaveToBackfill } from './arrival.js';
import { loadPartition, withInputRecords } from './load.js';
import { neighbourOf } from './loaders/neighbours.js';
import { ownWithdrawal } from './loaders/own-withdrawal.js';
import { addressOf, changed } from './loaders/subject.js';
import { passOn } from './pass-on.js';
import { type ReferenceNews, reviewReferences, stopAwaitingVersion } from './references.js';
import { conclude } from './start-run.js';
import { withTaint } from './taint.js';

/** What it waited for may have happened. `waiter` is the sort key of its entry. */
export async function lookAgain(
  tx: Transaction,
  dag: PartitionedDag,
  target: ParsedKey,
  waiter: string,
): Promise<void> {
  const subject = await loadPartition(tx, addressOf(dag, target));
  // Another commit may be storing the same entry anew.
  tx.guard(ofDag(dag.id).partitions.at(subject.name.id));
  tx.delete(WAITERS.at(waiter));
  await reviewReferences(tx, subject);
  await conclude(tx, subject);
}

/** An asset that it takes through `latest` or `asOf` has a new version, or a withdrawn one. */
export async function recordReferenceNews(
  tx: Transaction,
  dag: Consumer,
  { target, event, backfill }: ReferenceNews,
): Promise<void> {
  let subject = await loadPartition(tx, addressOf(dag, target));
  const { id } = subject.name;
  tx.guard(ofDag(dag.id).partitions.at(id));
  stopAwaitingVersion(tx, dag, id, event.asset);
  const found = (await reviewReferences(tx, subject, event.asset)).find(
    ({ reference }) => reference.asset === event.asset,
  );
  subject = await withTaint(tx, subject, found?.taint ?? null);
  const hasChanged = found?.state === 'changed';
  if (hasChanged) subject = changed(subject, { hasNewerInputs: true });
  // The choice may have gone back to what it read.
  else if (subject.partition.hasNewerInputs && hasRun(subject.partition)) subject = await withInputRecords(tx, subject);
  // A backfill plans for no reader of `latest`, so a repair goes ahead by itself.
  const planned = found?.reference.kind === 'asOf' || !backfill?.downstream ? backfill : null;
  if (hasChanged || subject.partition.request) subject = leaveToBackfill(tx, subject, planned);
  await conclude(tx, subject, hasChanged && !planned ? { cause: 'asset', event } : undefined);
}

/** One of its own outlets has been withdrawn, or has a new version after that. */
export async function recordOutletNews(tx: Transaction, dag: PartitionedDag, target: ParsedKey): Promise<void> {
  let subject = await loadPartition(tx, addressOf(dag, target));
  const { name, partition } = subject;
  const withdrawal = await ownWithdrawal(tx, outletsOf(dag.spec), name.id);
  if (partition.savedState === null || Boolean(withdrawal) === Boolean(partition.withdrawal))
    return void (await conclude(tx, subject));
  subject = changed(subject, { withdrawal });
  const next = dag.spec.dependsOnPast && isPartitioned(dag) ? (await neighbourOf(tx, dag, target, 1))?.partition : null;
  if (withdrawal) subject = await passOn(tx, subject, { taint: withdrawal });
  // The new version came from outside, or before this partition had heard of the withdrawal.
  else if (next?.taint && !next.hasNewerPast && !partition.active)
    subject = await passOn(tx, subject, { backfill: null });
  await conclude(tx, subject);
}
