// A version of an input reaches a consumer.
import type { Consumer, Edge } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { countOf, fillMembers, fullCount } from '../model/input-counts.js';
import { type BackfillTag, haveSameWindow } from '../model/partition.js';
import type { CausingEvent } from '../model/views.js';
import { inputOf, ofDag, ofStage } from '../store/layout.js';
import type { InputRecord } from '../store/records.js';
import { placeOf } from '../store/spans.js';
import type { Transaction } from '../store/transaction.js';
import { rankOf, withdrawalOf } from '../store/versions.js';
import { loadPartition } from './load.js';
import { type Input, inputAt, taintFrom, withVersion } from './loaders/input-records.js';
import type { LookUpOptions } from './loaders/look-up.js';
import { addressOf, changed, type Subject } from './loaders/subject.js';
import { conclude } from './start-run.js';
import { withTaint } from './taint.js';

export interface Arrival {
  readonly target: ParsedKey;
  /** The members of the target's window that it fills; `null` if it is here because of an older calendar. */
  readonly memberIds: readonly string[] | null;
  readonly input: Input;
  readonly publisher: Pick<CausingEvent, 'dagId' | 'runId'>;
  readonly backfill: BackfillTag | null;
  /** A person asks for it again, so it counts even if this version has come before. */
  readonly isReplay?: boolean;
  /** It was published again with the same data, so it is no new version. */
  readonly isUnchanged?: boolean;
  /** Its asset partition has a newer version by now, whose event may have gone by under other definitions. */
  readonly isOvertaken?: boolean;
  /** Lost when the arrival is stored, which costs only reads. */
  readonly sources?: LookUpOptions['sources'];
}

export async function recordArrival(tx: Transaction, dag: Consumer, arrival: Arrival): Promise<void> {
  const { target, memberIds, input, publisher, backfill, isReplay, sources } = arrival;
  const address = addressOf(dag, target);
  const ref = inputOf(dag.id, address.name.id, input.asset, input.id);
  const [before, stored] = await Promise.all([tx.get(ref), tx.get(ofDag(dag.id).partitions.at(address.name.id))]);
  const rank = rankOf(input);
  // Data that came out the same reruns nothing, but it is a new chance for a partition that has never been built.
  const isAnotherChance = arrival.isUnchanged && !stored?.built && !stored?.active && stored?.outcome !== 'skipped';
  if (rank <= (before?.delivered ?? 0) && !isReplay && !isAnotherChance) return;
  const hints = arrival.isOvertaken && memberIds && !before ? [input] : undefined;
  const afresh = !memberIds || hints !== undefined || stored?.counts.some(({ hasOlder }) => hasOlder);
  let subject = await loadPartition(tx, address, { sources, hints, afresh });
  // Rebuilt under another calendar, it may no longer cover the members that it stood in for.
  if (before && !haveSameWindow(before, input)) subject = changed(subject, { hadAllInputs: false });
  let record = await tx.get(ref);
  // Only the look-up can tell whether it is an input.
  if (!memberIds && !inputAt(record)) return void (await conclude(tx, subject));
  if (rank > rankOf(inputAt(record))) {
    subject = counted(subject, arrival, inputAt(record));
    record = withVersion(record, input, subject.partition);
  }
  tx.put(ref, { ...(record as InputRecord), delivered: Math.max(rank, record?.delivered ?? 0) });
  const read = inputAt(record, subject.partition.ranRevision);
  subject = await withTaint(tx, subject, taintFrom(subject.partition, read, input));
  const isUnseen = input.version > (read?.version ?? 0) || isAnotherChance;
  if (isUnseen) subject = leaveToBackfill(tx, changed(subject, { hasNewerInputs: true }), backfill);
  const event = { asset: input.asset, partitionKey: input.key, version: input.version, ...publisher };
  await conclude(tx, subject, (isUnseen || isReplay) && !backfill ? { cause: 'asset', event } : undefined);
}

/** A backfill's events start nothing. It visits what they reach, in its own order. */
export function leaveToBackfill(tx: Transaction, subject: Subject, backfill: BackfillTag | null): Subject {
  const [{ id }, dagId] = [subject.name, subject.dag.id];
  if (!backfill?.downstream) return subject;
  tx.put(ofStage(backfill.id, dagId).todo.at(placeOf(tx.engine.graph, dagId, id)), [{ id }]);
  return changed(subject, { claimedBy: backfill.id });
}

function counted(subject: Subject, { target, memberIds, input }: Arrival, previous: Input | undefined): Subject {
  const { counts, revision } = subject.partition;
  const add = (edge: Edge): (typeof counts)[number] => {
    const count = countOf(counts, edge);
    if (edge.asset !== input.asset) return count;
    const inputs = count.inputs + (previous ? 0 : 1);
    const partialInputs = count.partialInputs + Number(input.partial) - Number(previous?.partial ?? false);
    const cause = withdrawalOf(input) ?? count.withdrawn?.cause;
    const bad = (count.withdrawn?.count ?? 0) + Number(!!withdrawalOf(input)) - Number(!!withdrawalOf(previous));
    const withdrawn = cause && bad > 0 ? { count: bad, cause } : undefined;
    return fillMembers({ ...fullCount(count), inputs, partialInputs, withdrawn }, edge, target, memberIds ?? []);
  };
  return changed(subject, { revision: revision + 1, counts: subject.dag.edges.map(add) });
}
