// Says which partitions to look at once an event is on record.

import { memoize } from '../../common/collections.js';
import { LIMITS } from '../../common/limits.js';
import {
  type DagNode,
  type Edge,
  isConsumer,
  isPartitioned,
  type Link,
  type PartitionedDag,
} from '../../define/graph.js';
import type { ReferenceNode } from '../../define/references.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import { readersAsOf } from '../facts/references.js';
import { type SharedSources, Sources } from '../facts/sources.js';
import type { Mapped, Target } from '../facts/targets.js';
import type { Partition } from '../model/partition.js';
import type { Engine } from '../ports.js';
import type { Addressed } from '../runs/changes.js';
import { readerLists } from '../store/builds.js';
import { WAITERS } from '../store/layout.js';
import { type Entry, type Listing, walk, walkAll, withPrefix } from '../store/read.js';
import type { Outbox, Prompt, Receipt } from '../store/records.js';
import { indexKey } from '../store/task-layout.js';
import { Transaction } from '../store/transaction.js';
import { type Topic, topics } from '../work/waiters.js';

/** However often it is asked, each of a consumer's mappers runs once for an event. */
export type MapOnce = (link: Link) => Promise<Mapped>;

export interface News {
  readonly outbox: Omit<Outbox, 'entries'>;
  readonly name: PartitionName;
  readonly receipt: Receipt;
  readonly mapped: MapOnce;
}

/** A live event always carries its request. `decide` drops that if the partition has already run on those inputs. */
function promptOf({ outbox, name, receipt }: Omit<News, 'mapped'>): Prompt {
  const { asset, dagId, runId, backfill, leavesOut, isAdoption } = outbox;
  const { version, isUnchanged, withdrawal } = receipt;
  // Those that read the forgotten key have another to read now.
  if (outbox.isForgotten) return { request: { cause: 'asset', event: null } };
  if (withdrawal === 'own' || outbox.cause || isAdoption) return {};
  const event = { asset, partitionKey: name.id === '' ? null : name.key, version, dagId, runId };
  return { request: { cause: 'asset', event, isUnchanged }, backfill, leavesOut };
}

/** The looks that the consumer's mapper, or its lack of partitions, calls for. */
export async function directLooks(engine: Engine, news: News, dag: DagNode): Promise<Addressed[]> {
  const { outbox, name, mapped } = news;
  const { asset } = outbox;
  const prompt = promptOf(news);
  if (!isConsumer(dag))
    return takesEvent(dag, asset, name) ? [{ dag, change: { kind: 'look', id: '', ...prompt } }] : [];
  const edge = dag.edges.find((each) => each.asset === asset);
  const routing = edge && name.id !== '' ? await mapped({ consumer: dag, edge }) : null;
  const targets = routing?.kind === 'routes' ? routing.targets : [];
  const shared = targets.length > 1 ? sharedSources(engine, targets) : undefined;
  return targets.map(({ target, memberIds }) => ({
    dag,
    change: {
      kind: 'look',
      id: dag.partitioning.idOf(target),
      source: { asset, id: name.id, memberIds },
      shared,
      ...prompt,
    },
  }));
}

export function takesEvent(dag: DagNode, asset: string, { id }: PartitionName): boolean {
  return (
    dag.references.some((each) => each.asset === asset && each.kind === 'latest') || isConsumer(dag) === (id !== '')
  );
}

/** Neighbouring windows share most of their members, so those are read once for all. */
function sharedSources(engine: Engine, targets: readonly Target[]): SharedSources {
  const keys = targets.map(({ target }) => target);
  return memoize((edge: Edge) => Sources.load(new Transaction(engine), edge, keys), LIMITS.inputsPerDag);
}

