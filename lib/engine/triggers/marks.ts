// A person declares partitions built, or never coming. Either satisfies their consumers.

import { mapInParallel } from '../../common/collections.js';
import { digest } from '../../common/digest.js';
import { PartiflowError } from '../../common/errors.js';
import { quote } from '../../common/text.js';
import type { PartitionedDag } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import { deliverOutbox } from '../assets/deliver.js';
import { addressOf } from '../facts/address.js';
import { latestDue } from '../facts/due.js';
import { Inspector } from '../facts/inspector.js';
import { loadFacts } from '../facts/load.js';
import { adjacentKey } from '../facts/neighbours.js';
import { undeliveredOutbox } from '../facts/own-records.js';
import { type Scanned, scanPartitions } from '../facts/scan.js';
import { checkRangeSize, readSelection } from '../facts/selection.js';
import { hasApproval } from '../model/approval.js';
import { decide } from '../model/decide.js';
import { deliveredOutlets, type Facts, waiverOf } from '../model/facts.js';
import type { MarkedRange, RangeOptions } from '../model/operations.js';
import { type Build, haveSameWindow, isMarked, isMarkedSkipped, type Partition } from '../model/partition.js';
import { isOnlyOutdated } from '../model/standing.js';
import type { Attribution } from '../model/views.js';
import type { Engine } from '../ports.js';
import { type Begun, beginBuild } from '../runs/builds.js';
import { look } from '../runs/look.js';
import { newId } from '../store/ids.js';
import { dueWorkOf, partitionAt } from '../store/layout.js';
import { Prerequisite, type Transaction, transact } from '../store/transaction.js';
import { addDueWork } from '../work/due-work.js';
import { type Act, describeRange } from '../work/history.js';
import { addOutboxes, entryOf, PLAIN_OUTBOX } from '../work/outbox.js';
import { watch } from '../work/watch.js';

type Mark = 'built' | 'skipped';

interface Place {
  readonly act: Act;
  /** The key or the range, for the history. */
  readonly what: string;
  /** Its key was given by itself, so it is published again even if a run has built it. */
  readonly isNamed: boolean;
  /** Under `dependsOnPast`: the partition after it is about to be marked too, and must not start meanwhile. */
  readonly nextId?: string;
  /** Begins the ids of the due work that looks at a next partition if the marking breaks off. */
  readonly workPrefix?: string;
}

export async function markKey(
  engine: Engine,
  dag: PartitionedDag,
  scanned: Scanned,
  outcome: Mark,
  act: Act,
): Promise<void> {
  const what = quote(dag.partitioning.keyOf(scanned.parsed));
  const result = await mark(engine, dag, scanned, outcome, { isNamed: true, act, what });
  if (result !== 'active' && result !== 'queued') return;
  const state = result === 'queued' ? result : 'running';
  throw new PartiflowError('conflict', `${what} is ${state}, so it cannot be marked. Cancel its run first.`);
}

/** Each partition is a commit of its own, and a second call does what the first did not reach. */
export async function markRange(
  engine: Engine,
  dag: PartitionedDag,
  range: RangeOptions,
  outcome: Mark,
  act: Act,
): Promise<MarkedRange> {
  const selection = readSelection(dag, range);
  const { due } = (await Inspector.open(engine, dag)).context;
  const first = range.from === undefined ? due.first : selection.bounds.first;
  const listed = { first, last: latestDue(engine.graph, dag, engine.clock.now()) };
  const partitions = new Map<string, Scanned>();
  for await (const each of scanPartitions(engine, dag, { ...selection, listed }))
    checkRangeSize(partitions.set(each.id, each).size);
  const counts = { marked: 0, adopted: 0, unchanged: 0, active: 0, queued: 0 };
  const workPrefix = newId(engine.clock);
  const markOne = async (each: Scanned): Promise<void> => {
    const next = dag.spec.dependsOnPast && adjacentKey(dag, each.parsed, 1);
    const nextId = next ? partitions.get(dag.partitioning.idOf(next))?.id : undefined;
    const place = { isNamed: false, nextId, workPrefix, act, what: describeRange(range) };
    counts[await mark(engine, dag, each, outcome, place)]++;
  };
  await mapInParallel([...partitions.values()], markOne, dag.spec.dependsOnPast ? 1 : undefined);
  return { ...counts, active: counts.active + counts.queued };
}

