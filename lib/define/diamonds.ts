// Finds where one change can reach a consumer by more than one way.

import { append } from '../common/collections.js';
import { targetsOf } from '../partitions/mapping/mapping.js';
import type { AssetNode, DagNode, Edge, Graph } from './graph.js';
import { inputsOf, outletsOf } from './links.js';

/** The part of the graph between the points where such changes begin and the consumer. */
export interface Diamond {
  readonly assets: ReadonlySet<string>;
  readonly dags: ReadonlySet<string>;
  /** Those of the assets that come from a DAG with `dependsOnPast` in the diamond, at any depth. */
  readonly chained: ReadonlySet<string>;
  /** The DAGs with `dependsOnPast` in which a partition of any age may hold back a change, and those that feed them. */
  readonly unbounded: ReadonlySet<string>;
  /** A user's function maps one of the assets, and may change while no fingerprint does. */
  readonly usesFunction: boolean;
  /** The most DAGs that a change passes through. */
  readonly depth: number;
}

/** Of each side of an edge, since either may have dates that leave out the other's samples. */
const SAMPLES = 3;
const diamonds: WeakMap<DagNode, Diamond | null> = new WeakMap();
const origins: WeakMap<AssetNode, ReadonlySet<string>> = new WeakMap();

/** `null` if there is none, and then the consumer never looks upstream. */
export function diamondOf(graph: Graph, dag: DagNode): Diamond | null {
  if (!diamonds.has(dag)) diamonds.set(dag, findDiamond(graph, dag));
  return diamonds.get(dag) ?? null;
}

/** The inputs of which a new version is late data. */
export function followedInputs({ spec, edges, references }: DagNode): string[] {
  if (spec.schedule.kind === 'asset') return inputsOf(spec);
  return [...edges, ...references.filter(({ kind }) => kind === 'asOf')].map(({ asset }) => asset);
}

/** Whether a change to `origin` can reach the asset through other DAGs' runs. */
export function isBuiltFrom(graph: Graph, asset: string, origin: string): boolean {
  return originsOf(graph, graph.asset(asset)).has(origin);
}

/** Whether the asset is `origin` itself, or built from it. */
export function comesFrom(graph: Graph, asset: string, origin: string): boolean {
  return asset === origin || isBuiltFrom(graph, asset, origin);
}

/** The other outlets of the asset's producers. One run changes them together. */
export function siblingsOf(graph: Graph, asset: string): string[] {
  const producers = graph.hasAsset(asset) ? graph.asset(asset).producers : [];
  return producers.flatMap((id) => outletsOf(graph.dag(id).spec)).filter((outlet) => outlet !== asset);
}

function originsOf(graph: Graph, asset: AssetNode): ReadonlySet<string> {
  const known = origins.get(asset);
  if (known) return known;
  const inputs = asset.producers.flatMap((id) => followedInputs(graph.dag(id)));
  const found = new Set(inputs.flatMap((input) => [input, ...originsOf(graph, graph.asset(input))]));
  origins.set(asset, found);
  return found;
}

function findDiamond(graph: Graph, consumer: DagNode): Diamond | null {
  const inputs = followedInputs(consumer);
  // Under `dependsOnPast` the inputs of every earlier partition come together.
  const gathered = consumer.spec.dependsOnPast ? inputs : consumer.edges.filter(gathers).map(({ asset }) => asset);
  if (inputs.length < 2 && gathered.length === 0) return null;
  const { ancestors, readers } = ancestryOf(graph, inputs);
  // For each DAG and asset, the consumer's inputs that it leads to.
  const reach = new Map<DagNode | string, Set<string>>();
  const outletsBy = new Map<DagNode, string[]>();
  for (const asset of readers.keys())
    for (const id of graph.asset(asset).producers) append(outletsBy, graph.dag(id), asset);
  const reachOf = (node: DagNode | string): Set<string> => {
    const below = typeof node === 'string' ? (readers.get(node) ?? []) : (outletsBy.get(node) ?? []);
    const own = typeof node === 'string' && inputs.includes(node) ? [node] : [];
    const found = reach.get(node) ?? new Set([...own, ...below.flatMap((each) => [...reachOf(each)])]);
    reach.set(node, found);
    return found;
  };
  // Two ways down from one DAG may bring two of its partitions, as one edge that gathers does.
  const isGathered = (dag: DagNode): boolean =>
    reachOf(dag).size > 1 || gathered.some((asset) => reachOf(dag).has(asset));
  const assets = new Set<string>();
  for (const [asset, dags] of readers) {
    const forks = dags.length + Number(inputs.includes(asset)) > 1 && reachOf(asset).size > 1;
    if (forks || dags.some((dag) => isGathered(dag) && spreads(dag, asset))) assets.add(asset);
  }
  const depths = new Map<string, number>();
  const chained = new Set<string>();
  const dags = ancestors.filter((dag) => {
    const outlets = outletsBy.get(dag) ?? [];
    const within = followedInputs(dag).filter((asset) => assets.has(asset));
    const forks = (outlets.length > 1 && reachOf(dag).size > 1) || (dag.spec.dependsOnPast && isGathered(dag));
    if (within.length === 0 && !forks) return false;
    const depth = 1 + Math.max(0, ...within.map((asset) => depths.get(asset) ?? 0));
    for (const asset of outlets) {
      assets.add(asset);
      if (dag.spec.dependsOnPast || within.some((each) => chained.has(each))) chained.add(asset);
      depths.set(asset, Math.max(depth, depths.get(asset) ?? 0));
    }
    return true;
  });
  if (dags.length === 0) return null;
  const unbounded = findUnbounded(graph, consumer, dags, assets);
  const usesFunction = [consumer, ...dags].some((dag) => mapsByFunction(dag, assets));
  const depth = Math.max(...depths.values());
  return { assets, dags: new Set(dags.map(({ id }) => id)), chained, unbounded, usesFunction, depth };
}

