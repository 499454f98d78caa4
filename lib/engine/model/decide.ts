// The one rule for whether a partition should run. Callers differ only in how they load or suppose the facts.

import { holds } from '../../partitions/condition.js';
import { type Facts, isBehindPrevious, waiverOf } from './facts.js';
import { type Hold, holdsOf, isBroken, type WaitRounds } from './holds.js';
import { readinessOf } from './input-counts.js';
import { isBusy, type Partition, type Reprocess, type Request } from './partition.js';
import { type Standing, standingAtRest, standingInRun, timingOf, withDecline } from './standing.js';
import { withdrawalOf } from './version.js';
import type { PartitionState, Timing, Withdrawal } from './views.js';

export interface Answer {
  readonly request: Request;
  /**
   * With `wait` the request stands, for its holds or else for the partition's own run. It lapses if the partition is
   * `unready`, since the next input asks anew, or if the run is `unneeded`.
   */
  readonly action: 'run' | 'wait' | 'unready' | 'unneeded';
  /** It needs a run of its own, since none that the partition has would do its work. */
  readonly needsOwnRun: boolean;
  /** Those of the verdict's holds that this request does not override. */
  readonly holds: readonly Hold[];
}

export interface Verdict extends Standing {
  readonly timing: Timing;
  /** One for each of the partition's open requests, and last for the one that is asked about. */
  readonly answers: readonly Answer[];
  /** What its least demanding request waits for or, if it has none, what an input's request would. */
  readonly holds: readonly Hold[];
  readonly waitRounds: WaitRounds | undefined;
  readonly readiness: Readied;
}

/** How far a run that started now would have its inputs. */
export interface Readied {
  readonly hasAll: boolean;
  readonly hasEnough: boolean;
  /** A mark has declared that it needs no more than it has. */
  readonly isWaived: boolean;
  readonly withdrawal: Withdrawal | null;
  readonly isReady: boolean;
}

/** Pure: it reads no store and no clock, and calls none of the user's code. */
export function decide(facts: Facts, now: number, asked?: Request): Verdict {
  const { partition } = facts;
  const readiness = readinessIn(facts);
  const { holds, waitRounds } = holdsOf(facts);
  const holdsFor = (request?: Request): Hold[] => holds.filter((hold) => !overrides(request, partition, hold));
  const timing = timingOf(facts, now);
  const [fewest = holdsFor()] = partition.requests.map(holdsFor).sort((a, b) => a.length - b.length);
  const atRest = standingAtRest(facts, { readiness, timing, holds: fewest }, now);
  const answers = [...partition.requests, ...(asked ? [asked] : [])].map((request): Answer => {
    const wanted = actionFor(facts, request, atRest.state);
    const action = wanted === 'unneeded' || request.cause === 'manual' || readiness.isReady ? wanted : 'unready';
    const own = holdsFor(request);
    return {
      request,
      needsOwnRun: wanted === 'run',
      action: action === 'run' && own.length > 0 ? 'wait' : action,
      holds: own,
    };
  });
  return {
    timing,
    answers,
    holds: fewest,
    waitRounds,
    readiness,
    ...(standingInRun(facts) ?? withDecline(facts, atRest)),
  };
}

/** Whether nothing but a person's approval stands between the request and its run. */
export function awaitsApproval({ action, needsOwnRun, holds }: Answer): boolean {
  return action === 'wait' && needsOwnRun && holds[0]?.kind === 'approval';
}

/** Whether a DAG without partitions has to run before those that list its outlet in `after`. */
export function needsBuild(facts: Facts): boolean {
  const { outcome, last } = facts.partition;
  return (
    outcome === null || (last !== null && last.codeVersion !== facts.dag.spec.codeVersion) || followsNewInputs(facts)
  );
}

/** Whether a run that was queued for the request may start. It has had its turn, so it needs no new input. */
export function mayStart(facts: Facts, now: number, request: Request): boolean {
  const { answers, readiness } = decide(facts, now, request);
  return (request.cause === 'manual' || readiness.withdrawal === null) && answers.at(-1)?.holds.length === 0;
}

function readinessIn(facts: Facts): Readied {
  const { dag, partition, matches } = facts;
  const counted = readinessOf(
    dag,
    matches.map(({ count }) => count),
  );
  const waiver = partition.last?.waiver;
  const isWaived = waiver !== undefined && waiver === waiverOf(facts);
  const hasAll = counted === 'all' || (isWaived && matches.some(({ inputs }) => inputs.length > 0));
  const hasEnough = hasAll || counted === 'enough' || partition.isPastDeadline === true;
  const withdrawal = withdrawalOf(matches.flatMap(({ inputs }) => inputs).find((input) => withdrawalOf(input)));
  const isReady = hasEnough && !withdrawal && matches.every(({ failures }) => failures.length === 0);
  return { hasAll, hasEnough, isWaived, withdrawal, isReady };
}

