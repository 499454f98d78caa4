// What is stored of one partition of a DAG. Times are epoch milliseconds.

import type { JsonObject } from '../../common/json.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { Hold, WaitRounds } from './holds.js';
import type { InputCount } from './input-counts.js';
import type { LeftOut } from './left-out.js';
import type { Attribution, CausingEvent, PartitionState, Withdrawal } from './views.js';

export interface BackfillTag {
  readonly id: string;
  readonly downstream: boolean;
}

/** `changed` takes a partition that is behind its inputs, or behind the one before it. `lacking` takes any that is not built. */
export type Reprocess = 'missing' | 'failed' | 'all' | 'stale' | 'changed' | 'lacking';

/** Who asks for a run. A request never starts one by itself: `decide` weighs it. */
export type Request = Asking & {
  readonly leavesOut?: LeftOut;
  /** A run that left DAGs out has built the partition meanwhile. Those DAGs are still owed this request's run. */
  readonly isOwed?: boolean;
};

type Asking =
  /** With `isUnchanged`, the event made no new version. */
  | { readonly cause: 'asset'; readonly event: CausingEvent | null; readonly isUnchanged?: boolean }
  | { readonly cause: 'schedule'; readonly runAt: number }
  /** `needed`: a DAG that lists its outlet in `after` is about to run. */
  | { readonly cause: 'deadline' | 'previous' | 'needed' }
  | { readonly cause: 'manual'; readonly runId: string; readonly params: JsonObject; readonly by?: Attribution }
  | BackfillRequest;

export interface BackfillRequest {
  readonly cause: 'backfill';
  readonly backfill: BackfillTag;
  readonly reprocess: Reprocess;
  readonly leavesOut?: LeftOut;
  readonly by?: Attribution;
  readonly params?: JsonObject;
  /** The partition failed in an earlier pass of this backfill. */
  readonly isRetry?: boolean;
  /** The backfill could not run the partition and has moved on, so mending the cause starts the run. */
  readonly isDetached?: boolean;
}

/** One reading of a partition's inputs, by a run as it starts or by a mark. The inputs are a record of their own. */
export interface Build {
  readonly id: string;
  /** `null` for a mark. */
  readonly runId: string | null;
  /** An id from when it began, or a rerun began to write an outlet again. */
  readonly since: string;
  readonly codeVersion?: string;
  readonly lacksInputs?: boolean;
  /** A mark has declared the partition complete, as long as it expects the inputs that this is a digest of. */
  readonly waiver?: string;
  /** Under `dependsOnPast`: the generation of the partition before it. */
  readonly previous?: string;
  /** It began on data that was withdrawn already. */
  readonly withdrawal?: Withdrawal;
  /** The definitions in force, if it began while an input lagged behind, and that input has not caught up since. */
  readonly mixedUnder?: string;
  /** An id from when it first went ahead on an unfinished reload. It has not read what is published after that. */
  readonly metReloadAt?: string;
  /** Once its run has ended: the outbox that publishes each outlet. */
  readonly outboxes?: Readonly<Record<string, string>>;
  /** Its run skipped, and told its consumers to go on without it. */
  readonly letsContinue?: boolean;
  /** Who made the mark. */
  readonly by?: Attribution;
  /** The adoption that made it. */
  readonly adoptionId?: string;
  /** The digest of the inputs that a person approved for it. */
  readonly approved?: string;
}

/** Where a person's say on a partition stands. The run that it starts uses it up. */
export interface Approval {
  readonly state: 'asked' | 'approved' | 'declined';
  /** A digest of the input versions that it is for. */
  readonly inputs: string;
  readonly by?: Attribution;
}

