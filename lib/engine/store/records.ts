// Everything that is stored, apart from a DAG's partitions, whose shape is the model's. These shapes and the keys in
// layout.ts are a released format: see format.ts before changing one. Times are epoch milliseconds.

import type { Json, JsonObject } from '../../common/json.js';
import type { TaskPlan } from '../../define/task-plan.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { BareNotice } from '../model/bus-events.js';
import type { LeftOut } from '../model/left-out.js';
import type { AdoptOptions } from '../model/operations.js';
import type { Awaitable, BackfillTag, Reprocess, Request } from '../model/partition.js';
import type { Adoption } from '../model/people.js';
import type { RunMoment } from '../model/run-events.js';
import type { AssetShared } from '../model/shared-assets.js';
import type { BuildRef, Changes, ReadInput, Version } from '../model/version.js';
import type {
  Alert,
  AttemptDetail,
  Attribution,
  CausingEvent,
  CheckResult,
  KeyRange,
  LeftOutDag,
  Link,
  LogLine,
  OrphanedJob,
  RunCause,
  RunState,
  TaskState,
  UnbuildableInputs,
  Withdrawal,
} from '../model/views.js';
import type { ItemList, ItemPlace, JobProgress, TaskCheck, Ticket } from './task-records.js';

/** The version of the definitions that was last at work. */
export interface DeployedVersion {
  readonly version: string;
  /** Rises with each change of version, rollbacks included. */
  readonly generation: number;
  readonly deployedAt: number;
  /** DAGs that are gone, and whose alerts and due work have yet to follow. `null` once that is done. */
  readonly removed: readonly string[] | null;
  /** The generation in which each shard of the deployed DAGs last changed. */
  readonly shards: readonly number[];
}

/** All the ids that each renamed DAG and asset has had, the stored one first. */
export type Renames = Readonly<Record<'dags' | 'assets', readonly (readonly string[])[]>>;

export type VersionCopy = Pick<DeployedVersion, 'version' | 'shards'>;

export interface DeployedDag {
  /** The stored one. */
  readonly id: string;
  /** Of its definition, its `codeVersion` and the code of its function mappers. */
  readonly digest: string;
  /** The generation since which every event has been mapped under that digest. */
  readonly since: number;
  /** When that began, unless it was the first deployment. */
  readonly changedAt?: number;
}

export interface Slots {
  readonly paused: boolean;
  readonly pausedBy?: Attribution;
  readonly running: readonly { readonly runId: string; readonly launch: number; readonly startedAt: number }[];
}

export interface Watermarks {
  readonly deployedAt: number;
  /** Ticks up to here have been dealt with. */
  readonly ticks: number | null;
  /** So have the deadlines of windows that end by here. */
  readonly deadlines: number | null;
  /** The cron and zone last seen, and whether there has ever been another. */
  readonly calendar: string | null;
  readonly calendarChanged: boolean;
}

/** Inclusive: partition starts or, where keys are not times, ids. `null` for an open end. */
export interface PartitionRange {
  readonly from: number | string | null;
  readonly to: number | string | null;
}

/** A cache: outside these ranges, each partition's record and the index of troubles were found to tell the truth. */
export interface UncheckedRanges {
  readonly key: string;
  readonly ranges: readonly PartitionRange[];
}

export interface RunRecord extends Awaitable {
  readonly dagId: string;
  readonly runId: string;
  /** Oldest first. A run without a key has the one whose id is empty. */
  readonly partitions: readonly [RunPartition, ...RunPartition[]];
  /** Its execution waits until it has all its partitions. */
  readonly isGathering?: boolean;
  /** While the run ends: how many of its partitions have had their outcome. */
  readonly endedCount?: number;
  readonly ds: string | null;
  readonly cause: RunCause;
  readonly event?: CausingEvent;
  readonly backfill: BackfillTag | null;
  /** It has the backfill's options, but the backfill does not drive it, as after a rerun. */
  readonly isDetached?: boolean;
  readonly leavesOut?: LeftOut;
  /** It has no key, and its DAG is judged as one partition. */
  readonly isOnePartition?: boolean;
  readonly requestedBy?: Attribution;
  readonly approvedBy?: Attribution;
  readonly cancelledBy?: Attribution;
  /** By task: the launch in which a rerun from that task began. */
  readonly redone?: Readonly<Record<string, number>>;
  readonly params: JsonObject;
  readonly state: RunState;
  readonly runAt: number;
  readonly startedAt: number | null;
  /** An id from when it started, or a rerun began to write an outlet again. */
  readonly since?: string;
  readonly endedAt: number | null;
  readonly launch: number;
  /** The DAG's tasks when this launch started. */
  readonly plan?: TaskPlan;
  /** Tasks whose record from an earlier launch stands. */
  readonly kept: readonly string[];
  readonly restarts?: Restarts;
  /** It went on with a job that another `codeVersion` had started. */
  readonly hasMixedCode?: boolean;
  /** Those that its end committed, for the outlets that it skipped. */
  readonly outboxes?: TaskRecord['outboxes'];
  /** Once set, no attempt can begin. One in progress can still commit only if it is `restarting`. */
  readonly stopping: 'cancelled' | 'ended' | 'timed-out' | 'restarting' | null;
  /** This launch only sees to jobs that are under way. The value is why the launch before it was left. */
  readonly draining?: NonNullable<RunRecord['stopping']>;
  /** The teardowns that a draining launch runs. */
  readonly teardowns?: readonly string[];
  /** Pools of its earlier plans, whose slots its jobs may still hold. */
  readonly formerPools?: readonly string[];
  /** It was taken back before any task began, and leaves its partition as it was. */
  readonly isTakenBack?: boolean;
  readonly error: string | null;
}

