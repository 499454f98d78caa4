// The part of `decide` that says what state a partition is in, and why.

import { isOnePartition } from '../../define/links.js';
import { hasApproval } from './approval.js';
import { followsNewInputs, hasNewInputs, type Readied, type Verdict } from './decide.js';
import { type Facts, isBehindPrevious, isStillMixed, outletWithdrawal, type Surroundings } from './facts.js';
import type { Hold } from './holds.js';
import { lackingMatches, neededBy } from './input-counts.js';
import { haveSameWindow, isMarked } from './partition.js';
import type { Reason } from './reasons.js';
import type { PartitionState, Timing } from './views.js';

export interface Standing {
  readonly state: PartitionState;
  readonly reasons: readonly Reason[];
}

interface Findings {
  readonly readiness: Readied;
  readonly timing: Timing;
  readonly holds: readonly Hold[];
}

type Placed = Surroundings & Pick<Facts, 'dag' | 'name' | 'partition' | 'isRecorded'>;

const CHANGES_OF_DATA: readonly Reason['kind'][] = [
  'input-changed',
  'past-changed',
  'mapping-failed',
  'withdrawn',
  'built-from-withdrawn',
];

/** Whether it needs attention: a partition that is not due may be `missing` or `waiting` without being a gap. */
export function isGapOrFault({ state, timing }: Pick<Verdict, 'state' | 'timing'>): boolean {
  if (state === 'missing' || state === 'waiting') return timing === 'due';
  return state === 'failed' || state === 'stale' || state === 'partial';
}

/** Whether it is stale although nothing that it read has changed, so that its data is as new as it ever was. */
export function isOnlyOutdated({ state, reasons }: Standing): boolean {
  return state === 'stale' && !reasons.some(({ kind }) => CHANGES_OF_DATA.includes(kind));
}

/** Whether it is what a deadline asks for. */
export function isSettled(state: PartitionState | null | undefined): boolean {
  return state === 'built' || state === 'skipped';
}

/** The state that a partition's record alone shows, whatever its inputs are; `null` if they could change it. */
export function stateOnRecord({ dag, name, partition, isRecorded, isCovered }: Placed): PartitionState | null {
  const { active, outcome, last } = partition;
  if (!isRecorded) return isCovered ? 'stale' : 'missing';
  if (active) return active.started ? 'running' : 'queued';
  if (outcome === null || outcome === 'failed') return outcome;
  const hasOtherCode = outcome !== 'skipped' && last?.codeVersion !== dag.spec.codeVersion;
  return hasOtherCode || !haveSameWindow(name, partition) ? 'stale' : null;
}

export function timingOf(placed: Placed, now: number): Timing {
  const { dag, name, partition, due, isRecorded, isNeededEarly, isCovered } = placed;
  if (!due || name.start === null || partition.outcome !== null || partition.active || isCovered) return 'due';
  // A consumer lacks input for as long as its window is open, and that is no trouble.
  if (name.start > due.last || (!dag.schedule && Number(name.end) > now)) return 'not-yet-due';
  return name.start < due.first && !isRecorded && !isNeededEarly ? 'before-start' : 'due';
}

export function standingInRun(facts: Facts): Standing | null {
  const { dag, partition, isPaused } = facts;
  if (!partition.active) return null;
  if (partition.active.started)
    return { state: 'running', reasons: [{ kind: 'running', hasNewerInputs: hasNewInputs(facts) }] };
  return {
    state: 'queued',
    reasons: [{ kind: isPaused ? 'paused' : 'queued', maxActiveRuns: dag.spec.maxActiveRuns }],
  };
}

