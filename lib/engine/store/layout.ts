// Where each record lives. All that a task touches is under `dag#<id>#`, which is all that its role allows.
import { memoize } from '../../common/collections.js';
import type { Json } from '../../common/json.js';
import type { Partition } from '../model/partition.js';
import type { Alert, PartitionState, RunState } from '../model/views.js';
import type { ItemKey } from '../ports.js';
import * as format from './format.js';
import type * as stored from './records.js';

declare const VALUE: unique symbol;

export interface Ref<Value> extends ItemKey {
  readonly codec?: format.Codec<Value>;
  readonly [VALUE]?: Value;
}

/** Records of one type that can be read in order. */
export class Collection<Value> {
  constructor(
    readonly pk: string,
    readonly codec?: format.Codec<Value>,
  ) {}

  at(sk: string): Ref<Value> {
    return { pk: this.pk, sk, codec: this.codec };
  }
}

export interface DagRecords {
  readonly slots: Ref<stored.Slots>;
  readonly watermarks: Ref<stored.Watermarks>;
  readonly pendingEvents: Ref<readonly stored.PendingEvent[]>;
  readonly unchecked: Ref<stored.UncheckedRanges>;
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
  inputs(partitionId: string): Collection<stored.InputRecord>;
  /** The keys that a partition's runs have named with `addPartitions`. */
  named(partitionId: string, asset: string): Collection<string>;
  parts(runId: string): Collection<stored.RunPart>;
  tasks(runId: string): Collection<stored.TaskRecord>;
  attempts(runId: string): Collection<stored.AttemptRecord & { readonly taskId: string }>;
  results(runId: string): Collection<{ readonly result: Json }>;
}

export const ofDag: (dagId: string) => DagRecords = memoize((dagId: string): DagRecords => {
  const prefix = `dag#${dagId}#`;
  const state = `${prefix}state`;
  const runsIn = (name: RunState): Collection<true> => new Collection(`${prefix}runs-by-state#${name}`);
  return {
    slots: { pk: state, sk: 'slots', codec: format.SLOTS_CODEC },
    watermarks: { pk: state, sk: 'watermarks' },
    pendingEvents: { pk: state, sk: 'pending' },
    // Apart from the rest, so that a read-only role may write it.
    unchecked: { pk: `cache#${dagId}`, sk: 'unchecked' },
    queue: new Collection(`${prefix}queue`),
    runs: new Collection(`${prefix}runs`, format.RUN_CODEC),
    runsIn: {
      queued: runsIn('queued'),
      success: runsIn('success'),
      failed: runsIn('failed'),
      cancelled: runsIn('cancelled'),
    },
    olderRuns: new Collection(`${prefix}older-runs`),
    partitions: new Collection(`${prefix}partitions`, format.PARTITION_CODEC),
    troubles: new Collection(`${prefix}attention`),
    inputs: (partitionId) => new Collection(`${prefix}inputs#${partitionId}`, format.INPUT_CODEC),
    named: (partitionId, asset) => new Collection(`${prefix}named#${asset}#${partitionId}`),
    parts: (runId) => new Collection(`${prefix}parts#${runId}`),
    tasks: (runId) => new Collection(`${prefix}tasks#${runId}`, format.TASK_CODEC),
    attempts: (runId) => new Collection(`${prefix}attempts#${runId}`),
    results: (runId) => new Collection(`${prefix}results#${runId}`),
  };
}, 2_000);

export interface AssetRecords {
  readonly partitions: Collection<stored.AssetPartitionRecord>;
  readonly unkeyed: Ref<stored.AssetPartitionRecord>;
  /** Rewritten with each version if a DAG refers to the asset, so that choosing one of its partitions can be guarded. */
  readonly head: Ref<true>;
  /** The partitions that read each version through `latest` or `asOf`: see `readerOf`. */
  readers(partitionId: string): Collection<{ readonly dagId: string; readonly id: string }>;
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
    partitions: new Collection(`${prefix}partitions`, format.ASSET_PARTITION_CODEC),
    unkeyed: { pk: `${prefix}state`, sk: 'unkeyed' },
    head: { pk: `${prefix}state`, sk: 'head' },
    readers: (partitionId) => new Collection(`${prefix}readers#${partitionId}`),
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
export function assetPartitionOf(asset: string, id: string): Ref<stored.AssetPartitionRecord> {
  return id === '' ? ofAsset(asset).unkeyed : ofAsset(asset).partitions.at(id);
}

export function readerOf(
  source: stored.SourceRef & { readonly version: number },
  dagId: string,
  id: string,
): Ref<{ readonly dagId: string; readonly id: string }> {
  return ofAsset(source.asset).readers(source.id).at(`${source.version}#${dagId}#${id}`);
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
  readonly hints: Collection<readonly stored.SourceRef[]>;
  readonly notes: Collection<stored.BackfillNote>;
  /** Only format 1 writes these. */
  readonly blocks: Collection<number>;
}

export function ofStage(backfillId: string, dagId: string): StageRecords {
  const prefix = `backfill#${backfillId}#${dagId}#`;
  return {
    ranges: { pk: `backfill#${backfillId}#ranges`, sk: dagId },
    todo: new Collection(`${prefix}todo`),
    expected: new Collection(`${prefix}expected`),
    hints: new Collection(`${prefix}hints`),
    notes: new Collection(`${prefix}notes`),
    blocks: new Collection(`${prefix}blocks`),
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
export function lineOf<Change>(owner: string, version: string): Collection<readonly Change[]> {
  return new Collection(`line#${owner}#${version}`);
}

export const DEPLOYED_VERSION: Ref<stored.DeployedVersion> = { pk: 'shared#state', sk: 'version' };
export const DEPLOYMENT: Ref<stored.Deployment> = { pk: 'shared#state', sk: 'deployment' };
/** When the last sweep to check the schedules began. */
export const HEARTBEAT: Ref<number> = { pk: 'shared#state', sk: 'heartbeat' };
/** The ids of DAGs that the sweeper must look at: see `watch.ts`. */
export const WATCHED: Collection<string> = new Collection('shared#watched');
export const ALERTS: Collection<Alert & { readonly partitionId: string }> = new Collection('shared#alerts');
export const REJECTIONS: Collection<stored.RejectionRecord> = new Collection('shared#rejections');
/** The id of the rejection that an occasion led to. Format 1 stored only `true`. */
export const REJECTION_RECEIPTS: Collection<string | true> = new Collection('shared#rejection-receipts');
export const BACKFILLS: Collection<stored.BackfillRecord> = new Collection('shared#backfills');
/** By what each waits for: see `waiters.ts`. */
export const WAITERS: Collection<stored.Waiter> = new Collection('shared#waiters');
export const OPEN_BACKFILLS: Collection<true> = new Collection('shared#open-backfills');

export function alertOf(dagId: string, partitionId: string): Ref<Alert & { readonly partitionId: string }> {
  return ALERTS.at(`${dagId}#${partitionId}`);
}

export function inputOf(dagId: string, partitionId: string, asset: string, sourceId: string): Ref<stored.InputRecord> {
  return ofDag(dagId).inputs(partitionId).at(`${asset}#${sourceId}`);
}
