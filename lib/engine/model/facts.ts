// What `decide` is told about a partition, and how its inputs compare with those of its last build.

import { digest } from '../../common/digest.js';
import type { DagNode, Edge } from '../../define/graph.js';
import type { ReferenceSpec } from '../../define/manifest.js';
import type { Member } from '../../partitions/mapping/mapping.js';
import type { ParsedKey, PartitionName } from '../../partitions/partitioning.js';
import type { Bounds } from '../../partitions/time/timeline.js';
import type { Hold } from './holds.js';
import type { InputCount } from './input-counts.js';
import { hasRun, type Partition } from './partition.js';
import { type BuildRef, type Changes, type Input, type ReadInput, sourceKey, withdrawalOf } from './version.js';
import type { Withdrawal } from './views.js';

/** A partition's inputs on one edge. */
export interface Match {
  readonly edge: Edge;
  /** In the order of their ids. */
  readonly inputs: readonly Input[];
  readonly count: InputCount;
  /** The members that it still lacks. If any one input will do, that is all of them or none. */
  readonly missing: readonly Member[];
  /** Inputs on which the mapper now fails. They stay among `inputs`, since nobody can say that they are none. */
  readonly failures: readonly { readonly input: Input; readonly reason: string }[];
}

/** An input that creates no partition. `event` is an asset without keys, under a DAG without partitions. */
export interface Choice {
  readonly asset: string;
  readonly how: ReferenceSpec['kind'] | 'event';
  /** What a run would read now. It may be withdrawn: nothing older is taken in its place. */
  readonly chosen: Input | undefined;
  readonly lastEvent?: string;
}

/** The nearest earlier partition of the same segment that is not marked as skipped, or else the first. */
export interface Previous {
  readonly name: PartitionName;
  readonly partition: Partition;
  readonly withdrawal: Withdrawal | null;
  /** The builds that made its data and are not withdrawn. A later partition stands on them. */
  readonly builds: readonly BuildRef[];
  /** The changes that have flowed into its last build. */
  readonly changes?: Changes;
  readonly isBeyondSkipped: boolean;
  /** It lies before the DAG's time, or its time was built under an earlier cron. */
  readonly isExcused: boolean;
  readonly isInSameRun?: boolean;
}

export interface Lag {
  /** What has yet to pass a change on to the partition's inputs, or to finish rewriting one. */
  readonly lagging: readonly Hold[];
  /** What the DAG lists in `after`, and has yet to exist or to catch up. */
  readonly unready: readonly Hold[];
  /** The most DAGs that a change passes through on its way here. */
  readonly depth: number;
  /** Changes with any deploy that may change how the inputs are built. */
  readonly definitions: string;
  /** An id from the time of reading. */
  readonly readAt: string;
}

/** Where a partition lies among the DAG's. No action depends on it. */
export interface Surroundings {
  readonly isPaused?: boolean;
  /** The starts of the partitions that ought to exist by now. */
  readonly due?: Bounds;
  /** It lies before the DAG's time, and a consumer's partition waits for it. */
  readonly isNeededEarly?: boolean;
  /** It has no record, and all of its time was built under an earlier cron. */
  readonly isCovered?: boolean;
}

export interface Facts extends Surroundings {
  readonly dag: DagNode;
  /** `null` for a DAG without partitions, and for a partition that a deploy has done away with. */
  readonly parsed: ParsedKey | null;
  /** Under today's definitions. */
  readonly name: PartitionName;
  /** Blank if it has no record. */
  readonly partition: Partition;
  readonly isRecorded: boolean;
  readonly matches: readonly Match[];
  readonly references: readonly Choice[];
  readonly differences: Differences;
  /** The current version of each of its own outlets. */
  readonly outlets: readonly Input[];
  readonly previous: Previous | null;
  /** The state of each backfill that has to do with it. */
  readonly backfills: ReadonlyMap<string, string>;
  /** Loaded only where it can matter. */
  readonly upstream?: Lag;
}

/** The last build, against what a run would read now. */
export interface Differences {
  /** Inputs with a newer version, or another choice, than the build read. */
  readonly changed: readonly Input[];
  /** Inputs that the build went without. */
  readonly added: readonly Input[];
  /** What the build read, and is no input any more. */
  readonly lost: readonly ReadInput[];
  /** The versions of `latest` inputs that still count, although there may be newer ones. */
  readonly kept: readonly ReadInput[];
  /** Why a version that the build stood on is withdrawn. */
  readonly withdrawal: Withdrawal | null;
}

