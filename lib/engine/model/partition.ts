// What is known of one partition of a DAG. Times are epoch milliseconds.
import type { JsonObject } from '../../common/json.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { Hold, Patience } from './holds.js';
import type { InputCount, Readiness } from './input-counts.js';
import type { CausingEvent, PartitionOfAsset, PartitionState, Withdrawal } from './views.js';

export interface BackfillTag {
  readonly id: string;
  readonly downstream: boolean;
}

/** `changed` takes a partition that is behind its inputs, or behind the one before it. */
export type Reprocess = 'missing' | 'failed' | 'all' | 'stale' | 'changed';

/** Who asks for a run. A request never starts one by itself: `decide` weighs it. */
export type Request =
  | { readonly cause: 'asset'; readonly event: CausingEvent | null }
  | { readonly cause: 'schedule'; readonly runAt: number }
  | { readonly cause: 'deadline' | 'previous' }
  | { readonly cause: 'manual'; readonly runId: string; readonly params: JsonObject }
  | {
      readonly cause: 'backfill';
      readonly backfill: BackfillTag;
      readonly reprocess: Reprocess;
      /** It failed in an earlier pass of this backfill. */
      readonly isRetry: boolean;
      readonly params?: JsonObject;
    };

/** What a build stood on, beside its window and its input versions. */
export interface Basis {
  /** The fingerprints of the DAG's edges and references. */
  readonly edges: readonly string[];
  readonly codeVersion?: string;
}

/** Its name is the one that its last run or mark had, so a deploy can give the same id another window. */
export interface Partition extends PartitionName {
  /** The definitions under which its inputs were last looked up in full. Events keep it current from there. */
  readonly stamp: string | null;
  readonly counts: readonly InputCount[];
  /** False while it has counted inputs that have no record yet. They get one before it runs. */
  readonly hasInputRecords: boolean;
  /** Rises whenever its inputs change. */
  readonly revision: number;
  /** The revision that its last run or mark saw. The next two facts compare with that. */
  readonly ranRevision: number;
  readonly hasNewerInputs: boolean;
  /** A deploy has taken away an input. */
  readonly hasLostInputs: boolean;
  /** The partition before it has been built again since, or is going to be. */
  readonly hasNewerPast: boolean;
  /** Its last run or mark stood on a version that is withdrawn, so its own outlets are too. */
  readonly taint: Withdrawal | null;
  /** One of its outlets is withdrawn, for a fault of its own. */
  readonly withdrawal: Withdrawal | null;
  readonly mappingFailure: (PartitionOfAsset & { readonly reason: string }) | null;
  /** `null` if it has never run, or did so in stored format 1. */
  readonly basis: Basis | null;
  readonly built: { readonly runId: string | null; readonly revision: number } | null;
  /** It once ran with all its inputs, so it does not wait for those that a deploy adds. */
  readonly hadAllInputs: boolean;
  /** Its deadline passed with the action `run`, so it goes ahead with what there is. */
  readonly isPastDeadline: boolean;
  readonly hasAlert: boolean;
  /** A request that has to wait for something other than an input. */
  readonly request: Request | null;
  /** What that request waited for when it was last weighed, unless that was a run of its own. */
  readonly hold: Hold | null;
  readonly patience: Patience | null;
  /** The backfill whose runs have changed what it stands on, and which is going to visit it. */
  readonly claimedBy: string | null;
  /** Set while others wait for it: what `progressOf` gave when they began to. */
  readonly awaitedAs: string | null;
  /** `isRerun` is set for a run that keeps the inputs which its finished tasks read. */
  readonly active: { readonly runId: string; readonly started: boolean; readonly isRerun?: boolean } | null;
  /** Runs that wait for the active one to close. */
  readonly next: readonly string[];
  readonly outcome: 'built' | 'partial' | 'skipped' | 'failed' | null;
  readonly marked: boolean;
  /** Its last run skipped, and told its consumers to go on without it. */
  readonly letsContinue: boolean;
  /** Newest first. */
  readonly runs: readonly string[];
  /** Its state when it was saved, which is where the index of troubles lists it. `null` until it is saved. */
  readonly savedState: PartitionState | null;
  /** What format 1 reads in place of its counts. */
  readonly savedReadiness: Readiness | undefined;
}