export interface RunPartition extends PartitionName {
  /** Set as the run starts. */
  readonly buildId?: string;
  readonly partial?: boolean;
}

/** A run's start or end, with what leads to the versions that it read and published. */
export interface RunReport extends RunMoment, Pick<RunRecord, 'partitions'> {
  readonly outboxes: readonly OutboxRef[];
}

export interface Restarts {
  readonly count: number;
  /** How many of them only stopped its jobs. */
  readonly drains?: number;
  /** A digest of its tasks at the last one, and how many in a row have found them unchanged. */
  readonly progress: string;
  readonly fruitless: number;
}

export interface AttemptRecord {
  readonly attempt: number;
  readonly state: AttemptDetail['state'];
  readonly startedAt: number;
  readonly endedAt: number | null;
  readonly error: AttemptDetail['error'];
  readonly logs: readonly LogLine[];
  /** How many earlier lines did not fit. */
  readonly cutLines?: number;
  readonly links?: readonly Link[];
  /** What its idempotency key is made from, if that is an earlier attempt's. */
  readonly keySeed?: string;
  readonly orphan?: OrphanedJob;
}

export interface TaskRecord {
  readonly taskId: string;
  readonly launch: number;
  readonly state: TaskState;
  /** Since it was last rerun. */
  readonly failures: number;
  /** Earlier attempts are records of their own. */
  readonly latest: AttemptRecord | null;
  /** The call in progress. Only this token can commit, and only until the deadline. */
  readonly holder: {
    readonly token: string;
    readonly deadline: number;
    readonly launch?: number;
    /** For a remote runner: `null` until it has begun the call. See `beginCall`. */
    readonly starter?: string | null;
  } | null;
  readonly notBefore: number;
  /** What a polling task's `start` returned. */
  readonly job: Json;
  /** It skipped with `downstream: 'continue'`. */
  readonly letsContinue?: boolean;
  readonly polling?: JobProgress;
  /** Set while the next attempt is the repeat of one that crashed. */
  readonly keySeed?: string;
  /** Counted only for a poll that may outlast an execution. */
  readonly calls?: { readonly launch: number; readonly count: number };
  readonly ticket?: Ticket;
  /** Set in a mapped task's own record, whose attempt lasts from its first item to its last. */
  readonly list?: ItemList;
  /** Set in the record of one item. */
  readonly item?: ItemPlace;
  /** The outboxes that its success committed. */
  readonly outboxes?: readonly OutboxRef[];
}

export interface OutboxRef {
  readonly asset: string;
  readonly id: string;
  /** The task named the keys, which are otherwise the run's own. */
  readonly isNamed?: boolean;
}

/** One page of what a build read. The first has the other fields, and only its withdrawal ever changes. */
export interface BuildRecord {
  readonly inputs: readonly ReadInput[];
  readonly morePages?: number;
  readonly changes?: Changes;
  readonly withdrawal?: Withdrawal;
}

/** When an asset that has a `maxAge` was last published, be it with the same data. */
export interface Freshness {
  readonly at: number;
  /** No publication is known, so `at` is when the asset was first seen with its `maxAge`. */
  readonly isUnpublished?: boolean;
  readonly isAnnounced?: boolean;
}

export interface VersionRef extends SourceRef {
  readonly version: number;
}

export type Dependent = VersionRef | BuildRef;

/** Makes a repeated event harmless, and says what the event did. */
export interface Receipt {
  readonly partitionId: string | null;
  readonly version: number;
  readonly outboxId?: string;
  /** The event made no new version, and withdrew none. */
  readonly isUnchanged?: boolean;
  /** The version is withdrawn, or the one before it was. */
  readonly withdrawal?: 'own' | 'ended';
}