export interface Reading {
  readonly inputs: readonly ReadInput[];
  readonly withdrawal: Withdrawal | null;
  /** The current versions of those of its references that are no longer the choice. */
  readonly replaced: readonly Input[];
  /** Adopted history read some version of each `latest` input, even if none was on record. */
  readonly isAdoption?: boolean;
  readonly metReloadAt?: string;
}

export function currentInputs({ matches, references }: Pick<Facts, 'matches' | 'references'>): Input[] {
  return [...matches.flatMap(({ inputs }) => inputs), ...references.flatMap(({ chosen }) => chosen ?? [])];
}

export function compareInputs(found: Pick<Facts, 'dag' | 'matches' | 'references'>, reading: Reading): Differences {
  const now = new Map([...reading.replaced, ...currentInputs(found)].map((input) => [sourceKey(input), input]));
  const unmatched = new Map(reading.inputs.map((read) => [sourceKey(read), read]));
  const withdrawal =
    reading.withdrawal ??
    reading.inputs
      .map((read) => (read.isAccepted ? null : withdrawalOf(now.get(sourceKey(read)), read.version)))
      .find(Boolean) ??
    null;
  const [changed, added, kept]: [Input[], Input[], ReadInput[]] = [[], [], []];
  // A reload that comes out as the same data makes no new version, and yet a run beside it may have read a hole.
  const isRewritten = (input: Input | undefined): boolean =>
    input !== undefined && reading.metReloadAt !== undefined && input.outboxId > reading.metReloadAt;
  for (const input of found.matches.flatMap(({ inputs }) => inputs)) {
    const read = unmatched.get(sourceKey(input));
    unmatched.delete(sourceKey(input));
    if (read?.version !== input.version || isRewritten(input)) (read ? changed : added).push(input);
  }
  for (const { asset, how, chosen, lastEvent } of found.references) {
    const read = reading.inputs.find((each) => each.asset === asset);
    const isCompleted = read?.partial && !(chosen?.partial && now.get(sourceKey(read))?.partial);
    const isOutdated = isCompleted || (read && isRewritten(now.get(sourceKey(read))));
    const stands = read && how === 'latest' && found.dag.partitioning && !withdrawal && !isOutdated;
    if (read && (chosen || stands)) unmatched.delete(sourceKey(read));
    const isSame = read?.id === chosen?.id && read?.version === chosen?.version && read?.lastEvent === lastEvent;
    if (stands) kept.push(read);
    else if (!read && reading.isAdoption && how === 'latest' && found.dag.partitioning) continue;
    else if (chosen && (!isSame || isRewritten(chosen))) (read ? changed : added).push(chosen);
  }
  return { changed, added, lost: [...unmatched.values()], kept, withdrawal };
}

/** Leaves out the versions that the partition's last build is about to replace. */
export function deliveredOutlets({ last, outcome }: Partition, outlets: readonly Input[]): Input[] {
  // A first run may have written bad data and made no version. A run that skips leaves that in place.
  const counts = ({ version }: Input): boolean => version > 0 || outcome === 'skipped';
  return outlets.filter((outlet) => counts(outlet) && outlet.outboxId >= ownEntry(last?.outboxes, outlet.asset));
}

export function outletWithdrawal(partition: Partition, outlets: readonly Input[]): Withdrawal | null {
  return withdrawalOf(deliveredOutlets(partition, outlets).find((outlet) => withdrawalOf(outlet)));
}

/** An asset may be named like a member of every object, such as `constructor`. Empty if there is no entry. */
export function ownEntry(byAsset: Readonly<Record<string, string>> | undefined, asset: string): string {
  return byAsset && Object.hasOwn(byAsset, asset) ? String(byAsset[asset]) : '';
}

/** Whether the partition before it has been built again since its last build, or has to be. */
export function isBehindPrevious({ partition, previous }: Facts): boolean {
  if (!previous || !hasRun(partition)) return false;
  return previous.isInSameRun === true || previous.partition.generation !== partition.last?.previous;
}

/** For a run that starts on these facts: an id from when it found a reload of an input unfinished. */
export function reloadMetAt({ upstream }: Facts): string | undefined {
  return upstream?.lagging.some(({ kind }) => kind === 'reload') ? upstream.readAt : undefined;
}

/** Whether its last build counts as mixed. Only the definitions that it ran under can show that an input has caught up. */
export function isStillMixed({ partition: { last }, upstream }: Facts): boolean {
  return last?.mixedUnder !== undefined && (last.mixedUnder !== upstream?.definitions || upstream.lagging.length > 0);
}

export function waiverOf({
  name,
  matches,
}: Pick<Facts, 'name'> & { matches: readonly Pick<Match, 'count'>[] }): string {
  return digest([name.start, name.end, matches.map(({ count }) => count.expected)]);
}