/** Its name is the one that its last build had, so a deploy can give the same id another window. */
export interface Partition extends PartitionName, Awaitable {
  readonly outcome: 'built' | 'partial' | 'skipped' | 'failed' | null;
  readonly last: Build | null;
  /** The last build that succeeded. */
  readonly built: Pick<Build, 'id' | 'runId'> | null;
  /** By outlet: an id from when a run last ended without finishing it. */
  readonly brokeOff?: Readonly<Record<string, string>>;
  /** Under `dependsOnPast`: changes whenever the later partitions have to be built again. */
  readonly generation?: string;
  /** Requests that wait for something other than an input. */
  readonly requests: readonly Request[];
  /** The backfill whose runs have changed what it stands on, and which is going to visit it. */
  readonly claimedBy?: string;
  /** Its entries among the waiters: their topics, and the hold that its requests are to be woken from. */
  readonly wait?: { readonly topics: readonly string[]; readonly hold?: Hold };
  readonly waitRounds?: WaitRounds;
  /** An id from when it began to wait for what its DAG lists in `after`. */
  readonly heldSince?: string;
  readonly approval?: Approval;
  /** Its deadline passed with the action `run`, so it goes ahead with what there is. */
  readonly isPastDeadline?: boolean;
  readonly hasAlert?: boolean;
  /** `isRerun` is set for a run that keeps the inputs which its finished tasks read. */
  readonly active: {
    readonly runId: string;
    readonly started: boolean;
    readonly isRerun?: boolean;
    /** What the run's start replaced, if it may be taken back while it waits for a pool. */
    readonly replaced?: PartitionName & Pick<Partition, 'last' | 'requests'>;
  } | null;
  /** Runs that wait for the active one to close. */
  readonly next: readonly string[];
  /** Newest first. */
  readonly runs: readonly string[];
  readonly cache?: PartitionCache;
}

/** What the last look found. It may put off a look, or spare a listing one. It never starts a run. */
export interface PartitionCache {
  /** The definitions under which it holds; `null` if a mapper failed, which may work again at any time. */
  readonly stamp: string | null;
  readonly state: PartitionState;
  /** Kept until the first run. */
  readonly counts?: readonly InputCount[];
  /** Differs whenever a partition that waits for this one might go on. */
  readonly progress?: string;
}

export interface Awaitable {
  /** Whoever changes the record wakes its waiters. */
  readonly isAwaited?: boolean;
}

export function blankPartition(name: PartitionName): Partition {
  return { outcome: null, last: null, built: null, requests: [], active: null, next: [], runs: [], ...nameIn(name) };
}

export function nameIn({ id, key, start, end, segment }: PartitionName): PartitionName {
  return { id, key, start, end, segment };
}

export function haveSameWindow(a: PartitionName, b: PartitionName): boolean {
  return a.start === b.start && a.end === b.end;
}

/** Whether it is running, or about to. */
export function isBusy({ active, requests }: Partition): boolean {
  return active !== null || requests.length > 0;
}

export function hasRun({ outcome, active }: Partition): boolean {
  return outcome !== null || active?.started === true;
}

export function isMarked({ outcome, last }: Partition): boolean {
  return outcome !== 'failed' && last?.runId === null;
}

/** Such a partition has no data, so under `dependsOnPast` a change passes through it. */
export function isMarkedSkipped(partition: Partition): boolean {
  return partition.outcome === 'skipped' && isMarked(partition) && !isBusy(partition);
}

/** A partition keeps one request of each kind. */
export function isSameKind(a: Request, b: Request): boolean {
  if (a.cause === 'backfill' && b.cause === 'backfill') return a.backfill.id === b.backfill.id;
  if (!a.leavesOut !== !b.leavesOut && a.cause !== 'manual') return false;
  if (a.cause === 'asset' && b.cause === 'asset') return !a.isUnchanged === !b.isUnchanged && !a.event === !b.event;
  return a.cause === b.cause;
}

export const TROUBLES = ['failed', 'stale', 'waiting', 'partial', 'missing'] as const;
export type Trouble = (typeof TROUBLES)[number];

export function isTrouble(state: PartitionState | null | undefined): state is Trouble {
  return TROUBLES.includes(state as Trouble);
}

/** A backfill's visit takes the place of its claim, and of a request that it left, which was wanted then and still is. */
export function visitedBy(partition: Partition, request: BackfillRequest): [BackfillRequest, Partition] {
  const requests = partition.requests.filter((each) => !isSameKind(each, request));
  const isClaimed = partition.claimedBy === request.backfill.id;
  const claimedBy = isClaimed ? undefined : partition.claimedBy;
  // The partition may have been built since the plan, and the backfill's own runs have put that build behind.
  const rule = isClaimed && ['missing', 'failed'].includes(request.reprocess) ? 'lacking' : request.reprocess;
  const reprocess = requests.length < partition.requests.length ? 'all' : rule;
  return [
    { ...request, reprocess },
    { ...partition, requests, claimedBy },
  ];
}
