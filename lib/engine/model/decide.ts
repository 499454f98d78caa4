// The one rule for what state a partition is in, and whether it should run. Callers differ only in how they load facts.
import type { DagNode } from '../../define/graph.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { Bounds } from '../../partitions/time/timeline.js';
import type { Hold } from './holds.js';
import { countOf, lackingEdges, neededBy, readinessOf, withdrawnInput } from './input-counts.js';
import { hasRun, haveSameWindow, type Partition, type Reprocess, type Request } from './partition.js';
import type { Reason } from './reasons.js';
import type { PartitionState, Timing } from './views.js';

export interface Facts {
  /** Under today's definitions. */
  readonly name: PartitionName;
  /** Blank if it has no record. */
  readonly partition: Partition;
  /** Weighed in place of the partition's standing request. */
  readonly request?: Request;
  /** Loaded only where they can matter. Without them, the partition's own note of what it waits for is shown. */
  readonly holds?: readonly Hold[];
  /** It was built in stored format 1, under definitions that the upgrade accepted as they were. */
  readonly isAdopted?: boolean;
  /** It has no record, and all of its time was built under an earlier cron. */
  readonly isCovered?: boolean;
  readonly isPaused?: boolean;
  /** The starts of the partitions that ought to exist by now. No action depends on it. */
  readonly due?: Bounds;
  /** A consumer's partition waits for it. */
  readonly isAwaited?: boolean;
}

export interface Verdict {
  readonly state: PartitionState;
  readonly timing: Timing;
  /** With `wait`, the request stands and is weighed again. One that lacks inputs does not: the next input asks anew. */
  readonly action: 'run' | 'wait' | 'none';
  /** Those among the facts' holds that the request has to wait for. */
  readonly holds: readonly Hold[];
  /** Whether a run that is already queued for the request may start. */
  readonly mayStart: boolean;
  /** Whether a run that started now would have all its inputs. */
  readonly hasAllInputs: boolean;
  readonly reasons: readonly Reason[];
}

interface Standing {
  readonly state: PartitionState;
  readonly reasons: readonly Reason[];
}

const CHANGES_OF_DATA: readonly Reason['kind'][] = [
  'input-changed',
  'past-changed',
  'mapping-failed',
  'withdrawn',
  'built-from-withdrawn',
];

/** Pure: it reads no store and no clock, and calls none of the user's code. */
export function decide(dag: DagNode, facts: Facts, now: number): Verdict {
  const { partition } = facts;
  const readiness = readinessOf(dag, partition.counts);
  const outdated = deployChanges(facts);
  const hasAllInputs = readiness === 'all' || (partition.hadAllInputs && outdated.length === 0 && hasInputs(partition));
  const isClean = withdrawnInput(partition.counts) === null;
  const hasEnough = hasAllInputs || readiness === 'enough' || partition.isPastDeadline;
  const isReady = hasEnough && isClean && !partition.mappingFailure;
  const timing = timingOf(dag, facts, now);
  const request = facts.request ?? partition.request;
  const holds = facts.holds?.filter((each) => !overrides(request, partition, each)) ?? [];
  const noted = !facts.holds && partition.request && partition.hold;
  // Each lacking reference needs its own remedy. Of the rest, one is enough to name.
  const shown = noted ? [noted] : holds.filter(({ kind }, index) => index === 0 || kind === 'reference');
  const held = shown.map((hold): Reason => ({ kind: 'held', hold }));
  const atRest = standingAtRest(dag, facts, { outdated, hasEnough, isReady, held, timing }, now);
  const { state, reasons } = standingInRun(dag, facts) ?? atRest;
  const wanted = request ? actionFor(dag, facts, request, atRest.state, isReady) : 'none';
  const action = wanted === 'run' && holds.length > 0 ? 'wait' : wanted;
  const mayStart = request?.cause === 'manual' || (isClean && holds.length === 0);
  return { state, timing, action, holds, mayStart, hasAllInputs, reasons };
}

function overrides(request: Request | null, { isPastDeadline }: Partition, hold: Hold): boolean {
  if (isPastDeadline && hold.kind === 'reference' && !hold.withdrawal) return true;
  switch (request?.cause) {
    case 'manual':
      return true;
    case 'deadline':
      return hold.kind !== 'previous' && !(hold.kind === 'reference' && hold.withdrawal);
    case 'backfill':
      // Two backfills that waited for each other would never end.
      return hold.kind === 'backfill';
    default:
      return false;
  }
}

/** Whether it needs attention: a partition that is not due may be `missing` or `waiting` without being a gap. */
export function isGapOrFault({ state, timing }: Pick<Verdict, 'state' | 'timing'>): boolean {
  if (state === 'missing' || state === 'waiting') return timing === 'due';
  return state === 'failed' || state === 'stale' || state === 'partial';
}