function mapsByFunction({ edges }: DagNode, assets: ReadonlySet<string>): boolean {
  return edges.some(({ asset, usesFunction }) => usesFunction && assets.has(asset));
}

/** A second chain carries a change forward without limit. A user's function or `asOf` may move it to any time. */
function findUnbounded(
  graph: Graph,
  consumer: DagNode,
  dags: readonly DagNode[],
  assets: ReadonlySet<string>,
): Set<string> {
  const isFedBy = (dag: DagNode, asset: string): boolean =>
    followedInputs(dag).some((input) => comesFrom(graph, input, asset));
  const carries = (dag: DagNode, asset: string): boolean => isFedBy(dag, asset) || outletsOf(dag.spec).includes(asset);
  const leaps = (dag: DagNode): boolean =>
    mapsByFunction(dag, assets) ||
    (!dag.spec.dependsOnPast && dag.references.some(({ asset, kind }) => kind === 'asOf' && assets.has(asset)));
  const hasLeap = dags.some(leaps);
  const chains = [...dags, consumer].filter(({ spec }) => spec.dependsOnPast);
  const groups = [...assets].map((asset) => chains.filter((chain) => carries(chain, asset)));
  const paired = groups.filter(({ length }) => length > 1).flat();
  const unbounded = dags.filter((dag) => paired.includes(dag) || (dag.spec.dependsOnPast && hasLeap));
  const feeding = [...assets].filter((asset) => unbounded.some((chain) => isFedBy(chain, asset)));
  const feeders = dags.filter(({ id }) => feeding.some((asset) => graph.asset(asset).producers.includes(id)));
  return new Set([...unbounded, ...feeders].map(({ id }) => id));
}

/** The DAGs upstream of these assets, producers first, and those among them that read each asset. */
function ancestryOf(
  graph: Graph,
  inputs: readonly string[],
): { ancestors: DagNode[]; readers: Map<string, DagNode[]> } {
  const ancestors = new Set<DagNode>();
  const readers = new Map<string, DagNode[]>();
  const visit = (asset: string): void => {
    if (readers.has(asset)) return;
    readers.set(asset, []);
    for (const dag of graph.asset(asset).producers.map((id) => graph.dag(id))) {
      if (ancestors.has(dag)) continue;
      for (const input of followedInputs(dag)) {
        visit(input);
        readers.get(input)?.push(dag);
      }
      ancestors.add(dag);
    }
  };
  for (const asset of inputs) visit(asset);
  return { ancestors: [...ancestors], readers };
}

/** Whether a partition can have several inputs on the edge. A user's function may do that, or spread. */
function gathers({ mapping, usesFunction }: Edge): boolean {
  if (mapping.wait !== null || usesFunction) return true;
  const reached = mapping.from.samples(SAMPLES).flatMap((source) => targetsOf(mapping, source));
  return [...mapping.to.samples(SAMPLES), ...reached].some((target) => mapping.members(target).length > 1);
}

/** Whether one partition of the asset can feed several of the DAG's. */
function spreads({ edges }: DagNode, asset: string): boolean {
  const edge = edges.find((each) => each.asset === asset);
  if (!edge || edge.usesFunction) return true;
  const { mapping } = edge;
  const members = mapping.to.samples(SAMPLES).flatMap((target) => mapping.members(target).slice(-1));
  const sources = [...mapping.from.samples(SAMPLES), ...members.flatMap(({ source }) => (source ? [source] : []))];
  return sources.some((source) => new Set(targetsOf(mapping, source).map(String)).size > 1);
}
