// Everything that is stored, apart from a DAG's partitions, whose shape is the model's. These shapes and the keys in
// layout.ts are a released format: see format.ts before changing one. Times are epoch milliseconds.
import type { Json, JsonObject } from '../../common/json.js';
import type { TaskPlan } from '../../define/task-plan.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { BareNotice } from '../model/bus-events.js';
import type { BackfillTag } from '../model/partition.js';
import type { AssetShared } from '../model/shared-assets.js';
import type {
  AttemptDetail,
  CausingEvent,
  KeyRange,
  Link,
  LogLine,
  OrphanedJob,
  RunCause,
  RunState,
  TaskState,
  Withdrawal,
} from '../model/views.js';
import type { ItemList, ItemPlace, JobProgress, TaskAddress, Ticket } from './task-records.js';
import type { Version } from './versions.js';

/** The version of the definitions that was last at work. It is small, because every event reads it. */
export interface DeployedVersion {
  readonly version: string;
  /** Rises with each change of version, rollbacks included. */
  readonly generation: number;
  readonly deployedAt: number;
  /** DAGs that are gone, and whose alerts and due work have yet to follow. `null` once that is done. */
  readonly removed: readonly string[] | null;
  /** It took over from format 1, which a rollback may have brought back for a while without a trace here. */
  readonly isUpgrade?: boolean;
}

export interface Deployment {
  readonly generation: number;
  readonly dags: readonly DeployedDag[];
}

export interface DeployedDag {
  readonly id: string;
  /** Of its definition, its `codeVersion` and the code of its function mappers. */
  readonly digest: string;
  /** The generation since which every event has been mapped under that digest. */
  readonly since: number;
  /** The fingerprint under which builds of format 1 count as they stand. */
  readonly adopted?: string;
}

