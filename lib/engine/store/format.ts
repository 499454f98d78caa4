// Format 2 only adds to format 1: new fields, which its functions carry along or drop, and new collections, which they
// never read. So the two can work side by side during an update, and a rollback loses nothing. An item says which
// format wrote it, because the added fields of an item that format 1 has since rewritten cannot be trusted.
import { PartiflowError } from '../../common/errors.js';
import type { Full } from '../../common/full.js';
import { HOUR } from '../../common/time.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { InputCount, Readiness } from '../model/input-counts.js';
import type { Partition } from '../model/partition.js';
import type { PartitionState } from '../model/views.js';
import { fullRun, fullTask } from './full-records.js';
import type { AssetPartitionRecord, InputRecord, RunRecord, Slots, TaskRecord } from './records.js';

const FORMAT = 2;
/** The oldest format whose functions can read what is written today. */
const READABLE_FROM = 1;

/** How a record differs from its stored form. */
export interface Codec<Value> {
  read(stored: never, isFormat1: boolean, now: number): Value;
  write?(value: Value): unknown;
}

export function encode<Value>(value: Value, codec: Codec<Value> | undefined): string {
  return `{"format":${READABLE_FROM},"writer":${FORMAT},"value":${JSON.stringify(codec?.write ? codec.write(value) : value)}}`;
}

export function decode<Value>(data: string, codec: Codec<Value> | undefined, now: number): Value {
  const { format, writer = format, value } = JSON.parse(data) as { format: number; writer?: number; value: never };
  if (format <= FORMAT) return codec ? codec.read(value, writer === 1, now) : value;
  throw new PartiflowError(
    'conflict',
    `The stored state has format ${format}, and this version of Partiflow reads format ${FORMAT}. Upgrade Partiflow.`,
  );
}

type SameName = 'revision' | 'ranRevision' | 'built' | 'active' | 'next' | 'outcome' | 'marked' | 'runs';

/** The fields that format 2 added, with their usual values. */
const ADDED = {
  hasNewerInputs: false,
  hasLostInputs: false,
  hasNewerPast: false,
  taint: null,
  withdrawal: null,
  mappingFailure: null,
  basis: null,
  request: null,
  hold: null,
  patience: null,
  claimedBy: null,
  awaitedAs: null,
  letsContinue: false,
} as const;
type Added = keyof typeof ADDED;

/** Format 1's names. What format 2 added is left out where it has its usual value. */
interface StoredPartition extends PartitionName, Pick<Partition, SameName>, Partial<Pick<Partition, Added>> {
  readonly fingerprint: string | null;
  readonly tallies: readonly InputCount[];
  readonly readiness: Readiness | undefined;
  readonly completed: boolean;
  readonly overdue: boolean;
  readonly alerted: boolean;
  readonly wanted: boolean;
  readonly lacksInputRecords?: true;
  readonly state?: PartitionState | null;
}