/** Every list of looks, in an order that is the same for each page. */
export function listingsFor(engine: Engine, news: News): Listing<Addressed>[] {
  const { graph } = engine;
  const { asset } = news.outbox;
  const { consumers, producers } = graph.asset(asset);
  const ofProducers = news.receipt.withdrawal ? producers.map((id) => producerLook(news, graph.dag(id))) : [];
  if (news.receipt.version === 0) return ofProducers;
  const ofConsumer = (dag: DagNode): Listing<Addressed> =>
    async function* (_, after) {
      const reference = dag.references.find((each) => each.asset === asset && each.kind === 'asOf');
      const edge = dag.edges.find((each) => each.asset === asset);
      if (reference && isPartitioned(dag)) return yield* asOfLooks(engine, news, dag, reference, after);
      if (
        edge &&
        isConsumer(dag) &&
        news.name.id !== '' &&
        (await news.mapped({ consumer: dag, edge })).kind === 'failed'
      )
        return yield* readerLooks(engine, news, dag, after);
      for (const [index, value] of (await directLooks(engine, news, dag)).entries())
        if (indexKey(index) > (after ?? '')) yield { sk: indexKey(index), value };
    };
  const awaitedAs = [
    ...(graph.isWaitedFor(asset) || graph.referrersOf(asset).some(isPartitioned) ? [topics.asset(graph, asset)] : []),
    ...graph.followersTogetherOf(asset).map(({ id }) => topics.inputs(graph, id)),
  ];
  return [
    ...consumers.map((id) => ofConsumer(graph.dag(id))),
    ...awaitedAs.map((topic) => (_: Engine, after: string | undefined) => waiterLooks(engine, news, topic, after)),
    ...ofProducers,
  ];
}

/** Without a mapping, the partitions that a version concerns are those that read an earlier one. */
async function* readerLooks(
  engine: Engine,
  { outbox, name }: News,
  dag: DagNode,
  after?: string,
): AsyncGenerator<Entry<Addressed>> {
  for await (const { sk, value } of walkAll(engine, readerLists(outbox.asset, name.id), after))
    if (value.dagId === dag.id) yield { sk, value: { dag, change: { kind: 'look', id: value.partitionId } } };
}

async function* asOfLooks(
  engine: Engine,
  news: News,
  dag: PartitionedDag,
  reference: ReferenceNode,
  after?: string,
): AsyncGenerator<Entry<Addressed>> {
  const prompt = promptOf(news);
  const { backfill } = prompt;
  // Each snapshot of a backfill reaches all the later partitions, and those that know of the backfill need no more news.
  const knows = ({ claimedBy, cache, requests }: Partition): boolean =>
    backfill?.downstream
      ? claimedBy === backfill.id && cache?.state !== 'built' && cache?.state !== 'partial'
      : cache?.state === 'stale' && requests.length === 0;
  for await (const { sk: id, value } of readersAsOf(engine, dag, reference, news.name, after))
    if (!backfill || news.outbox.skipped || !knows(value))
      yield { sk: id, value: { dag, change: { kind: 'look', id, ...prompt } } };
}

async function* waiterLooks(
  engine: Engine,
  news: News,
  topic: Topic,
  after?: string,
): AsyncGenerator<Entry<Addressed>> {
  const { graph } = engine;
  const { request, backfill, leavesOut } = promptOf(news);
  // A backfill plans for no reader of `latest`, so a repair goes ahead by itself.
  const prompt = backfill?.downstream === false ? {} : { request, leavesOut };
  for await (const { sk: waiter, value } of walk(engine, WAITERS, {
    ...withPrefix(topic.id),
    after,
  }))
    if ('id' in value && graph.hasDag(value.dagId))
      yield {
        sk: waiter,
        value: { dag: graph.dag(value.dagId), change: { kind: 'look', id: value.id, waiter, ...prompt } },
      };
}

/** A partition is not `built` while an outlet of it is withdrawn. */
function producerLook({ outbox, name, receipt }: News, dag: DagNode): Listing<Addressed> {
  const renewedBy = receipt.withdrawal === 'ended' && outbox.dagId !== dag.id ? receipt.outboxId : undefined;
  return async function* (_, after) {
    if (after === undefined && name.id !== '')
      yield { sk: '0', value: { dag, change: { kind: 'look', id: name.id, renewedBy } } };
  };
}