export interface Slots {
  readonly paused: boolean;
  readonly running: readonly { readonly runId: string; readonly launch: number; readonly startedAt: number }[];
  /** Runs from before this time may be absent from the index of runs by state. */
  readonly indexedSince?: number;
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

/** What a DAG without partitions knows of one of its inputs. */
export interface PendingEvent {
  readonly asset: string;
  /** The rank of the newest version to have reached it, and the version that its last run used. */
  readonly seen: number;
  readonly used: number;
  /** Under `latest`: the partition of that version, and an event that still needs a run. */
  readonly usedId?: string;
  readonly owed?: CausingEvent;
  /** The newest version is withdrawn. */
  readonly isWithdrawn?: boolean;
  /** A run is needed whatever the condition says, since the last one used a withdrawn version or never started. */
  readonly isBehind?: boolean;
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

export interface RunRecord {
  readonly dagId: string;
  readonly runId: string;
  readonly partition: PartitionName | null;
  /** Set if it builds other partitions too. */
  readonly span?: RunSpan;
  /** Its execution waits until it has all its partitions. */
  readonly isGathering?: boolean;
  readonly ds: string | null;
  readonly cause: RunCause;
  readonly event?: CausingEvent;
  readonly backfill: BackfillTag | null;
  /** Other backfills that wait for it instead of starting their own. */
  readonly awaitedBy?: readonly string[];
  /** For a plain consumer: the newest version of each asset that it stands for. */
  readonly used?: Readonly<Record<string, number>>;
  readonly params: JsonObject;
  readonly state: RunState;
  readonly runAt: number;
  readonly startedAt: number | null;
  readonly endedAt: number | null;
  readonly launch: number;
  /** The DAG's tasks when this launch started. Format 1 kept only their ids. */
  readonly taskIds: readonly string[];
  readonly plan?: TaskPlan;
  /** Tasks whose record from an earlier launch stands. */
  readonly kept: readonly string[];
  readonly restarts?: Restarts;
  /** It went on with a job that another `codeVersion` had started. */
  readonly hasMixedCode?: boolean;
  /** The revision of its partition's inputs that it reads; set when it starts. */
  readonly revision: number | null;
  readonly partial: boolean;
  /** It reads a withdrawn version, so it publishes nothing. */
  readonly isTainted?: boolean;
  /** Those that its end committed, for the outlets that it skipped. */
  readonly outboxes?: TaskRecord['outboxes'];
  /** What it replaces was withdrawn. */
  readonly repairs?: Withdrawal;
  /** Once set, no attempt can begin. One in progress can still commit only if it is `restarting`. */
  readonly stopping: 'cancelled' | 'ended' | 'restarting' | null;
  /** This launch only sees to jobs that are under way. The value is why the launch before it was left. */
  readonly draining?: NonNullable<RunRecord['stopping']>;
  /** Pools of its earlier plans, whose slots its jobs may still hold. */
  readonly formerPools?: readonly string[];
  /** It was taken out of the queue, and left its partition as it was. */
  readonly isWithdrawn?: boolean;
  readonly error: string | null;
}

export interface RunSpan {
  readonly first: PartitionName;
  readonly last: PartitionName;
  readonly count: number;
  /** The starts of those that read a withdrawn version. */
  readonly tainted: readonly number[];
  /** While the run ends: the id of the last part to have had its outcome. */
  readonly endedUpTo?: string;
}

export interface RunPart extends Pick<RunRecord, 'revision' | 'partial' | 'repairs'> {
  readonly partition: PartitionName;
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
  readonly holder: { readonly token: string; readonly deadline: number; readonly launch?: number } | null;
  readonly notBefore: number;
  /** What a polling task's `start` returned. */
  readonly job: Json;
  /** It skipped with `downstream: 'continue'`. */
  readonly letsContinue?: boolean;
  readonly polling?: JobProgress;
  /** Set while the next attempt is the repeat of one that crashed. */
  readonly keySeed?: string;
  readonly ticket?: Ticket;
  /** Set in a mapped task's own record, whose attempt lasts from its first item to its last. */
  readonly list?: ItemList;
  /** Set in the record of one item. */
  readonly item?: ItemPlace;
  /** The outboxes that its success committed. */
  readonly outboxes?: readonly { readonly asset: string; readonly id: string }[];
}

export interface InputRecord extends PartitionName {
  readonly asset: string;
  /** The rank of the newest version whose event has reached the partition. A look-up can find one before that. */
  readonly delivered: number;
  /** Oldest first, as far as runs and lineage still need it. Version 0 means "no longer an input". */
  readonly history: readonly (Version & { readonly revision: number })[];
}

/** Version 0 is a withdrawal that came before any version, and stands for none. */
export interface AssetPartitionRecord extends PartitionName, Version {
  readonly dataVersion?: string;
  /** The newest outbox to publish it, which decides `partial` and `skipped`. */
  readonly outboxId: string;
  /** Some of its events are absent from the index of events by partition. */
  readonly hasUnindexedEvents?: boolean;
  readonly origin?: Origin;
}

/** The newest news of a partition from the deployment that shares it. */
export interface Origin {
  readonly version: number;
  readonly isWithdrawn: boolean;
  readonly at: number;
  /** How far the number of that version here is ahead of its number there. */
  readonly shift: number;
}

/** Makes a repeated event harmless. */
export interface Receipt extends Version {
  readonly partitionId: string | null;
  readonly outboxId?: string;
  /** The partition as it was, if this version has another window. */
  readonly replaced?: PartitionName;
  /** The version that it followed, if that is not the one before it. */
  readonly follows?: number;
  /** The event made no new version. */
  readonly isUnchanged?: boolean;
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
  /** A withdrawal is a kind of its own, so that format 1 does not take it for a version. */
  readonly kind: 'outbox' | 'withdrawal';
  readonly asset: string;
  readonly dagId: string | null;
  readonly runId: string | null;
  readonly backfill: BackfillTag | null;
  readonly partial: boolean;
  readonly skipped: boolean;
  readonly metadata: JsonObject;
  readonly dataVersion?: string;
  /** Why a withdrawal is made: for the fault of each partition itself, or for one upstream. */
  readonly cause?: Pick<Withdrawal, 'reason'> | Withdrawal;
  /** The withdrawal of the version that this one replaces, which may not have been delivered yet. */
  readonly repairs?: Withdrawal;
  /** The DAG's partition, if its run named the keys. A withdrawal then takes in all the keys that its runs named. */
  readonly namedBy?: string;
  /** The withdrawal takes in all the partitions of its run. */
  readonly hasParts?: boolean;
  readonly entries: readonly OutboxEntry[];
  /** The version of the definitions that wrote it. */
  readonly version?: string;
  readonly cursor?: OutboxCursor;
}

export interface OutboxEntry {
  readonly eventId: string;
  /** With the window that the key had when it was published. Format 1, and a withdrawal of named keys, leave that out. */
  readonly partition: (Pick<PartitionName, 'id' | 'key'> & Partial<PartitionName>) | null;
  /** Takes the place of what the outbox says of all its entries. */
  readonly own?: Partial<Pick<Outbox, 'metadata' | 'dataVersion' | 'partial' | 'repairs'>>;
}

/** How far delivery has got, under one version of the definitions. */
export interface OutboxCursor {
  readonly version: string;
  readonly entry: number;
  /** How many of that entry's targets each consumer has had. */
  readonly target: number;
  /** The last reader of that entry, through `latest` or `asOf`, to have had it. */
  readonly reader?: string;
  /** Something was passed over, so the outbox has to be gone through again. */
  readonly isIncomplete: boolean;
}

export type Work =
  | Outbox
  /** Something that others wait for has moved. With no `awaited`, every waiter looks again. */
  | { readonly kind: 'wake'; readonly awaited: string; readonly after?: string }
  /** Under `dependsOnPast`, takes a change from this partition to the later ones. */
  | { readonly kind: 'pass-on'; readonly dagId: string; readonly id: string; readonly change: PastChange }
  /** A rerun of several partitions has its slot, and takes them back. */
  | { readonly kind: 'rejoin'; readonly dagId: string; readonly runId: string }
  /** Format 1 fails on a notice of a type that it does not know, and passes over a kind of work that it does not. */
  | { readonly kind: 'notice' | 'newer-notice'; readonly notice: BareNotice }
  | { readonly kind: 'share'; readonly detail: AssetShared['detail'] }
  /** A task cannot send a notice, so it leaves this for the engine. */
  | ({ readonly kind: 'orphan'; readonly orphan: OrphanedJob } & Omit<TaskAddress, 'dagId'>)
  /** An execution has been granted the slots that it waits for. */
  | { readonly kind: 'slots-granted'; readonly token: string }
  /** An outside event for an asset that only another version of the definitions may know. */
  | { readonly kind: 'outside-event'; readonly payload: Json; readonly deliveryId: string };

export type PastChange = { readonly taint: Withdrawal } | { readonly backfill: BackfillTag | null };

/** A partition; a DAG without partitions, which waits for a backfill; or else a backfill. */
export type Waiter =
  | { readonly dagId: string; readonly id: string }
  | { readonly dagId: string; readonly backfillId: string; readonly event: CausingEvent }
  | { readonly backfillId: string };

/** What must follow a commit. It is written in that commit, and deleted once done. */
export interface DueWork<Kind extends Work = Work> {
  readonly id: string;
  readonly createdAt: number;
  readonly failures: number;
  readonly notBefore: number;
  readonly work: Kind;
  readonly isAwaited?: boolean;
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

export interface BackfillRecord {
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
  readonly isAwaited?: boolean;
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
  /** Planning found inputs that a look-up could not, because the mapper has no inverse. Format 1 listed them here. */
  readonly hasHints?: boolean;
  readonly hints?: readonly SourceRef[];
  /** It was not asked for, but follows one that was, in the same DAG. */
  readonly isLater?: boolean;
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
