// Which partitions a backfill expects to run: those that it is asked for, and those that their events will reach.

import { mapInParallel, required } from '../../common/collections.js';
import { PartiflowError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { compareText, formatCount } from '../../common/text.js';
import { followedInputs } from '../../define/diamonds.js';
import { type DagNode, isPartitioned } from '../../define/graph.js';
import { adjacentKey, neighbourOf } from '../facts/neighbours.js';
import { readersAsOf } from '../facts/references.js';
import { listsItsSources } from '../facts/sources.js';
import { asSource, mapSource } from '../facts/targets.js';
import { hasRun, isBusy } from '../model/partition.js';
import type { Engine } from '../ports.js';
import { isBackfillable } from '../runs/look.js';
import { areInOnePeriod, capacityFor } from '../runs/spans.js';
import type { BackfillRecord } from '../store/records.js';
import { Transaction } from '../store/transaction.js';
import { addressOfCandidate, type Candidate, Forecast, type Foreseen, WHOLE_DAG } from './forecast.js';
import { findLeftOut } from './left-out.js';
import { type Survey, saveRoutes, surveyInputs } from './survey.js';

export interface StagePlan extends Omit<Survey, 'targets'> {
  readonly dag: DagNode;
  /** The partitions that are expected to run, in order. */
  readonly planned: readonly Foreseen[];
  readonly runs: number;
  /** As against those that follow from them. */
  readonly asked: readonly Candidate[];
  readonly waiting: number;
}

interface Planning {
  readonly forecast: Forecast;
  readonly downstream: boolean;
}

export interface Plan extends Pick<BackfillRecord, 'leftOut' | 'unbuildable'> {
  readonly stages: readonly StagePlan[];
}

export interface Reach {
  readonly downstream: boolean;
  /** The DAG that the backfill names, which is never left out. */
  readonly dagId?: string | null;
  readonly except?: readonly string[];
}

/** `asked` is by DAG id. `surveys` are those that have been made already. */
export async function planPartitions(
  engine: Engine,
  askedIn: ReadonlyMap<string, readonly Candidate[]>,
  reach: Reach,
  forecast: Forecast = new Forecast(engine),
  surveys: ReadonlyMap<string, Survey> = new Map(),
): Promise<Plan> {
  const { graph } = engine;
  const { downstream } = reach;
  const isAsked = ({ id }: DagNode): boolean => id === reach.dagId || Boolean(askedIn.get(id)?.length);
  const leftOut = findLeftOut(graph, isAsked, reach);
  const stages = new Map<string, StagePlan>();
  let total = 0;
  for (const dag of graph.dags.filter(isBackfillable).filter(({ id }) => !leftOut.some(({ dagId }) => dagId === id))) {
    const feeds = (downstream ? followedInputs(dag) : []).flatMap((asset) =>
      graph
        .asset(asset)
        .producers.flatMap((id) => (stages.has(id) ? { asset, stage: stages.get(id) as StagePlan } : [])),
    );
    if (feeds.length === 0 && !isAsked(dag)) continue;
    const survey = surveys.get(dag.id) ?? (await surveyInputs(forecast, dag, false));
    const reached: Candidate[] = [];
    for (const { asset, stage } of feeds)
      for await (const each of reachedFrom(forecast, stage, asset, dag)) reached.push(each);
    const stage = await planStage({ forecast, downstream }, dag, askedIn.get(dag.id) ?? [], reached, survey);
    stages.set(dag.id, stage);
    total += stage.planned.length;
    checkSize(total);
  }
  return { stages: [...stages.values()], leftOut };
}

/** The partitions that a stage's runs reach, if each publishes its own key. */
async function* reachedFrom(
  { engine }: Forecast,
  stage: StagePlan,
  asset: string,
  dag: DagNode,
): AsyncGenerator<Candidate> {
  const own = stage.dag.partitioning;
  const built = stage.planned.filter(({ heldAs }) => !heldAs);
  if (!isPartitioned(dag) || !own) return yield* !dag.partitioning && built.length > 0 ? [WHOLE_DAG] : [];
  const from = engine.graph.asset(asset).partitioning;
  const link = engine.graph.edgesFrom(asset).find(({ consumer }) => consumer === dag);
  const reference = dag.references.find((each) => each.asset === asset);
  const seen = new Set<string>();
  for (const source of built.flatMap(({ parsed }) => [asSource(own, parsed, from)])) {
    if (!source) continue;
    const ids: string[] = [];
    const mapped = link && (await mapSource(link, source));
    for (const { target } of mapped?.kind === 'routes' ? mapped.targets : []) ids.push(dag.partitioning.idOf(target));
    if (link && !listsItsSources(link.edge))
      await saveRoutes(
        engine,
        dag.id,
        ids.map((id) => [id, { asset, id: from.idOf(source) }]),
      );
    if (reference) for await (const { sk } of readersAsOf(engine, dag, reference, from.nameOf(source))) ids.push(sk);
    for (const id of ids.filter((each) => !seen.has(each))) {
      checkSize(seen.add(id).size);
      yield { id, parsed: required(dag.partitioning.parseId(id), 'a partition') };
    }
  }
}

async function planStage(
  { forecast, downstream }: Planning,
  dag: DagNode,
  askedFor: readonly Candidate[],
  reached: readonly Candidate[],
  { routes, unmapped }: Survey,
): Promise<StagePlan> {
  const asked = new Set(askedFor.map(({ id }) => id));
  const candidates = new Map([...reached, ...askedFor].map((each) => [each.id, each]));
  const planned: Foreseen[] = [];
  let waiting = 0;
  const foresee = async (candidate: Candidate): Promise<boolean> => {
    const reprocess = asked.has(candidate.id) ? 'all' : 'changed';
    const outcome = await forecast.foresee(dag, candidate, {
      cause: 'backfill',
      backfill: { id: '', downstream },
      reprocess,
    });
    if (outcome === 'waiting') waiting++;
    if (typeof outcome === 'object') checkSize(planned.push(outcome));
    return typeof outcome === 'object';
  };
  const inOrder = [...candidates.values()].sort((a, b) => compareText(a.id, b.id));
  if (!dag.spec.dependsOnPast) await mapInParallel(inOrder, foresee);
  for (const first of dag.spec.dependsOnPast ? inOrder : [])
    for (let each: Candidate | null = first; each && (await foresee(each)) && downstream; )
      each = await laterOne(forecast, dag, each, candidates);
  planned.sort((a, b) => compareText(a.id, b.id));
  return {
    dag,
    planned,
    runs: countRuns(
      dag,
      planned.filter(({ heldAs }) => !heldAs),
    ),
    asked: askedFor,
    waiting,
    routes: routes.filter(([id]) => candidates.has(id)),
    unmapped,
  };
}

/** Under `dependsOnPast`, the partition that a run of this one leads on to, unless that is a candidate anyway. */
async function laterOne(
  { engine }: Forecast,
  dag: DagNode,
  { parsed }: Candidate,
  candidates: ReadonlyMap<string, Candidate>,
): Promise<Candidate | null> {
  const next = await neighbourOf(new Transaction(engine), addressOfCandidate(dag, { parsed }), 1);
  const follows = next?.stored && (hasRun(next.stored) || isBusy(next.stored)) && !candidates.has(next.name.id);
  return follows && next.parsed ? { id: next.name.id, parsed: next.parsed, isLater: true } : null;
}

/** A run takes consecutive partitions of one segment that read the same reference data. They must be in order. */
function countRuns(dag: DagNode, planned: readonly Foreseen[]): number {
  if (!dag.spec.partitionsPerRun || !isPartitioned(dag)) return planned.length;
  const { partitioning } = dag;
  const open = new Map<string | null, { next: string; choices: string; room: number }>();
  let runs = 0;
  for (const { parsed, choices } of planned) {
    const segment = partitioning.segmentOf(parsed);
    const run = open.get(segment);
    const joins = run?.next === String(parsed) && run.choices === choices && run.room > 0;
    const room = joins ? run.room : capacityFor(dag, partitioning.nameOf(parsed));
    const next = adjacentKey(dag, parsed, 1);
    const mayGoOn = next && areInOnePeriod(dag, partitioning.timeOf(parsed), partitioning.timeOf(next));
    open.set(segment, { next: String(next), choices, room: mayGoOn ? room - 1 : 0 });
    if (!joins) runs++;
  }
  return runs;
}

export function checkSize(count: number): void {
  if (count <= LIMITS.backfillPartitions) return;
  throw new PartiflowError(
    'limit',
    `The backfill has more than ${formatCount(LIMITS.backfillPartitions)} partitions, dependents included, which is the limit. Split the range.`,
  );
}
