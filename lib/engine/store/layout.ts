// Where each record lives. All that a task touches is under `dag#<id>#`, which is all that its role allows.
// A key that holds the id of a DAG or an asset is also listed in `stored-ids.ts`.

import { memoize } from '../../common/collections.js';
import type { Json } from '../../common/json.js';
import type { Graph } from '../../define/graph.js';
import type { Partition } from '../model/partition.js';
import type { HistoryEntry } from '../model/people.js';
import { type BuildRef, sourceKey, type Version } from '../model/version.js';
import type { PartitionState, RunState } from '../model/views.js';
import type { ItemKey } from '../ports.js';
import type * as stored from './records.js';

declare const VALUE: unique symbol;

export interface Ref<Value> extends ItemKey {
  readonly [VALUE]?: Value;
}

/** Records of one type that can be read in order. */
export class Collection<Value> {
  constructor(readonly pk: string) {}

  at(sk: string): Ref<Value> {
    return { pk: this.pk, sk };
  }
}

export interface DagRecords {
  readonly slots: Ref<stored.Slots>;
  readonly watermarks: Ref<stored.Watermarks>;
  /** The one partition of a DAG without partitions: see `partitionAt`. */
  readonly unkeyed: Ref<Partition>;
  readonly unchecked: Ref<stored.UncheckedRanges>;
  /** Stands for the `head`s of its inputs, if there are too many to guard: see `followsTogether`. */
  readonly heads: Ref<string>;
  /** By the id that a trigger was given. */
  readonly triggers: Collection<{ readonly runId: string; readonly partitionId: string }>;
  /** Run ids, in the order in which they start. */
  readonly queue: Collection<string>;
  readonly runs: Collection<stored.RunRecord>;
  /** Run ids by state. The slots list those that are running. */
  readonly runsIn: Readonly<Record<Exclude<RunState, 'running'>, Collection<true>>>;
  /** Run ids that their partition no longer lists: see `indexPrefix`. */
  readonly olderRuns: Collection<true>;
  readonly partitions: Collection<Partition>;
  /** The few partitions that were neither done nor in progress when they were saved. */
  readonly troubles: Collection<PartitionState>;
  /** See `builds.ts` for both. */
  readonly builds: Collection<stored.BuildRecord>;
  dependents(build: string): Collection<stored.Dependent>;
  /** The sources that a mapper without an inverse has led to a partition. */
  routed(partitionId: string): Collection<stored.SourceRef>;
  /** By task and outlet: whether the items of its last run named keys. */
  readonly namers: Collection<boolean>;
  /** The keys that a partition's runs have named with `addPartitions`. */
  named(partitionId: string, asset: string): Collection<string>;
  tasks(runId: string): Collection<stored.TaskRecord>;
  attempts(runId: string): Collection<stored.AttemptRecord & { readonly taskId: string }>;
  /** By the id of their due work, and only for run events. An asset's own record has just the newest results. */
  checks(runId: string): Collection<stored.RecordedChecks>;
  results(runId: string): Collection<{ readonly result: Json; readonly morePages?: number }>;
}

export const ofDag: (dagId: string) => DagRecords = memoize((dagId: string): DagRecords => {
  const prefix = `dag#${dagId}#`;
  const state = `${prefix}state`;
  const runsIn = (name: RunState): Collection<true> => new Collection(`${prefix}runs-by-state#${name}`);
  return {
    slots: { pk: state, sk: 'slots' },
    watermarks: { pk: state, sk: 'watermarks' },
    unkeyed: { pk: state, sk: 'unkeyed' },
    // Apart from the rest, so that a read-only role may write it.
    unchecked: { pk: `cache#${dagId}`, sk: 'unchecked' },
    heads: { pk: state, sk: 'heads' },
    triggers: new Collection(`${prefix}triggers`),
    queue: new Collection(`${prefix}queue`),
    runs: new Collection(`${prefix}runs`),
    runsIn: {
      queued: runsIn('queued'),
      success: runsIn('success'),
      failed: runsIn('failed'),
      cancelled: runsIn('cancelled'),
    },
    olderRuns: new Collection(`${prefix}older-runs`),
    partitions: new Collection(`${prefix}partitions`),
    troubles: new Collection(`${prefix}attention`),
    builds: new Collection(`${prefix}builds`),
    dependents: (build) => new Collection(`${prefix}dependents#${build}`),
    namers: new Collection(`${prefix}namers`),
    routed: (partitionId) => new Collection(`${prefix}inputs#${partitionId}`),
    named: (partitionId, asset) => new Collection(`${prefix}named#${asset}#${partitionId}`),
    tasks: (runId) => new Collection(`${prefix}tasks#${runId}`),
    attempts: (runId) => new Collection(`${prefix}attempts#${runId}`),
    checks: (runId) => new Collection(`${prefix}checks#${runId}`),
    results: (runId) => new Collection(`${prefix}results#${runId}`),
  };
}, 2_000);