/** Whether a deploy alone has made it stale, so that its data is as new as it ever was. */
export function isOutdatedByDeploy({ state, reasons }: Verdict): boolean {
  return state === 'stale' && !reasons.some(({ kind }) => CHANGES_OF_DATA.includes(kind));
}

function hasInputs({ counts }: Partition): boolean {
  return counts.some(({ inputs }) => inputs > 0);
}

/** How the definitions differ from those that its last run or mark stood on. */
function deployChanges({ name, partition, isAdopted }: Facts): Reason[] {
  if (isAdopted || !hasRun(partition)) return [];
  const reasons: Reason[] = [];
  if (!haveSameWindow(name, partition)) {
    const { start, end } = partition;
    reasons.push({ kind: 'window-changed', window: start === null || end === null ? null : { start, end } });
  }
  if (partition.hasLostInputs) reasons.push({ kind: 'input-lost' });
  return reasons;
}

function timingOf({ schedule }: DagNode, { name, partition, due, isAwaited, isCovered }: Facts, now: number): Timing {
  if (!due || name.start === null || partition.outcome !== null || partition.active || isCovered) return 'due';
  // A consumer lacks input for as long as its window is open, and that is no trouble.
  if (name.start > due.last || (!schedule && Number(name.end) > now)) return 'not-yet-due';
  return name.start < due.first && partition.savedState === null && !isAwaited ? 'before-start' : 'due';
}

function standingInRun({ spec }: DagNode, { partition, isPaused }: Facts): Standing | null {
  const { active, hasNewerInputs } = partition;
  if (!active) return null;
  if (active.started) return { state: 'running', reasons: [{ kind: 'running', hasNewerInputs }] };
  return { state: 'queued', reasons: [{ kind: isPaused ? 'paused' : 'queued', maxActiveRuns: spec.maxActiveRuns }] };
}

interface Findings {
  readonly outdated: readonly Reason[];
  readonly hasEnough: boolean;
  readonly isReady: boolean;
  readonly held: readonly Reason[];
  readonly timing: Timing;
}

/** What it is, leaving aside any run in progress. */
function standingAtRest(dag: DagNode, facts: Facts, findings: Findings, now: number): Standing {
  const { partition, isCovered, isAdopted } = facts;
  const { outcome, marked, letsContinue } = partition;
  if (outcome === 'failed')
    return {
      state: 'failed',
      reasons: [{ kind: 'failed' }, ...withdrawalsOf(partition), ...heldIfAsked(partition, findings)],
    };
  // A run may have skipped because of what an earlier partition held.
  const isOutrun = !marked && (partition.hasNewerPast || partition.taint !== null);
  if (outcome === 'skipped' && !isOutrun)
    return {
      state: 'skipped',
      reasons: [{ kind: 'skipped', how: marked ? 'mark' : letsContinue ? 'continue' : 'run' }],
    };
  if (outcome !== null) return standingOfBuild(dag, partition, findings);
  if (isCovered && isAdopted) return { state: 'built', reasons: [{ kind: 'built', how: 'earlier-cron' }] };
  if (isCovered)
    return { state: 'stale', reasons: [{ kind: 'window-changed', window: null }, { kind: 'rebuildable' }] };
  const isWaiting =
    partition.request !== null || (!findings.isReady && partition.savedState !== null && hasInputs(partition));
  return {
    state: isWaiting || partition.mappingFailure ? 'waiting' : 'missing',
    reasons: [...whyUnbuilt(dag, facts, findings, now), ...whyNoGap(dag, facts, findings)],
  };
}

function standingOfBuild(dag: DagNode, partition: Partition, findings: Findings): Standing {
  const { outdated, isReady, held } = findings;
  const [was = null, is = null] = [partition.basis?.codeVersion, dag.spec.codeVersion];
  const changes: Reason[] = [...withdrawalsOf(partition), ...outdated];
  if (was !== is) changes.push({ kind: 'code-changed', was, is });
  if (partition.hasNewerInputs) changes.push({ kind: 'input-changed' });
  if (partition.hasNewerPast) changes.push({ kind: 'past-changed' });
  if (changes.length > 0 || partition.mappingFailure) {
    const next = isReady ? held : [...whyUnready(dag, partition, findings), ...held];
    return { state: 'stale', reasons: [...changes, ...(next.length > 0 ? next : [{ kind: 'rebuildable' } as const])] };
  }
  const waits = heldIfAsked(partition, findings);
  if (partition.outcome === 'partial')
    return { state: 'partial', reasons: [{ kind: 'partial' }, ...lacks(dag, partition), ...waits] };
  const how = partition.marked ? 'mark' : dag.edges.length > 0 ? 'inputs' : 'run';
  return { state: 'built', reasons: [{ kind: 'built', how }, ...waits] };
}