export interface EventRecord extends Pick<Version, 'version' | 'partial' | 'skipped'> {
  readonly id: string;
  readonly partitionId: string | null;
  readonly partitionKey: string | null;
  readonly at: number;
  readonly dagId: string | null;
  readonly runId: string | null;
  readonly metadata: JsonObject;
  readonly dataVersion?: string;
  readonly withdrawn?: Withdrawal;
}

export interface Outbox {
  readonly kind: 'outbox';
  readonly asset: string;
  readonly dagId: string | null;
  readonly runId: string | null;
  readonly backfill: BackfillTag | null;
  readonly leavesOut?: LeftOut;
  readonly partial: boolean;
  readonly skipped: boolean;
  readonly metadata: JsonObject;
  readonly dataVersion?: string;
  /** Set if it withdraws: for the fault of each partition itself, or for one upstream. */
  readonly cause?: Pick<Withdrawal, 'reason' | 'by'> | Withdrawal;
  readonly isForgotten?: boolean;
  /** A person accepts data that was built for another window. It keeps its version, and starts no run. */
  readonly isAdoption?: boolean;
  /** The DAG's partition, if its run named the keys. A withdrawal then takes in all the keys that its runs named. */
  readonly namedBy?: string;
  readonly entries: readonly OutboxEntry[];
  /** The version of the definitions that wrote it. */
  readonly version?: string;
  readonly cursor?: OutboxCursor;
}

export interface OutboxEntry {
  readonly eventId: string;
  /** With the window that the key had when it was published. A withdrawal of named keys leaves that out. */
  readonly partition: (Pick<PartitionName, 'id' | 'key'> & Partial<PartitionName>) | null;
  readonly stoodOn?: Omit<BuildRef, 'dagId'>;
  /** The version to withdraw, if not simply the current one. */
  readonly withdraws?: number;
  /** Takes the place of what the outbox says of all its entries. */
  readonly own?: Partial<Pick<Outbox, 'metadata' | 'dataVersion' | 'partial'>>;
}

/** How far delivery has got, under one version of the definitions. */
export interface OutboxCursor {
  readonly version: string;
  readonly entry: number;
  /** The last of that entry's partitions to have been looked at. */
  readonly after?: string;
  /** Something was passed over, so the outbox has to be gone through again. */
  readonly isIncomplete: boolean;
}

export type Work =
  | Outbox
  /** Something that others wait for has moved. With an empty topic, every waiter is looked at. */
  | { readonly kind: 'wake'; readonly topic: string; readonly after?: string }
  | ({ readonly kind: 'look'; readonly dagId: string; readonly id: string } & Prompt)
  /** Withdraws what stands on a version or a build that has been withdrawn. */
  | {
      readonly kind: 'withdraw';
      readonly bad: (VersionRef & { readonly stoodOn?: BuildRef }) | BuildRef;
      readonly cause: Withdrawal;
      readonly after?: string;
    }
  /** A rerun of several partitions has its slot, and takes them back. */
  | { readonly kind: 'rejoin'; readonly dagId: string; readonly runId: string }
  | { readonly kind: 'announce'; readonly report: RunReport; readonly backfillId?: string }
  | { readonly kind: 'send'; readonly message: Message }
  /** An outside event for an asset that only another version of the definitions may know. */
  | { readonly kind: 'outside-event'; readonly payload: Json; readonly deliveryId: string }
  | RecordedChecks
  | { readonly kind: 'adopt'; readonly adoptionId: string }
  /** Maps the stored inputs of DAGs that a deploy has changed. `edge` counts the first DAG's mappers without an inverse. */
  | { readonly kind: 'map'; readonly dagIds: readonly string[]; readonly edge: number; readonly after?: string }
  /** Indexes what was stored in an older format. */
  | { readonly kind: 'migrate'; readonly steps: readonly string[]; readonly after?: string };

/** What an attempt has checked. A task's role cannot reach its outlets' records, so the engine stores this there. */
export interface RecordedChecks {
  readonly kind: 'checks';
  readonly runId: string;
  /** See `launchOf`. */
  readonly launch: number;
  /** Of the item. */
  readonly index?: number;
  readonly checks: readonly TaskCheck[];
}

/** The latest result of each check of one partition of an asset. */
export interface ChecksRecord {
  readonly key: string;
  readonly checks: readonly (Omit<CheckResult, 'at'> & { readonly workId: string; readonly index?: number })[];
}

/** `Slots Granted` is for the execution that waits under that token, and the others are for the bus. */
export type Message = BareNotice | AssetShared | { readonly type: 'Slots Granted'; readonly token: string };

