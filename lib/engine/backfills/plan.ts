// Which partitions a backfill expects to run. It asks `decide`, with the facts that its own earlier runs will make.
import { mapInParallel } from '../../common/collections.js';
import { PartiflowError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { compareText, formatCount, quote } from '../../common/text.js';
import { isConsumer, isPartitioned, type Link, type PartitionedDag } from '../../define/graph.js';
import { takes } from '../model/decide.js';
import type { RangeOptions } from '../model/operations.js';
import type { Reprocess } from '../model/partition.js';
import type { Engine } from '../ports.js';
import { latestDue } from '../reconcile/loaders/due.js';
import { Inspector } from '../reconcile/loaders/inspector.js';
import { scanPartitions } from '../reconcile/loaders/scan.js';
import { EVERYTHING, isSelected, readSelection } from '../reconcile/loaders/selection.js';
import { addressOf, subjectOf, verdictOn } from '../reconcile/loaders/subject.js';
import { asSource, mapSource } from '../reconcile/loaders/targets.js';
import { findTroubles } from '../reconcile/loaders/troubles.js';
import type { SourceRef } from '../store/records.js';
import { Forecast } from './forecast.js';
import { type Candidate, IF_READY, Outlook } from './outlook.js';

export interface Planned extends Candidate {
  readonly hints: readonly SourceRef[];
}

export interface StagePlan {
  readonly dag: PartitionedDag;
  /** The partitions that are expected to run, in order. */
  readonly planned: readonly Planned[];
  readonly runs: number;
  /** The ids that were asked for, as against those that follow from them. */
  readonly asked: ReadonlySet<string>;
  readonly waiting: number;
  readonly unmapped: readonly SourceRef[];
}

interface Planning {
  readonly engine: Engine;
  readonly outlook: Outlook;
  readonly downstream: boolean;
}

export async function planRange(
  engine: Engine,
  dag: PartitionedDag,
  range: RangeOptions,
  reprocess: Reprocess,
  downstream: boolean,
): Promise<StagePlan[]> {
  const selection = readSelection(dag, range);
  const { partitioning } = dag;
  if (partitioning.timeline && (range.from === undefined || range.to === undefined)) {
    throw new PartiflowError('invalid', `A backfill of ${quote(dag.id)} needs a range. Give both "from" and "to".`);
  }
  const forecast = isConsumer(dag) ? new Forecast(engine, dag) : null;
  // A consumer goes by the inputs that exist, whatever the time.
  const listed = { first: -Infinity, last: forecast ? Infinity : latestDue(engine.graph, dag, engine.clock.now()) };
  const seen = new Set<string>();
  const candidates = new Map<string, Candidate>();
  for await (const { id, parsed, stored, coveredIn } of scanPartitions(engine, dag, { ...selection, listed })) {
    seen.add(id);
    const subject = stored || coveredIn ? subjectOf(addressOf(dag, parsed), stored) : null;
    const state = subject ? verdictOn(engine, { ...subject, isCovered: coveredIn !== undefined }).state : 'missing';
    if (takes(reprocess, state, false)) checkSize(candidates.set(id, { id, parsed }).size);
  }
  if (!partitioning.segments) await forecast?.addStoredInputs(null);
  for (const parsed of partitioning.segments ? [] : (forecast?.targets() ?? [])) {
    const id = partitioning.idOf(parsed);
    if (!seen.has(id) && isSelected(partitioning, parsed, selection))
      checkSize(candidates.set(id, { id, parsed }).size);
  }
  const planning = { engine, outlook: new Outlook(engine), downstream };
  const root = await planStage(planning, dag, forecast, candidates, [...candidates.values()]);
  if (seen.size + candidates.size + root.unmapped.length === 0) throw emptyRange(dag, range);
  return downstream ? planDependents(planning, [root], new Map()) : [root];
}

export async function planStale(
  engine: Engine,
  dags: readonly PartitionedDag[],
  downstream: boolean,
): Promise<StagePlan[]> {
  const stale = new Map<string, Candidate[]>();
  for (const dag of dags) {
    const found: Candidate[] = [];
    for await (const { id, parsed } of findTroubles(await Inspector.open(engine, dag), {
      ...EVERYTHING,
      state: 'stale',
    }))
      checkSize(found.push({ id, parsed }));
    stale.set(dag.id, found);
  }
  return planPartitions(engine, stale, downstream);
}

/** `asked` is by DAG id. */
export function planPartitions(
  engine: Engine,
  asked: ReadonlyMap<string, readonly Candidate[]>,
  downstream: boolean,
): Promise<StagePlan[]> {
  return planDependents({ engine, outlook: new Outlook(engine), downstream }, [], asked);
}

async function planDependents(
  planning: Planning,
  roots: readonly StagePlan[],
  askedIn: ReadonlyMap<string, readonly Candidate[]>,
): Promise<StagePlan[]> {
  const { engine, outlook, downstream } = planning;
  const stages = new Map(roots.map((stage) => [stage.dag.id, stage]));
  let total = roots.reduce((sum, { planned }) => sum + planned.length, 0);
  for (const dag of engine.graph.dags.filter(isPartitioned).filter(({ id }) => !stages.has(id))) {
    const asked = askedIn.get(dag.id) ?? [];
    const feeds = dag.edges.flatMap((edge) =>
      engine.graph
        .asset(edge.asset)
        .producers.flatMap((id) => (downstream && stages.has(id) ? { edge, stage: stages.get(id) as StagePlan } : [])),
    );
    const candidates = new Map(asked.map((each) => [each.id, each]));
    if (downstream) for await (const each of outlook.readers(dag)) checkSize(candidates.set(each.id, each).size);
    // A partition that begins to wait for a snapshot while the backfill runs has to be visited too.
    const isReferrer = dag.references.some(
      ({ asset, kind }) => kind === 'asOf' && engine.graph.asset(asset).producers.some((id) => stages.has(id)),
    );
    if (feeds.length + asked.length === 0 && !(downstream && isReferrer)) continue;
    const forecast = isConsumer(dag) ? new Forecast(engine, dag) : null;
    for (const { edge, stage } of feeds)
      if (forecast && isConsumer(dag)) await follow({ consumer: dag, edge }, stage, forecast, candidates);
    const stage = await planStage(planning, dag, forecast, candidates, asked);
    stages.set(dag.id, stage);
    total += stage.planned.length;
    checkSize(total);
  }
  return [...stages.values()];
}

/** Supposes that each planned run publishes its own key, and notes the partitions that this reaches. */
async function follow(
  link: Link,
  stage: StagePlan,
  forecast: Forecast,
  reached: Map<string, Candidate>,
): Promise<void> {
  const { consumer, edge } = link;
  await edge.prepare();
  for (const { parsed } of stage.planned) {
    const source = asSource(stage.dag.partitioning, parsed, edge.mapping.from);
    if (!source) continue;
    forecast.suppose(edge, source);
    const mapped = await mapSource(link, source);
    for (const { target } of mapped.kind === 'routes' ? mapped.targets : []) {
      const id = consumer.partitioning.idOf(target);
      checkSize(reached.set(id, { id, parsed: target }).size);
    }
  }
}

async function planStage(
  { engine, outlook, downstream }: Planning,
  dag: PartitionedDag,
  forecast: Forecast | null,
  candidates: Map<string, Candidate>,
  askedFor: readonly Candidate[],
): Promise<StagePlan> {
  if (downstream)
    for await (const each of outlook.laterOnes(dag, candidates)) checkSize(candidates.set(each.id, each).size);
  const all = [...candidates.values()].sort((a, b) => compareText(a.id, b.id));
  await forecast?.addStoredInputs(all.map(({ parsed }) => parsed));
  const asked = new Set(askedFor.map(({ id }) => id));
  const prospects = await mapInParallel(all, async (candidate) => {
    const { subject, hints = [] } = (await forecast?.factsOf(candidate.parsed)) ?? {};
    const isReady = !subject || verdictOn(engine, { ...subject, request: IF_READY }).action !== 'none';
    return {
      hints,
      counts: isReady ? (subject?.partition.counts ?? []) : null,
      isAsked: asked.has(candidate.id),
      ...candidate,
    };
  });
  const [planned, waiting] = await outlook.plan(dag, prospects);
  const runs = await outlook.countRuns(dag, planned);
  return { dag, planned, runs, asked, waiting, unmapped: forecast?.unmapped() ?? [] };
}

function checkSize(count: number): void {
  if (count <= LIMITS.backfillPartitions) return;
  throw new PartiflowError(
    'limit',
    `The backfill has more than ${formatCount(LIMITS.backfillPartitions)} partitions, dependents included, which is the limit. Split the range.`,
  );
}

function emptyRange({ id, partitioning }: PartitionedDag, { from, to }: RangeOptions): PartiflowError {
  const where = partitioning.timeline
    ? `from ${quote(from)} to ${quote(to)} that is due and within its dates`
    : 'that is known, from its runs or its inputs';
  const fix = partitioning.timeline ? 'Choose a range that holds one.' : 'Trigger it with a key.';
  return new PartiflowError(
    'invalid',
    `There is nothing to backfill: the DAG ${quote(id)} has no partition ${where}. ${fix}`,
  );
}
