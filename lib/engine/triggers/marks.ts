// A person declares partitions built, or never coming. Either satisfies their consumers.
import { mapInParallel } from '../../common/collections.js';
import { PartiflowError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { formatCount, quote } from '../../common/text.js';
import type { PartitionedDag } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import { isOutdatedByDeploy } from '../model/decide.js';
import type { MarkedRange, RangeOptions } from '../model/operations.js';
import type { Engine } from '../ports.js';
import { loadPartition } from '../reconcile/load.js';
import { latestDue } from '../reconcile/loaders/due.js';
import { Inspector } from '../reconcile/loaders/inspector.js';
import { type Scanned, scanPartitions } from '../reconcile/loaders/scan.js';
import { readSelection } from '../reconcile/loaders/selection.js';
import { addressOf, changed, verdictOn } from '../reconcile/loaders/subject.js';
import { passOn } from '../reconcile/pass-on.js';
import { takeReferences } from '../reconcile/references.js';
import { savePartition } from '../reconcile/save-partition.js';
import { upToDate } from '../reconcile/start-run.js';
import { transact } from '../store/transaction.js';
import { addOutboxes } from '../work/outbox.js';
import { watch } from '../work/watch.js';

type Mark = 'built' | 'skipped';

export async function markKey(engine: Engine, dag: PartitionedDag, scanned: Scanned, outcome: Mark): Promise<void> {
  if ((await mark(engine, dag, scanned, outcome, { isNamed: true, isLast: true })) !== 'active') return;
  const state = scanned.stored?.active?.started === false ? 'queued' : 'running';
  throw new PartiflowError(
    'conflict',
    `${quote(dag.partitioning.keyOf(scanned.parsed))} is ${state}, so it cannot be marked. Cancel its run first.`,
  );
}

/** Each partition is a commit of its own, and a second call does what the first did not reach. */
export async function markRange(
  engine: Engine,
  dag: PartitionedDag,
  range: RangeOptions,
  outcome: Mark,
): Promise<MarkedRange> {
  const selection = readSelection(dag, range);
  const { due } = (await Inspector.open(engine, dag)).context;
  const first = range.from === undefined ? due.first : selection.bounds.first;
  const listed = { first, last: latestDue(engine.graph, dag, engine.clock.now()) };
  const partitions: Scanned[] = [];
  for await (const each of scanPartitions(engine, dag, { ...selection, listed })) {
    if (partitions.push(each) <= LIMITS.markedPartitions) continue;
    throw new PartiflowError(
      'limit',
      `The range has more than ${formatCount(LIMITS.markedPartitions)} partitions, which is the limit. Split it.`,
    );
  }
  const counts = { marked: 0, adopted: 0, unchanged: 0, active: 0 };
  const markOne = async (each: Scanned, isLast: boolean): Promise<keyof MarkedRange> => {
    const result = await mark(engine, dag, each, outcome, { isNamed: false, isLast });
    counts[result]++;
    return result;
  };
  if (!dag.spec.dependsOnPast) await mapInParallel(partitions, (each) => markOne(each, true));
  // Newest first, or marking one would start the next.
  const settled = new Set<string | null>();
  for (const each of dag.spec.dependsOnPast ? partitions.reverse() : []) {
    const segment = dag.partitioning.segmentOf(each.parsed);
    if ((await markOne(each, !settled.has(segment))) === 'active') settled.delete(segment);
    else settled.add(segment);
  }
  return counts;
}

interface Place {
  /** Its key was given by itself, so it is published again even if a run has built it. */
  readonly isNamed: boolean;
  /** The partition after it is not being marked as well. */
  readonly isLast: boolean;
}

function mark(
  engine: Engine,
  dag: PartitionedDag,
  { parsed, coveredIn }: Scanned,
  outcome: Mark,
  { isNamed, isLast }: Place,
): Promise<keyof MarkedRange> {
  return transact(engine, async (tx) => {
    const subject = await loadPartition(tx, addressOf(dag, parsed), { afresh: true });
    const { name, partition } = subject;
    const verdict = verdictOn(engine, { ...subject, isCovered: coveredIn !== undefined });
    const isSo = verdict.state === outcome && (partition.marked || (!isNamed && outcome === 'built'));
    if (partition.active || isSo) {
      if (partition.savedState !== null) savePartition(tx, subject);
      return partition.active ? 'active' : 'unchanged';
    }
    // Its data is what it was, so its consumers have nothing to do.
    const isAdoption = outcome === 'built' && partition.outcome !== 'partial' && isOutdatedByDeploy(verdict);
    const { subject: current } = await takeReferences(tx, subject);
    const built = outcome === 'built' ? { runId: null, revision: current.partition.revision } : null;
    const hadAllInputs = outcome === 'built' || verdict.hasAllInputs;
    const marked = changed(upToDate(current, hadAllInputs), { built, outcome, marked: true });
    savePartition(tx, isLast && !isAdoption ? await passOn(tx, marked, { backfill: null }) : marked);
    if (isAdoption) return 'adopted';
    const common = {
      dagId: dag.id,
      runId: null,
      backfill: null,
      partial: false,
      skipped: outcome === 'skipped',
      metadata: {},
    };
    addOutboxes(
      tx,
      outletsOf(dag.spec).map((asset) => ({ ...common, asset, partitions: [name] })),
    );
    watch(tx, dag.id, name.id);
    return 'marked';
  });
}