export interface AssetRecords {
  readonly partitions: Collection<Version>;
  readonly unkeyed: Ref<Version>;
  /** The position of the newest event, if a DAG refers to the asset. Choosing one of its partitions guards this. */
  readonly head: Ref<string>;
  /** Where keys are not times: each partition's id, by the position of its version. */
  readonly order: Collection<string>;
  /** The builds that read one partition, or several whose ids begin alike: see `builds.ts`. */
  readersOf(partitionId: string): Collection<BuildRef>;
  readersUnder(prefix: string): Collection<BuildRef>;
  /** Under `dependsOnPast`: the builds that published a version before another gave the same data. */
  earlierBuilds(partitionId: string, version: number): Collection<BuildRef>;
  readonly freshness: Ref<stored.Freshness>;
  /** By `indexPrefix`. */
  readonly checks: Collection<stored.ChecksRecord>;
  readonly events: Collection<stored.EventRecord>;
  /** Where each partition's events are in `events`: see `indexPrefix`. */
  readonly eventsByPartition: Collection<true>;
  readonly receipts: Collection<stored.Receipt>;
  /** S3's sequencer of the last write of each object, by a digest of its bucket and key. */
  readonly objects: Collection<string>;
}

export const ofAsset: (assetId: string) => AssetRecords = memoize((assetId: string): AssetRecords => {
  const prefix = `asset#${assetId}#`;
  return {
    partitions: new Collection(`${prefix}partitions`),
    unkeyed: { pk: `${prefix}state`, sk: 'unkeyed' },
    head: { pk: `${prefix}state`, sk: 'head' },
    freshness: { pk: `${prefix}state`, sk: 'freshness' },
    checks: new Collection(`${prefix}checks`),
    order: new Collection(`${prefix}order`),
    readersOf: (partitionId) => new Collection(`${prefix}readers-of#${partitionId}`),
    readersUnder: (start) => new Collection(`${prefix}readers-under#${start}`),
    earlierBuilds: (partitionId, version) => new Collection(`${prefix}earlier-builds#${version}#${partitionId}`),
    events: new Collection(`${prefix}events`),
    eventsByPartition: new Collection(`${prefix}events-by-partition`),
    receipts: new Collection(`${prefix}receipts`),
    objects: new Collection(`${prefix}objects`),
  };
}, 2_000);

/** Begins the sort keys of one partition in an index. No id holds this character. */
export function indexPrefix(partitionId: string): string {
  return `${partitionId}\u0001`;
}

/** The id of an asset's one partition without a key is empty. */
export function assetPartitionOf(asset: string, id: string): Ref<Version> {
  return id === '' ? ofAsset(asset).unkeyed : ofAsset(asset).partitions.at(id);
}

export function partitionAt(dagId: string, id: string): Ref<Partition> {
  return id === '' ? ofDag(dagId).unkeyed : ofDag(dagId).partitions.at(id);
}

/** Outside producers choose their own event ids, so each producer has its own set. */
export function receiptOf(asset: string, dagId: string | null, eventId: string): Ref<stored.Receipt> {
  return ofAsset(asset).receipts.at(`${dagId ?? ''}#${eventId}`);
}

export interface StageRecords {
  readonly ranges: Ref<stored.PlannedRanges>;
  /** Partitions to visit: those that were asked for, and those that the backfill's events have reached. */
  readonly todo: Collection<readonly stored.TodoEntry[]>;
  /** The dependents that the plan expects, so that one which no event reaches is still accounted for. */
  readonly expected: Collection<readonly stored.TodoEntry[]>;
  readonly notes: Collection<stored.BackfillNote>;
}

export function ofStage(backfillId: string, dagId: string): StageRecords {
  const prefix = `backfill#${backfillId}#${dagId}#`;
  return {
    ranges: { pk: `backfill#${backfillId}#ranges`, sk: dagId },
    todo: new Collection(`${prefix}todo`),
    expected: new Collection(`${prefix}expected`),
    notes: new Collection(`${prefix}notes`),
  };
}

