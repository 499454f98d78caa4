// Loads a partition for a transaction, with inputs that are current under today's definitions.
import { chunks } from '../../common/collections.js';
import { isConsumer } from '../../define/graph.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { readinessOf, withdrawnInput } from '../model/input-counts.js';
import type { Engine } from '../ports.js';
import { DEPLOYED_VERSION, inputOf, ofDag } from '../store/layout.js';
import { read, readAll } from '../store/read.js';
import { Prerequisite, type Transaction, transact } from '../store/transaction.js';
import { occasionOf, reject } from '../work/rejections.js';
import { stampIn } from './deployment.js';
import { withVersion } from './loaders/input-records.js';
import { type FoundInputs, type LookUpOptions, lookUpInputs } from './loaders/look-up.js';
import { type Address, changed, type Subject, subjectOf, withAdoption } from './loaders/subject.js';
import { savePartition } from './save-partition.js';
import { withTaint } from './taint.js';

/** More input records than this are written ahead of the transaction, a page at a time. */
const MOST_IN_COMMIT = 40;
const PAGE = 90;
/** A partition that cannot run yet records no more than this, or a new rolling window would cost its size squared. */
const MOST_WHILE_WAITING = 4;

export interface LoadOptions extends LookUpOptions {
  /** Look its inputs up, and record them all, even if its stamp is current. */
  readonly afresh?: boolean;
}

export function preloadPartition(
  tx: Transaction,
  { dag, name }: Pick<Address, 'dag'> & { name: { id: string } },
): Promise<unknown> {
  return Promise.all([tx.get(ofDag(dag.id).partitions.at(name.id)), tx.get(DEPLOYED_VERSION)]);
}

/** If what it returns is not what was stored, it has added input records, and the caller must save the partition. */
export async function loadPartition(tx: Transaction, address: Address, options: LoadOptions = {}): Promise<Subject> {
  const { dag, name } = address;
  // Any writer puts its definitions on record, since what readers remember of a DAG holds for one stamp only.
  const [stored, stamp] = await Promise.all([tx.get(ofDag(dag.id).partitions.at(name.id)), stampIn(tx, dag)]);
  const subject = subjectOf(address, stored);
  const { partition } = subject;
  const isCurrent = isConsumer(dag) ? stamp === partition.stamp && !options.afresh : partition.counts.length === 0;
  return withAdoption(tx.engine, isCurrent ? subject : await refresh(tx, subject, options));
}

/** A run reads its inputs from their records, so all must be there before it is queued. */
export function withInputRecords(tx: Transaction, subject: Subject): Promise<Subject> {
  return refresh(tx, subject, { afresh: true });
}

async function refresh(tx: Transaction, subject: Subject, options: LoadOptions): Promise<Subject> {
  const { engine } = tx;
  const { dag, parsed, name, partition } = subject;
  if (!parsed) return subject;
  const isNew = partition.savedState === null && partition.revision === 0;
  const records = isNew ? [] : await tx.readAll(ofDag(dag.id).inputs(name.id));
  // Sources that were loaded before its record was read may lack what that record has since been told of.
  const found = await lookUpInputs(engine, dag, parsed, partition, records, isNew ? options : { hints: options.hints });
  const { unrecorded } = found;
  const hasNeverRun = partition.outcome === null && partition.active === null;
  const canWait = hasNeverRun && !options.afresh && readinessOf(dag, found.partition.counts) === 'waiting';
  // Without its record, the version that mends a withdrawn input would not be known to replace one.
  const defers = canWait && unrecorded.length > MOST_WHILE_WAITING && !withdrawnInput(found.partition.counts);
  if (!defers && unrecorded.length > MOST_IN_COMMIT)
    throw new Prerequisite(() => recordInPages(engine, subject, parsed, options));
  const stamp = isConsumer(dag) && !found.partition.mappingFailure ? await stampIn(tx, dag) : null;
  const revision = partition.revision + Math.sign(unrecorded.length);
  const refreshed = changed(subject, {
    ...found.partition,
    ...(hasNeverRun && name),
    stamp,
    revision,
    hasInputRecords: !defers,
  });
  if (!defers) recordInputs(tx, refreshed, unrecorded);
  recordFailures(tx, refreshed, found);
  return withTaint(tx, refreshed, found.taint);
}

function recordInputs(tx: Transaction, { dag, partition }: Subject, unrecorded: FoundInputs['unrecorded']): void {
  for (const { input, record } of unrecorded)
    tx.put(inputOf(dag.id, partition.id, input.asset, input.id), withVersion(record, input, partition));
}

function recordFailures(tx: Transaction, { dag }: Subject, { matches }: FoundInputs): void {
  for (const { input, reason } of matches.flatMap(({ failures }) => failures)) {
    const { asset, id, key, version } = input;
    const details = { asset, partitionKey: key, partitionId: id, dagId: dag.id, reason };
    tx.afterCommit(() => reject(tx.engine, occasionOf(asset, id, version, dag.id), details, 'alarm'));
  }
}

/** Each page is a commit of its own. It clears the stamp, so whoever meets the partition in between looks up too. */
async function recordInPages(
  engine: Engine,
  address: Address,
  parsed: ParsedKey,
  { hints }: LoadOptions,
): Promise<void> {
  const { dag, name } = address;
  const ref = ofDag(dag.id).partitions.at(name.id);
  const { partition } = subjectOf(address, await read(engine, ref));
  const records = await readAll(engine, ofDag(dag.id).inputs(name.id));
  const { unrecorded } = await lookUpInputs(engine, dag, parsed, partition, records, { hints });
  for (const [index, page] of chunks(unrecorded, PAGE).entries()) {
    const isWritten = await transact(engine, async (tx) => {
      const subject = await withAdoption(engine, subjectOf(address, await tx.get(ref)));
      // Otherwise another writer has changed its inputs since they were read.
      if (subject.partition.revision !== partition.revision + index) return false;
      const revision = partition.revision + index + 1;
      recordInputs(tx, savePartition(tx, changed(subject, { stamp: null, revision })), page);
      return true;
    });
    if (!isWritten) return;
  }
}