/** What a partition is, leaving aside any run in progress. */
export function standingAtRest(facts: Facts, findings: Findings, now: number): Standing {
  const { dag, partition, matches, isCovered } = facts;
  const { outcome, last, requests } = partition;
  const waits = requests.length > 0 ? held(findings) : [];
  if (!dag.partitioning) return standingWithoutPartitions(facts, waits);
  if (outcome === 'failed')
    return { state: 'failed', reasons: [{ kind: 'failed' }, ...withdrawalsOf(facts), ...waits] };
  if (outcome === null) {
    if (isCovered)
      return { state: 'stale', reasons: [{ kind: 'window-changed', window: null }, { kind: 'rebuildable' }] };
    const hasSome = facts.isRecorded && !findings.readiness.isReady && matches.some(({ inputs }) => inputs.length > 0);
    return {
      state: requests.length > 0 || hasSome ? 'waiting' : 'missing',
      reasons: [...whyUnbuilt(facts, findings, now), ...whyNoGap(facts, findings)],
    };
  }
  const changes = outcome === 'skipped' ? changesSinceSkip(facts) : changesSinceBuild(facts, findings);
  if (changes.length > 0) {
    const next = [...whyUnready(facts, findings), ...held(findings)];
    // Rebuilding a mixed partition by itself would only mix it again.
    const isRebuildable = next.length === 0 && !changes.some((each) => each.kind === 'mixed' && each.lagging);
    return { state: 'stale', reasons: [...changes, ...(isRebuildable ? [{ kind: 'rebuildable' } as const] : next)] };
  }
  if (outcome === 'skipped') {
    const how = isMarked(partition) ? 'mark' : last?.letsContinue ? 'continue' : 'run';
    return { state: 'skipped', reasons: [{ kind: 'skipped', how }] };
  }
  if (outcome === 'partial' && !isWholeNow(facts, findings))
    return { state: 'partial', reasons: [{ kind: 'partial' }, ...lacks(facts), ...waits] };
  return { state: 'built', reasons: [{ kind: 'built', how: howBuilt(facts) }, ...waits] };
}

/** Newer events are no trouble here until they meet the DAG's condition, which gathers them. */
function standingWithoutPartitions(facts: Facts, waits: readonly Reason[]): Standing {
  const { dag } = facts;
  const { outcome, last } = facts.partition;
  const next: Reason[] = dag.spec.schedule.kind === 'asset' ? [{ kind: 'awaits-events' }] : [];
  const withdrawals = withdrawalsOf({ ...facts, outlets: [] });
  if (waits.length > 0) return { state: 'waiting', reasons: waits };
  if (outcome === 'failed') return { state: 'failed', reasons: [{ kind: 'failed' }] };
  if (withdrawals.length > 0) return { state: 'stale', reasons: [...withdrawals, ...next] };
  if (outcome === null) return { state: 'missing', reasons: next.length > 0 ? next : [{ kind: 'never-run' }] };
  const [was = null, is = null] = [last?.codeVersion, dag.spec.codeVersion];
  if (was !== is) return { state: 'stale', reasons: [{ kind: 'code-changed', was, is }, { kind: 'rebuildable' }] };
  if (next.length > 0 && followsNewInputs(facts)) {
    const change: Reason = { kind: facts.differences.changed.length > 0 ? 'input-changed' : 'input-added' };
    return {
      state: 'stale',
      reasons: [change, isOnePartition(dag.spec) ? { kind: 'rebuildable' } : { kind: 'awaits-events' }],
    };
  }
  return { state: 'built', reasons: [{ kind: 'built', how: howBuilt(facts) }, ...next] };
}

/** A deploy may ask for less than a build went without. */
function isWholeNow(facts: Facts, findings: Findings): boolean {
  const read = [...facts.matches.flatMap(({ inputs }) => inputs), ...facts.differences.kept];
  const snapshots = facts.references.flatMap(({ how, chosen }) => (how === 'asOf' && chosen) || []);
  return hasAllInputs(facts, findings) && ![...read, ...snapshots].some(({ partial }) => partial);
}

function hasAllInputs({ references, differences }: Facts, { readiness }: Findings): boolean {
  const isKept = (asset: string): boolean => differences.kept.some((input) => input.asset === asset);
  return readiness.hasAll && references.every(({ asset, chosen }) => chosen || isKept(asset));
}

function howBuilt({ dag, partition }: Facts): Extract<Reason, { kind: 'built' }>['how'] {
  if (isMarked(partition)) return partition.last?.adoptionId ? 'adoption' : 'mark';
  return dag.edges.length > 0 ? 'inputs' : 'run';
}

/** A person's refusal is why nothing runs, in place of the usual advice. */
export function withDecline(facts: Facts, standing: Standing): Standing {
  if (!hasApproval(facts, 'declined')) return standing;
  const kept = standing.reasons.filter(
    ({ kind }) => !['unrequested', 'tick-missed', 'never-triggered', 'rebuildable'].includes(kind),
  );
  return { ...standing, reasons: [...kept, { kind: 'declined', by: facts.partition.approval?.by }] };
}