/** Why a partition is looked at. None of it is needed for the look to find the truth. */
export interface Prompt {
  readonly request?: Request;
  /** The input that has moved, and the members of the partition's window that it fills. */
  readonly source?: SourceRef & { readonly memberIds: readonly string[] };
  /** The backfill whose run made the change. It visits the partition itself, in place of the request. */
  readonly backfill?: BackfillTag | null;
  readonly leavesOut?: LeftOut;
  /** The partition before it has led to this look. */
  readonly isPassedOn?: boolean;
  /** An event from elsewhere that has replaced a withdrawn outlet of the partition. */
  readonly renewedBy?: string;
  /** The partition's entry among the waiters, which this look uses up. */
  readonly waiter?: string;
}

export type Waiter =
  | ({ readonly dagId: string; readonly id: string } & Pick<Prompt, 'request' | 'backfill'>)
  | { readonly backfillId: string }
  /** Due work that belongs to no DAG. */
  | { readonly workId: string };

/** What must follow a commit. It is written in that commit, and deleted once done. */
export interface DueWork<Kind extends Work = Work> extends Awaitable {
  readonly id: string;
  readonly createdAt: number;
  readonly failures: number;
  readonly notBefore: number;
  readonly work: Kind;
}

export interface StoredAlert extends Alert {
  readonly partitionId: string;
}

export interface RejectionRecord {
  readonly id: string;
  readonly at: number;
  readonly asset: string | null;
  readonly partitionKey: string | null;
  readonly partitionId: string | null;
  readonly dagId: string | null;
  readonly reason: string;
  readonly expected: boolean;
  readonly payload: Json;
}

export interface BackfillStage {
  readonly dagId: string;
  /** Of the DAG, when the backfill was planned. */
  readonly fingerprint?: string;
  readonly planned: number;
  /** Under `partitionsPerRun`: how many runs the plan expects, and how many have ended. */
  readonly runs?: { readonly planned: number; readonly ended: number };
  readonly success: number;
  readonly failed: number;
  readonly blocked: number;
  readonly unchanged?: number;
  readonly waiting: number;
}

export interface BackfillRecord extends Awaitable {
  readonly id: string;
  readonly dagId: string | null;
  readonly from: string | null;
  readonly to: string | null;
  readonly reprocess: 'missing' | 'failed' | 'all' | 'stale';
  readonly downstream: boolean;
  readonly reverse: boolean;
  readonly maxActiveRuns: number;
  readonly state: 'running' | 'success' | 'failed' | 'cancelled';
  readonly createdAt: number;
  readonly endedAt: number | null;
  /** Rises with each resume. */
  readonly pass: number;
  readonly stage: number;
  readonly stages: readonly BackfillStage[];
  readonly active: readonly ActiveRun[];
  /** For the runs of the DAG that it names. */
  readonly params?: JsonObject;
  readonly tag?: string;
  readonly upstream?: boolean;
  readonly except?: readonly string[];
  readonly leftOut?: readonly LeftOutDag[];
  readonly unbuildable?: readonly UnbuildableInputs[];
  readonly requestedBy?: Attribution;
  /** Set if its cancel takes in the runs that have started. */
  readonly cancelledNowBy?: Attribution;
}

export interface AdoptionRecord
  extends Pick<AdoptOptions, 'from' | 'to' | 'segments' | 'stale'>,
    Pick<Adoption, 'stages' | 'leftAlone'> {
  readonly id: string;
  readonly by: Attribution;
  readonly createdAt: number;
  readonly endedAt: number | null;
  /** Its cursor: a stage, and the last partition of that stage that is done. */
  readonly stage: number;
  readonly after?: string;
  /** Set until it has withdrawn the runs that were waiting. The cursor goes backwards meanwhile. */
  readonly isWithdrawing?: boolean;
}

export interface ActiveRun {
  readonly dagId: string;
  readonly runId: string;
  /** How many of its partitions have yet to be counted; 1 if left out. */
  readonly count?: number;
  readonly isGathering?: boolean;
}

export interface SourceRef {
  readonly asset: string;
  readonly id: string;
}

export interface TodoEntry {
  readonly id: string;
  /** It was not asked for, but follows one that was, in the same DAG. */
  readonly isLater?: boolean;
  /** Set if it was asked for, unless in the first stage and under the backfill's own `reprocess`. */
  readonly reprocess?: Reprocess;
  /** Set if the entry is no partition, but an input on which the DAG's mapper failed. */
  readonly unmapped?: SourceRef;
}

/** A planned partition that was not built. */
export interface BackfillNote {
  readonly key: string;
  readonly state: 'failed' | 'blocked' | 'waiting' | 'unchanged';
  readonly pass: number;
  readonly reason?: string;
  /** What to visit on a resume, if its id is not enough. */
  readonly entry?: TodoEntry;
}

export type PlannedRanges = readonly KeyRange[];
