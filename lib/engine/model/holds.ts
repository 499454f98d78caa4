// What keeps a partition from running although it has its inputs.

import { unique } from '../../common/collections.js';
import type { DagNode } from '../../define/graph.js';
import { hasApproval } from './approval.js';
import type { Choice, Facts, Previous } from './facts.js';
import { isBusy, type Partition } from './partition.js';
import { withdrawalOf } from './version.js';
import type { Withdrawal } from './views.js';

/**
 * Another partition: the one before it, one that owes it a change, one that is rewriting an input, or one that
 * publishes what the DAG lists in `after`. `busy` is running
 * or about to. `behind` will not catch up by itself, so it holds nothing, and what runs meanwhile is mixed.
 */
export interface PartitionHold {
  readonly kind: 'previous' | 'upstream' | 'reload' | 'after';
  readonly dagId: string;
  readonly id: string;
  readonly key: string;
  readonly state: 'busy' | 'failed' | 'unbuilt' | 'withdrawn' | 'behind';
  /** Its run in progress, if it has one. */
  readonly runId?: string;
  /** A reload broke off and may have left a hole. That holds until a reload has finished, so nothing waits it out. */
  readonly isBroken?: boolean;
}

export type Hold =
  | PartitionHold
  /** An event that has not reached every consumer. `owner` and `workId` say where its outbox is. */
  | { readonly kind: 'event'; readonly asset: string; readonly owner: string | null; readonly workId: string }
  | { readonly kind: 'approval' }
  /** A backfill that is going to run this partition, or one that it depends on. */
  | { readonly kind: 'backfill'; readonly id: string }
  /** Without a withdrawal, the asset has no version to read. `key` is that of the withdrawn choice. */
  | {
      readonly kind: 'reference';
      readonly asset: string;
      readonly how: Choice['how'];
      readonly key: string;
      readonly withdrawal: Withdrawal | null;
    };

/** How long a partition has waited for a quiet moment upstream. A round ends once all that is older than it has. */
export interface WaitRounds {
  /** An id from the start of this round. */
  readonly since: string;
  readonly count: number;
}

/** A change takes two rounds at each DAG on its way. This lets about three changes in a row pass. */
const ROUNDS_PER_DAG = 4;

export function isPartitionHold(hold: Hold): hold is PartitionHold {
  return 'dagId' in hold;
}

/** All that the facts give a request to wait for, the likeliest to need a person first. */
export function holdsOf(facts: Facts): { holds: Hold[]; waitRounds: WaitRounds | undefined } {
  const { partition, previous, references, backfills } = facts;
  const lacking = references.flatMap(({ asset, how, chosen }): Hold[] => {
    const withdrawal = withdrawalOf(chosen);
    // A DAG without partitions goes by its condition for what it can do without.
    const isLacking = withdrawal !== null || (!chosen && facts.dag.partitioning !== null);
    return isLacking ? [{ kind: 'reference', asset, how, key: chosen?.key ?? '', withdrawal }] : [];
  });
  const claims = backfillsOver(partition, previous?.partition)
    .filter((id) => backfills.get(id) === 'running')
    .map((id): Hold => ({ kind: 'backfill', id }));
  const unapproved: Hold[] = facts.dag.spec.approval && !hasApproval(facts, 'approved') ? [{ kind: 'approval' }] : [];
  const { holds: upstream, waitRounds } = withinRounds(facts);
  return {
    holds: [
      ...(previous ? holdOfPrevious(facts, previous) : []),
      ...lacking,
      ...(facts.upstream?.unready ?? []),
      ...upstream,
      ...claims,
      ...unapproved,
    ],
    waitRounds,
  };
}

/** The backfills that have claimed a partition or the one before it, or have left it a request. */
export function backfillsOver({ claimedBy, requests }: Partition, previous: Partition | undefined): string[] {
  const left = requests.map((request) => (request.cause === 'backfill' ? request.backfill.id : undefined));
  return unique([claimedBy, previous?.claimedBy, ...left].filter((id) => id !== undefined));
}

/** How a partition would keep a later one waiting; `null` if it would not. */
export function stateAsPrevious(partition: Partition, isWithdrawn: boolean): PartitionHold['state'] | null {
  if (isBusy(partition)) return 'busy';
  if (partition.outcome === 'failed') return 'failed';
  if (partition.outcome === null) return 'unbuilt';
  return isWithdrawn ? 'withdrawn' : null;
}

function holdOfPrevious({ dag }: Facts, previous: Previous): Hold[] {
  const { name, partition, withdrawal, isBeyondSkipped, isExcused, isInSameRun } = previous;
  const state = stateAsPrevious(partition, withdrawal !== null);
  // Marking a partition as skipped is the way past one that cannot be built.
  const isPassed = state === 'unbuilt' ? isBeyondSkipped || isExcused : state === 'failed' && isBeyondSkipped;
  if (state === null || isPassed || (isInSameRun && !withdrawal)) return [];
  return [{ kind: 'previous', dagId: dag.id, id: name.id, key: name.key, state }];
}

/** Under steady input there is never a quiet moment, so after enough rounds a partition waits only for what is older. */
function withinRounds({ partition, upstream }: Facts): ReturnType<typeof holdsOf> {
  // The time that a person takes to mend a failure is no steady input.
  const before = upstream?.unready?.some(isFailure) ? undefined : partition.waitRounds;
  const found = upstream?.lagging.filter((hold) => !isPartitionHold(hold) || hold.state !== 'behind') ?? [];
  if (!upstream || found.length === 0) return { holds: [], waitRounds: before };
  const sinceOf = (hold: Hold): string => (hold.kind === 'event' ? hold.workId : ('runId' in hold && hold.runId) || '');
  const older = found.filter((hold) => before && (isBroken(hold) || sinceOf(hold) < before.since));
  const count = (before?.count ?? 0) + 1;
  const isNewRound = older.length === 0 && count <= ROUNDS_PER_DAG * upstream.depth + 2;
  return {
    waitRounds: isNewRound ? { since: upstream.readAt, count } : before,
    // The last is the likeliest to end last, which spares a look after each of the others.
    holds: (isNewRound ? found : older).reverse().sort((a, b) => Number(isFailure(b)) - Number(isFailure(a))),
  };
}

/** Whether the wait may last until a person acts or new data comes, so that no run of the partition is in sight. */
export function isParked(hold: Hold | undefined): boolean {
  return hold !== undefined && (['approval', 'reference', 'previous'].includes(hold.kind) || isFailure(hold));
}

/** Whether the partition runs by itself once it is approved, and the partitions before it have been. */
export function awaitsPerson({ spec }: DagNode, hold: Hold): boolean {
  return hold.kind === 'approval' || (spec.approval === true && hold.kind === 'previous' && hold.state === 'busy');
}

export function isBroken(hold: Hold): boolean {
  return isPartitionHold(hold) && hold.isBroken === true;
}

function isFailure(hold: Hold): boolean {
  return isPartitionHold(hold) && hold.state === 'failed';
}