export function blankPartition({ id, key, start, end, segment }: PartitionName): Partition {
  return {
    id,
    key,
    start,
    end,
    segment,
    stamp: null,
    counts: [],
    hasInputRecords: true,
    revision: 0,
    ranRevision: 0,
    hasNewerInputs: false,
    hasLostInputs: false,
    hasNewerPast: false,
    taint: null,
    withdrawal: null,
    mappingFailure: null,
    basis: null,
    built: null,
    hadAllInputs: false,
    isPastDeadline: false,
    hasAlert: false,
    request: null,
    hold: null,
    patience: null,
    claimedBy: null,
    awaitedAs: null,
    active: null,
    next: [],
    outcome: null,
    marked: false,
    letsContinue: false,
    runs: [],
    savedState: null,
    savedReadiness: undefined,
  };
}

/** A spread would do, but Node 20 is slow to copy an object of this size that comes from many places. */
export function withChanges(partition: Partition, changes: Partial<Partition>): Partition {
  const copy: Partition = {
    id: partition.id,
    key: partition.key,
    start: partition.start,
    end: partition.end,
    segment: partition.segment,
    stamp: partition.stamp,
    counts: partition.counts,
    hasInputRecords: partition.hasInputRecords,
    revision: partition.revision,
    ranRevision: partition.ranRevision,
    hasNewerInputs: partition.hasNewerInputs,
    hasLostInputs: partition.hasLostInputs,
    hasNewerPast: partition.hasNewerPast,
    taint: partition.taint,
    withdrawal: partition.withdrawal,
    mappingFailure: partition.mappingFailure,
    basis: partition.basis,
    built: partition.built,
    hadAllInputs: partition.hadAllInputs,
    isPastDeadline: partition.isPastDeadline,
    hasAlert: partition.hasAlert,
    request: partition.request,
    hold: partition.hold,
    patience: partition.patience,
    claimedBy: partition.claimedBy,
    awaitedAs: partition.awaitedAs,
    active: partition.active,
    next: partition.next,
    outcome: partition.outcome,
    marked: partition.marked,
    letsContinue: partition.letsContinue,
    runs: partition.runs,
    savedState: partition.savedState,
    savedReadiness: partition.savedReadiness,
  };
  return Object.assign(copy, changes);
}

export function nameIn({ id, key, start, end, segment }: PartitionName): PartitionName {
  return { id, key, start, end, segment };
}

export function haveSameWindow(a: PartitionName, b: PartitionName): boolean {
  return a.start === b.start && a.end === b.end;
}

/** Whether it is running, or about to. */
export function isBusy({ active, request }: Partition): boolean {
  return active !== null || request !== null;
}

/** It has been asked to run, and is short of a `latest` or `asOf` input. */
export function lacksReference({ active, request, hold }: Partition): boolean {
  return !active && request !== null && hold?.kind === 'reference';
}

export function hasRun({ outcome, active }: Partition): boolean {
  return outcome !== null || active?.started === true;
}

/** Changes whenever a partition that waits for this one might go on. */
export function progressOf(partition: Partition): string {
  const { outcome, built, claimedBy, taint, withdrawal } = partition;
  return [
    outcome,
    built?.runId,
    isBusy(partition),
    lacksReference(partition),
    claimedBy,
    Boolean(taint ?? withdrawal),
  ].join();
}

export const TROUBLES = ['failed', 'stale', 'waiting', 'partial', 'missing'] as const;
export type Trouble = (typeof TROUBLES)[number];

export function isTrouble(state: PartitionState | null | undefined): state is Trouble {
  return TROUBLES.includes(state as Trouble);
}