/** For each rejection that a pass of a backfill has led to, the DAG whose mapper refused the key. */
export function rejectionsOf({ id, pass }: stored.BackfillRecord): Collection<string | null> {
  return new Collection(`backfill#${id}#rejections-${pass}`);
}

/** Sorts a list of planned partitions next to its first, without taking that partition's own place. */
export function chunkKey(firstId: string): string {
  return `${firstId}\u0001`;
}

/** `null` for work that belongs to no DAG. */
export function dueWorkOf(dagId: string | null): Collection<stored.DueWork> {
  return new Collection(dagId === null ? 'shared#due' : `dag#${dagId}#due`);
}

/** Changes that wait to be committed together. No task's role can write here. */
export function backlogOf<Change>(owner: string, version: string): Collection<readonly Change[]> {
  return new Collection(`line#${owner}#${version}`);
}

export const DEPLOYED_VERSION: Ref<stored.DeployedVersion> = { pk: 'shared#state', sk: 'version' };
/** The deployed DAGs are spread over this many keys, since every function that starts cold reads one. */
export const DEPLOYMENT_SHARDS = 16;
export const RENAMES: Ref<stored.Renames> = { pk: 'shared#state', sk: 'renames' };
/** When the last sweep to check the schedules began. */
export const HEARTBEAT: Ref<number> = { pk: 'shared#state', sk: 'heartbeat' };
/** The stored ids of DAGs that the sweeper must look at: see `watch.ts`. */
export const WATCHED: Collection<string | readonly string[]> = new Collection('shared#watched');
export const ALERTS: Collection<stored.StoredAlert> = new Collection('shared#alerts');
export const REJECTIONS: Collection<stored.RejectionRecord> = new Collection('shared#rejections');
/** The id of the rejection that an occasion led to. */
export const REJECTION_RECEIPTS: Collection<string> = new Collection('shared#rejection-receipts');
export const BACKFILLS: Collection<stored.BackfillRecord> = new Collection('shared#backfills');
/** By what each waits for: see `waiters.ts`. */
export const WAITERS: Collection<stored.Waiter> = new Collection('shared#waiters');
export const ADOPTIONS: Collection<stored.AdoptionRecord> = new Collection('shared#adoptions');
export const OPEN_BACKFILLS: Collection<true> = new Collection('shared#open-backfills');

/** What the host has yet to take. Empty unless it has asked for run events. */
export const RUN_EVENTS: Collection<stored.RunReport> = new Collection('shared#run-events');

/** Sorts the events of a run together, and in their order. */
export function runEventAt({ runId, dagId, launch, state }: stored.RunReport): Ref<stored.RunReport> {
  return RUN_EVENTS.at(`${runId}#${dagId}#${String(launch).padStart(6, '0')}#${state === 'running' ? 0 : 1}`);
}

/** Each entry is stored under `all`, and under whatever it can be looked up by. No task's role reaches any of them. */
export function historyOf(kind: 'all' | 'deploys' | 'dag' | 'asset', id = ''): Collection<HistoryEntry> {
  return new Collection(`history#${kind}#${id}#`);
}

export function alertOf(dagId: string, partitionId: string): Ref<stored.StoredAlert> {
  return ALERTS.at(`${dagId}#${partitionId}`);
}

export function routeAt(dagId: string, partitionId: string, source: stored.SourceRef): Ref<stored.SourceRef> {
  return ofDag(dagId)
    .routed(partitionId)
    .at(`~${sourceKey(source)}`);
}

/** Every commit of a run reads the deployed version, which one key could not serve at midnight. All copies are equal. */
export function versionCopyAt(shard: number): Ref<stored.VersionCopy> {
  return { pk: `shared#deployment-${shard}`, sk: 'version' };
}

export function deployedDagsAt(
  shard: number,
): Ref<{ readonly generation: number; readonly dags: readonly stored.DeployedDag[] }> {
  return { pk: `shared#deployment-${shard}`, sk: 'dags' };
}

/** What a backfill calls the one partition of a DAG without partitions, since a sort key cannot be empty. */
export const WHOLE = '\u0002';

/** Where a backfill lists a partition. One that fills runs goes a segment at a time, so that neighbours come together. */
export function placeOf(graph: Graph, dagId: string, id: string): string {
  const dag = graph.hasDag(dagId) ? graph.dag(dagId) : null;
  // An input that could not be mapped is listed under an id that begins with a control character.
  return (dag?.spec.partitionsPerRun && id >= ' ' && dag.partitioning?.segmentFirst(id)) || id;
}