function mark(
  engine: Engine,
  dag: PartitionedDag,
  { id, parsed, isCovered }: Scanned,
  outcome: Mark,
  place: Place,
): Promise<keyof MarkedRange> {
  const { isNamed, nextId, workPrefix, act, what } = place;
  const address = addressOf(dag, parsed);
  const workIdOf = (partitionId: string): string => `${workPrefix}-${digest(partitionId)}`;
  return transact(engine, async (tx) => {
    const facts = await loadFacts(tx, address, { isCovered });
    const { partition } = facts;
    const verdict = decide(facts, engine.clock.now());
    const owedLook = dueWorkOf(null).at(workIdOf(id));
    const followsMark = !isNamed && dag.spec.dependsOnPast !== undefined && (await tx.get(owedLook)) !== undefined;
    if (followsMark) tx.delete(owedLook);
    const isSo = verdict.state === outcome && (isMarked(partition) || (!isNamed && outcome === 'built'));
    let passesOn = followsMark && isMarkedSkipped(partition);
    let result: keyof MarkedRange = !partition.active ? 'unchanged' : partition.active.started ? 'active' : 'queued';
    if (!partition.active && !isSo) {
      // Its data is what it was, so its consumers have nothing to do.
      const wasBuilt = followsMark && partition.cache?.state === 'built';
      const isAdoption =
        outcome === 'built' && (partition.outcome === 'built' || !!isCovered) && (isOnlyOutdated(verdict) || wasBuilt);
      if (dag.spec.approval && !isAdoption && !(outcome === 'skipped' && hasApproval(facts, 'declined'))) {
        throw new PartiflowError(
          'conflict',
          `${quote(facts.name.key)} cannot be marked, since its DAG needs an approval. Approve it, or decline it and then mark it as skipped.`,
        );
      }
      await declare(tx, facts, outcome, isAdoption, act.attribution);
      act.record(tx, {
        summary: `Marked ${dag.id} ${what} as ${outcome}.`,
        dagIds: [dag.id],
        partitionKey: isNamed ? facts.name.key : undefined,
      });
      [passesOn, result] = [!isAdoption, !isAdoption ? 'marked' : wasBuilt ? 'unchanged' : 'adopted'];
    }
    const leavesNext = passesOn && nextId !== undefined;
    if (leavesNext)
      addDueWork(tx, null, workIdOf(nextId), {
        kind: 'look',
        dagId: dag.id,
        id: nextId,
        request: { cause: 'previous' },
      });
    const request = followsMark && partition.active ? ({ cause: 'previous' } as const) : undefined;
    await look(tx, address, { request, passesOn: passesOn ? { backfill: null } : undefined, leavesNext });
    return result;
  });
}

async function declare(
  tx: Transaction,
  given: Facts,
  outcome: Mark,
  isAdoption: boolean,
  by: Attribution,
): Promise<void> {
  const { dag, name, partition: before } = given;
  if (isAdoption) await requireOwnVersions(tx, given);
  const begun = await beginBuild(tx, given, null);
  const { build } = begun;
  const common = {
    ...PLAIN_OUTBOX,
    dagId: dag.id,
    skipped: outcome === 'skipped',
    isAdoption: isAdoption || undefined,
  };
  const isPublished = !isAdoption || !given.isRecorded || !haveSameWindow(name, before);
  const entries = [entryOf({ ...name, buildId: build.id }, name)];
  const added = addOutboxes(tx, isPublished ? outletsOf(dag.spec).map((asset) => ({ ...common, asset, entries })) : []);
  if (added.length > 0) watch(tx, dag.id, name.id);
  // A person adopts the consumers next, and they have to find these versions.
  for (const { id } of isAdoption ? added : []) tx.afterCommit(() => deliverOutbox(tx.engine, dag.id, id));
  const outboxes = isAdoption ? before.last?.outboxes : Object.fromEntries(added.map(({ asset, id }) => [asset, id]));
  const generation = dag.spec.dependsOnPast && !isAdoption ? build.id : before.generation;
  tx.put(partitionAt(dag.id, name.id), { ...marked(begun, outcome, { outboxes, by }), generation });
}

/** Data that is accepted as it is keeps its versions, which know what it was made from. So those have to have come. */
export async function requireOwnVersions(tx: Transaction, { dag, partition, outlets }: Facts): Promise<void> {
  const delivered = deliveredOutlets(partition, outlets).map(({ asset }) => asset);
  for (const asset of outletsOf(dag.spec).filter((each) => !delivered.includes(each))) {
    const workId = await undeliveredOutbox(tx, dag.id, partition, asset);
    if (workId) throw new Prerequisite(() => deliverOutbox(tx.engine, dag.id, workId));
  }
}

/** The partition as a person has declared it, on the build that the mark has begun. */
export function marked(
  { facts, build }: Begun,
  outcome: Mark,
  more: Pick<Build, 'outboxes' | 'by' | 'adoptionId'>,
): Partition {
  const waiver = outcome === 'built' ? waiverOf(facts) : build.waiver;
  const last = { ...build, lacksInputs: undefined, mixedUnder: undefined, metReloadAt: undefined, waiver, ...more };
  return { ...facts.partition, outcome, last, built: outcome === 'built' ? { id: build.id, runId: null } : null };
}