function overrides(request: Request | undefined, { isPastDeadline }: Partition, hold: Hold): boolean {
  if (hold.kind === 'approval') return request === undefined;
  if (isPastDeadline && hold.kind === 'reference' && !hold.withdrawal) return true;
  switch (request?.cause) {
    case 'manual':
      return true;
    case 'deadline':
      // A deadline's run ignores upstream runs in progress. It still waits for the previous partition, and for bad data.
      return hold.kind === 'reload' ? !isBroken(hold) : !['previous', 'reference', 'after'].includes(hold.kind);
    case 'backfill':
      // Two backfills that waited for each other would never end.
      return hold.kind === 'backfill' && !request.isDetached;
    default:
      return false;
  }
}

/** What the request calls for, if the partition is ready and nothing holds it. */
function actionFor(facts: Facts, request: Request, atRest: PartitionState): Answer['action'] {
  const { dag, partition } = facts;
  const { active, outcome } = partition;
  const runIf = (isNeeded: boolean): Answer['action'] => (isNeeded ? (active ? 'wait' : 'run') : 'unneeded');
  // A run that has yet to start will read the newest inputs anyway.
  const hasFreshRunAhead = partition.next.length > 0 || (active !== null && !active.started && !active.isRerun);
  if (request.isOwed) return runIf(true);
  switch (request.cause) {
    case 'manual':
      return 'run';
    case 'needed':
      return runIf(!hasFreshRunAhead && needsBuild(facts));
    case 'schedule':
      return runIf(dag.partitioning ? !active?.started && !hasHadItsTick(facts) : !hasFreshRunAhead);
    case 'deadline':
      return runIf(!active?.started && (outcome === null || followsNewInputs(facts)));
    case 'asset':
      // Data that came out the same reruns nothing, but it is a new chance for a partition that has never been built.
      return runIf(
        followsNewInputs(facts) ||
          (request.isUnchanged === true && !partition.built && !active && outcome !== 'skipped'),
      );
    case 'previous':
      return runIf(isBehindPrevious(facts) && (dag.spec.dependsOnPast === 'rerun' || outcome === 'failed'));
    case 'backfill': {
      const { reprocess, isRetry, isDetached, params } = request;
      if (isDetached) return runIf(facts.backfills.get(request.backfill.id) !== 'cancelled');
      const isBehind = hasNewInputs(facts) || isBehindPrevious(facts);
      if (!active)
        return runIf(isBusy(partition) || (isRetry && atRest === 'failed') || takes(reprocess, atRest, isBehind));
      // Another's run does the backfill's work, unless it has other params or has read its inputs already.
      if (params) return takes(reprocess, atRest, isBehind) ? 'run' : 'unneeded';
      return !hasFreshRunAhead && takes(reprocess, 'built', isBehind) ? 'run' : 'wait';
    }
  }
}

/** After a deploy moves the cron's time of day, the period may have run under another key and start. */
function hasHadItsTick({ name, partition }: Facts): boolean {
  return partition.outcome !== null && (partition.key === name.key || partition.start === name.start);
}

export function hasNewInputs({ differences }: Facts): boolean {
  return differences.changed.length + differences.added.length > 0;
}

/** Whether its inputs start a run without anyone asking. */
export function followsNewInputs(facts: Facts): boolean {
  const { schedule } = facts.dag.spec;
  const { changed, added, withdrawal } = facts.differences;
  const { outcome, active } = facts.partition;
  if (!hasNewInputs(facts)) return false;
  // As in Airflow, a DAG without partitions runs once its condition holds over the events since its last run.
  if (schedule.kind === 'asset') {
    const isNew = (asset: string): boolean => [...changed, ...added].some((input) => input.asset === asset);
    return withdrawal !== null || facts.dag.references.length > 0 || holds(schedule.condition, isNew);
  }
  const onlyMarks = schedule.kind === 'asset-partitioned' && schedule.onLateData === 'mark-stale';
  // A run in progress may yet fail, and then the new input is its next chance.
  return !onlyMarks || active?.started === true || (outcome !== 'built' && outcome !== 'partial');
}

/** Whether a backfill wants a partition in this state, be it ready or not. */
export function takes(reprocess: Reprocess, state: PartitionState, isBehind: boolean): boolean {
  switch (reprocess) {
    case 'all':
      return true;
    case 'changed':
      return isBehind;
    case 'stale':
      return isBehind || state === 'stale';
    case 'lacking':
      return isBehind || ['missing', 'waiting', 'failed', 'stale'].includes(state);
    default:
      return state === 'missing' || state === 'waiting' || (reprocess === 'failed' && state === 'failed');
  }
}