/** A run may have skipped because of what its inputs or an earlier partition held. */
function changesSinceSkip(facts: Facts): Reason[] {
  if (isMarked(facts.partition)) return windowChanges(facts);
  const past = isBehindPrevious(facts) ? [{ kind: 'past-changed' } as const] : [];
  const inputs = facts.differences.changed.length > 0 ? [{ kind: 'input-changed' } as const] : [];
  return [...withdrawalsOf(facts), ...windowChanges(facts), ...inputs, ...past];
}

function changesSinceBuild(facts: Facts, findings: Findings): Reason[] {
  const { dag, partition, differences, matches, upstream } = facts;
  const { last } = partition;
  const [was = null, is = null] = [last?.codeVersion, dag.spec.codeVersion];
  const changes = [...withdrawalsOf(facts), ...windowChanges(facts)];
  if (differences.lost.length > 0) changes.push({ kind: 'input-lost' });
  if (was !== is) changes.push({ kind: 'code-changed', was, is });
  if (differences.changed.length > 0) changes.push({ kind: 'input-changed' });
  const needsMore =
    !hasAllInputs(facts, findings) && !last?.lacksInputs && !findings.readiness.isWaived && changes.length === 0;
  if (differences.added.length > 0 || needsMore) changes.push({ kind: 'input-added' });
  if (isBehindPrevious(facts)) changes.push({ kind: 'past-changed' });
  if (upstream && isStillMixed(facts)) changes.push({ kind: 'mixed', lagging: upstream.lagging[0] });
  const [failure] = matches.flatMap(({ failures }) => failures);
  if (failure) changes.push({ kind: 'mapping-failed', ...failure.input, reason: failure.reason });
  return changes;
}

function windowChanges({ name, partition }: Facts): Reason[] {
  const { start, end } = partition;
  if (haveSameWindow(name, partition)) return [];
  return [{ kind: 'window-changed', window: start === null || end === null ? null : { start, end } }];
}

function withdrawalsOf({ partition, differences, outlets }: Facts): Reason[] {
  if (differences.withdrawal) return [{ kind: 'built-from-withdrawn', withdrawal: differences.withdrawal }];
  const withdrawal = outletWithdrawal(partition, outlets);
  return withdrawal ? [{ kind: 'withdrawn', withdrawal }] : [];
}

/** Each lacking reference needs its own remedy. Of the other holds, one is enough to name. */
function held({ holds }: Findings): Reason[] {
  return holds.flatMap((hold, index) => (index === 0 || hold.kind === 'reference' ? { kind: 'held', hold } : []));
}

function whyUnbuilt(facts: Facts, findings: Findings, now: number): readonly Reason[] {
  const { dag, name, partition, matches, isPaused = false } = facts;
  const { schedule } = dag;
  const waits = held(findings);
  const [failure] = matches.flatMap(({ failures }) => failures);
  if (failure) return [{ kind: 'mapping-failed', ...failure.input, reason: failure.reason }];
  if (!findings.readiness.isReady) return [...whyUnready(facts, findings), ...waits];
  if (partition.requests.length > 0) return waits.length > 0 ? waits : [{ kind: 'released' }];
  if (dag.edges.length > 0) return [...waits, { kind: 'unrequested' }];
  if (!schedule || name.start === null) return [{ kind: 'never-triggered' }];
  if (findings.timing === 'before-start') return [];
  const runAt = schedule.tickFor(name.start) + schedule.delay;
  return runAt > now ? [{ kind: 'tick-ahead', runAt }] : [{ kind: 'tick-missed', runAt, isPaused }, ...waits];
}

function whyNoGap({ dag, name, due, isNeededEarly = false }: Facts, { timing }: Findings): Reason[] {
  if (timing === 'not-yet-due') return dag.schedule ? [] : [{ kind: 'not-yet-due' }];
  const isEarly = timing === 'before-start' || (isNeededEarly && Number(name.start) < Number(due?.first));
  return isEarly ? [{ kind: 'before-start', isNeededEarly }] : [];
}

function whyUnready(facts: Facts, { readiness: { hasEnough, withdrawal } }: Findings): Reason[] {
  return [
    ...(hasEnough ? [] : [{ kind: 'waiting' } as const, ...lacks(facts)]),
    ...(withdrawal ? [{ kind: 'input-withdrawn', withdrawal } as const] : []),
  ];
}

function lacks({ dag, matches }: Facts): Reason[] {
  return lackingMatches(dag, matches).map(({ edge, count }) => {
    const needed = edge.mapping.wait ? neededBy(edge, count) : null;
    return { kind: 'input-missing', asset: edge.asset, count: count.received, expected: count.expected, needed };
  });
}