function withdrawalsOf({ taint, withdrawal }: Partition): Reason[] {
  if (taint) return [{ kind: 'built-from-withdrawn', withdrawal: taint }];
  return withdrawal ? [{ kind: 'withdrawn', withdrawal }] : [];
}

function heldIfAsked({ request }: Partition, { held }: Findings): readonly Reason[] {
  return request ? held : [];
}

function whyUnbuilt(dag: DagNode, facts: Facts, findings: Findings, now: number): readonly Reason[] {
  const { schedule } = dag;
  const { name, partition, isPaused = false } = facts;
  const { isReady, held, timing } = findings;
  if (!isReady) return [...whyUnready(dag, partition, findings), ...held];
  if (partition.request) return held.length > 0 ? held : [{ kind: 'released' }];
  if (dag.edges.length > 0) return [...held, { kind: 'unrequested' }];
  if (!schedule || name.start === null) return [{ kind: 'never-triggered' }];
  if (timing === 'before-start') return [];
  const runAt = schedule.tickFor(name.start) + schedule.delay;
  return runAt > now ? [{ kind: 'tick-ahead', runAt }] : [{ kind: 'tick-missed', runAt, isPaused }, ...held];
}

function whyNoGap({ schedule }: DagNode, { name, due, isAwaited = false }: Facts, { timing }: Findings): Reason[] {
  if (timing === 'not-yet-due') return schedule ? [] : [{ kind: 'not-yet-due' }];
  const isEarly = timing === 'before-start' || (isAwaited && Number(name.start) < Number(due?.first));
  return isEarly ? [{ kind: 'before-start', isAwaited }] : [];
}

function whyUnready(dag: DagNode, partition: Partition, { hasEnough }: Findings): Reason[] {
  const { mappingFailure, counts } = partition;
  if (mappingFailure) return [{ kind: 'mapping-failed', ...mappingFailure }];
  const withdrawal = withdrawnInput(counts);
  return [
    ...(hasEnough ? [] : [{ kind: 'waiting' } as const, ...lacks(dag, partition)]),
    ...(withdrawal ? [{ kind: 'input-withdrawn', withdrawal } as const] : []),
  ];
}

function lacks(dag: DagNode, { counts }: Partition): Reason[] {
  return lackingEdges(dag, counts).map((edge) => {
    const count = countOf(counts, edge);
    const needed = edge.mapping.wait ? neededBy(edge, count) : null;
    return { kind: 'input-missing', asset: edge.asset, count: count.received, expected: count.expected, needed };
  });
}

function actionFor(
  dag: DagNode,
  facts: Facts,
  request: Request,
  atRest: PartitionState,
  isReady: boolean,
): Verdict['action'] {
  const { partition } = facts;
  const { active, outcome, hasNewerInputs } = partition;
  const runIf = (isNeeded: boolean): Verdict['action'] => (isNeeded && isReady ? 'run' : 'none');
  switch (request.cause) {
    case 'manual':
      return 'run';
    case 'schedule':
      return runIf(!active && !hasHadItsTick(facts));
    case 'deadline':
      return runIf(!active && (outcome === null || (hasNewerInputs && followsInputs(dag, partition))));
    case 'asset':
      if (active) return hasNewerInputs && isReady ? 'wait' : 'none';
      return runIf(hasNewerInputs && followsInputs(dag, partition));
    case 'previous':
      return active ? 'wait' : runIf(true);
    case 'backfill': {
      const isBehind = hasNewerInputs || partition.hasNewerPast;
      const isWanted = partition.request !== null || (request.isRetry && atRest === 'failed');
      if (!active) return runIf(isWanted || takes(request.reprocess, atRest, isBehind));
      // A run that has yet to start will read the newest inputs anyway.
      const hasFreshRunAhead = partition.next.length > 0 || !(active.started || active.isRerun);
      const needsAnother = request.reprocess === 'all' || takes(request.reprocess, 'built', isBehind);
      return needsAnother && !hasFreshRunAhead && isReady ? 'run' : 'wait';
    }
  }
}

/** After a deploy moves the cron's time of day, the period may have run under another key and start. */
function hasHadItsTick({ name, partition }: Facts): boolean {
  return partition.outcome !== null && (partition.key === name.key || partition.start === name.start);
}

/** Whether a newer input starts a run without being asked to. */
function followsInputs({ spec }: DagNode, { outcome }: Partition): boolean {
  const onlyMarks = spec.schedule.kind === 'asset-partitioned' && spec.schedule.onLateData === 'mark-stale';
  return !onlyMarks || (outcome !== 'built' && outcome !== 'partial');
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
    default:
      return state === 'missing' || state === 'waiting' || (reprocess === 'failed' && state === 'failed');
  }
}
