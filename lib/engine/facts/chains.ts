// Under `dependsOnPast` a change moves along a DAG's partitions, and a later one shows nothing until the change has
// come. So a diamond's last DAG also has to look at earlier partitions, which are no inputs of it.

import { mapInParallel } from '../../common/collections.js';
import { comesFrom, type Diamond } from '../../define/diamonds.js';
import { firstSourceFrom, firstTargetFrom } from '../../define/earliest.js';
import { type DagNode, type Graph, isConsumer } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import { isOfToday } from '../model/coverage.js';
import type { Facts } from '../model/facts.js';
import type { Hold } from '../model/holds.js';
import { hasRun, isBusy, type Partition } from '../model/partition.js';
import { hasData, type Input, type Version } from '../model/version.js';
import { assetPartitionOf, ofAsset } from '../store/layout.js';
import type { Range } from '../store/read.js';
import type { Transaction } from '../store/transaction.js';
import { addressOfStored } from './address.js';
import { readUnsettled } from './at-work.js';
import { neighbourOf } from './neighbours.js';
import { readPartitions } from './read-members.js';
import { holdOn } from './reloads.js';
import { mapVersion } from './targets.js';

/** The chains of a diamond, as far as they can mix one partition's inputs. */
export class Chains {
  /** By asset: the earliest start of a partition that shares a source with the inputs. */
  private readonly firsts = new Map<string, number>();
  private readonly dags: readonly DagNode[];

  constructor(
    graph: Graph,
    private readonly consumer: DagNode,
    private readonly diamond: Diamond,
    private readonly inputs: readonly Input[],
  ) {
    this.dags = diamond.chained.size > 0 ? [...diamond.dags].map((id) => graph.dag(id)) : [];
    for (const { asset, start } of inputs) if (start !== null) this.reach(asset, start);
    for (const dag of this.dags.toReversed()) this.reachSources(dag);
    for (const dag of this.dags) this.reachTargets(dag);
  }

  /** The versions of earlier partitions that may hold back a change which one of the inputs has. */
  async findEarlier(tx: Transaction): Promise<Input[]> {
    return (await mapInParallel(this.dags, (dag) => this.earlierIn(tx, dag))).flat();
  }

  /** Whether the partition has yet to follow a rebuild of the one before it, which another input may have seen. */
  async isBehind(tx: Transaction, dag: DagNode, partition: Partition): Promise<boolean> {
    const { last } = partition;
    const previous = dag.spec.dependsOnPast && (await neighbourOf(tx, addressOfStored(dag, partition), -1));
    if (!last || !previous?.stored?.last || previous.stored.generation === last.previous) return false;
    const isInReach = Number(previous.name.start) >= this.firstOf(dag);
    return this.diamond.unbounded.has(dag.id) || (isInReach && previous.stored.last.since > last.since);
  }

  private async earlierIn(tx: Transaction, dag: DagNode): Promise<Input[]> {
    const { diamond } = this;
    const { partitioning, spec } = dag;
    const outlets = outletsOf(spec).filter((each) => diamond.assets.has(each));
    const isFed = ({ asset }: Input): boolean =>
      diamond.chained.has(asset) && outlets.some((each) => comesFrom(tx.engine.graph, asset, each));
    const fed = this.inputs.filter(isFed);
    const last = fed.reduce((latest, { start }) => Math.max(latest, start ?? -Infinity), -Infinity) - 1;
    const [asset] = outlets;
    if (asset === undefined || !partitioning?.timeline || last === -Infinity) return [];
    const first = spec.dependsOnPast ? this.firstOf(dag) : Infinity;
    const [near, far] = await Promise.all([
      first <= last ? tx.peekAll(ofAsset(asset).partitions, partitioning.idRange({ first, last })) : [],
      // Where no time bounds the search, it goes by what is amiss.
      diamond.unbounded.has(dag.id)
        ? versionsAmiss(tx, dag.id, asset, partitioning.idRange({ first: -Infinity, last }))
        : [],
    ]);
    const segments = new Set(fed.map(({ segment }) => segment));
    return [...near, ...far]
      .filter((version) => hasData(version) && Number(version.start) <= last && isOfToday(partitioning, version))
      .filter(({ segment }) => segment === null || segments.has(null) || segments.has(segment))
      .map((version) => ({ ...version, asset }));
  }

  private reachSources(dag: DagNode): void {
    for (const edge of dag.edges) this.reach(edge.asset, firstSourceFrom(edge, this.firstOf(dag)));
  }

  private reachTargets(dag: DagNode): void {
    const { spec, edges, references } = dag;
    // A snapshot that the consumer chooses too may be of any age, and a change to it reaches every later partition.
    const isShared = (asset: string): boolean => this.consumer.references.some((each) => each.asset === asset);
    const snapshots = references.filter(({ asset, kind }) => kind === 'asOf' && !isShared(asset));
    const first = Math.min(
      this.firstOf(dag),
      ...snapshots.map(({ asset }) => this.firsts.get(asset) ?? Infinity),
      ...edges.map((edge) => firstTargetFrom(edge, this.firsts.get(edge.asset) ?? Infinity)),
    );
    for (const outlet of outletsOf(spec)) this.reach(outlet, first);
  }

  private firstOf({ spec }: DagNode): number {
    return Math.min(...outletsOf(spec).map((asset) => this.firsts.get(asset) ?? Infinity));
  }

  private reach(asset: string, start: number): void {
    if (this.diamond.assets.has(asset)) this.firsts.set(asset, Math.min(start, this.firsts.get(asset) ?? start));
  }
}

/** Through offsets or a function, an input can feed an earlier partition of the DAG, and pass over the one between. */
export async function findOwnEarlier(tx: Transaction, facts: Facts): Promise<Hold[]> {
  const { dag, name, partition, previous, differences } = facts;
  if (!isConsumer(dag) || !previous || previous.isInSameRun || !hasRun(partition)) return [];
  const { partitioning } = dag;
  const lists = await mapInParallel([...differences.changed, ...differences.added], async (input) => {
    const edge = dag.edges.find(({ asset }) => asset === input.asset);
    const mapped = edge && (await mapVersion({ consumer: dag, edge }, input));
    const ids = (mapped?.kind === 'routes' ? mapped.targets : [])
      .filter(({ target }) => partitioning.segmentOf(target) === name.segment)
      .map(({ target }) => partitioning.idOf(target));
    return ids.includes(previous.name.id) ? [] : ids.filter((id) => id < previous.name.id).map((id) => ({ id, input }));
  });
  const fed = lists.flat();
  const stored = await readPartitions(
    tx,
    dag,
    fed.map(({ id }) => id),
  );
  return fed.flatMap(({ id, input }) => {
    const earlier = stored.get(id);
    const hasFailedOnIt = earlier?.outcome === 'failed' && String(earlier.last?.since) > input.outboxId;
    if (!earlier || !hasRun(earlier) || !(isBusy(earlier) || hasFailedOnIt)) return [];
    return holdOn({ input, dag, partition: earlier }, 'upstream', isBusy(earlier) ? 'busy' : 'failed');
  });
}

async function versionsAmiss(tx: Transaction, dagId: string, asset: string, range: Range): Promise<Version[]> {
  const { runs, troubles } = await readUnsettled(tx, dagId, { range });
  const ids = [...runs.map(({ partitions }) => partitions[0].id), ...troubles.map(({ sk }) => sk)];
  const versions = await mapInParallel(ids, (id) => tx.peek(assetPartitionOf(asset, id)));
  return versions.filter((version) => version !== undefined);
}