export const PARTITION_CODEC: Codec<Partition> = {
  read(given: StoredPartition, isFormat1: boolean): Partition {
    const stored = isFormat1 ? upgradePartition(given) : given;
    return {
      id: stored.id,
      key: stored.key,
      start: stored.start,
      end: stored.end,
      segment: stored.segment,
      stamp: stored.fingerprint,
      counts: stored.tallies,
      hasInputRecords: !stored.lacksInputRecords,
      revision: stored.revision,
      ranRevision: stored.ranRevision,
      hasNewerInputs: stored.hasNewerInputs ?? false,
      hasLostInputs: stored.hasLostInputs ?? false,
      hasNewerPast: stored.hasNewerPast ?? false,
      taint: stored.taint ?? null,
      withdrawal: stored.withdrawal ?? null,
      mappingFailure: stored.mappingFailure ?? null,
      basis: stored.basis ?? null,
      built: stored.built,
      hadAllInputs: stored.completed,
      isPastDeadline: stored.overdue,
      hasAlert: stored.alerted,
      request: stored.request ?? null,
      hold: stored.hold ?? null,
      patience: stored.patience ?? null,
      claimedBy: stored.claimedBy ?? null,
      awaitedAs: stored.awaitedAs ?? null,
      active: stored.active,
      next: stored.next,
      outcome: stored.outcome,
      marked: stored.marked,
      letsContinue: stored.letsContinue ?? false,
      runs: stored.runs,
      savedState: stored.state ?? null,
      savedReadiness: stored.readiness,
    };
  },
  write: (partition): StoredPartition => ({
    id: partition.id,
    key: partition.key,
    start: partition.start,
    end: partition.end,
    segment: partition.segment,
    fingerprint: partition.stamp,
    tallies: partition.counts,
    readiness: partition.savedReadiness,
    lacksInputRecords: !partition.hasInputRecords || undefined,
    revision: partition.revision,
    ranRevision: partition.ranRevision,
    hasNewerInputs: partition.hasNewerInputs || undefined,
    hasLostInputs: partition.hasLostInputs || undefined,
    hasNewerPast: partition.hasNewerPast || undefined,
    taint: partition.taint ?? undefined,
    withdrawal: partition.withdrawal ?? undefined,
    mappingFailure: partition.mappingFailure ?? undefined,
    basis: partition.basis ?? undefined,
    built: partition.built,
    completed: partition.hadAllInputs,
    overdue: partition.isPastDeadline,
    alerted: partition.hasAlert,
    wanted: partition.request?.cause === 'asset',
    request: partition.request ?? undefined,
    hold: partition.hold ?? undefined,
    patience: partition.patience ?? undefined,
    claimedBy: partition.claimedBy ?? undefined,
    awaitedAs: partition.awaitedAs ?? undefined,
    active: partition.active,
    next: partition.next,
    outcome: partition.outcome,
    marked: partition.marked,
    letsContinue: partition.letsContinue || undefined,
    runs: partition.runs,
    state: partition.savedState,
  }),
};

function upgradePartition(stored: StoredPartition): StoredPartition {
  const { active, outcome, revision } = stored;
  const hasNewerInputs = revision > stored.ranRevision;
  const isWaiting = revision > 0 && stored.readiness === 'waiting' && !stored.completed && !stored.overdue;
  const isStale = (outcome === 'built' || outcome === 'partial') && hasNewerInputs;
  const atRest = isStale ? 'stale' : (outcome ?? (isWaiting ? 'waiting' : 'missing'));
  return {
    ...stored,
    ...ADDED,
    fingerprint: null,
    hasNewerInputs,
    request: stored.wanted ? { cause: 'asset', event: null } : null,
    state: active ? (active.started ? 'running' : 'queued') : atRest,
  };
}

/** Format 1's name for `delivered`. */
type StoredInput = Omit<InputRecord, 'delivered'> & { readonly announced: number };

export const INPUT_CODEC: Codec<InputRecord> = {
  read({ asset, announced, history, id, key, start, end, segment }: StoredInput): Full<InputRecord> {
    return { asset, delivered: announced, history, id, key, start, end, segment };
  },
  write({ asset, delivered, history, id, key, start, end, segment }): Full<StoredInput> {
    return { asset, announced: delivered, history, id, key, start, end, segment };
  },
};

export const RUN_CODEC: Codec<RunRecord> = { read: fullRun };
export const TASK_CODEC: Codec<TaskRecord> = { read: fullTask };

/** Format 1 keeps no index of runs, and may go on starting them for as long as an update lasts. */
export const SLOTS_CODEC: Codec<Slots> = {
  read: (slots: Slots, isFormat1, now) => (isFormat1 ? { ...slots, indexedSince: now + HOUR } : slots),
};

export const ASSET_PARTITION_CODEC: Codec<AssetPartitionRecord> = {
  read: (record: AssetPartitionRecord, isFormat1) => (isFormat1 ? { ...record, hasUnindexedEvents: true } : record),
};
