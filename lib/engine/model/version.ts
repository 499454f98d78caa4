// A version of an asset partition, and what a build keeps of one.

import type { JsonObject } from '../../common/json.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import type { Withdrawal } from './views.js';

/** The one partition of an asset, or a DAG, without keys. */
export const UNKEYED: PartitionName = { id: '', key: '', start: null, end: null, segment: null };

/** How many of a partition's withdrawals its current version carries. */
export const WITHDRAWALS_KEPT = 5;

/** Names a build, in which a DAG's partition read its inputs. */
export interface BuildRef {
  readonly dagId: string;
  readonly partitionId: string;
  readonly buildId: string;
}

/**
 * By the asset at which changes began: the position of the newest version of it that has flowed into some data, followed
 * by `SEVERAL` if others have too. Inputs that agree on these cannot be mixed, so nothing upstream of them needs reading.
 */
export type Changes = Readonly<Record<string, string>>;

interface Content extends PartitionName {
  readonly version: number;
  readonly partial: boolean;
  readonly skipped: boolean;
  /** Left out if it is empty. */
  readonly metadata?: JsonObject;
}

/** Version 0 is a withdrawal that came before any version, and stands for none. */
export interface Version extends Content {
  readonly dataVersion?: string;
  /** The newest outbox to publish or invalidate the partition. An older outbox that comes late changes no content. */
  readonly outboxId: string;
  /** Set if such an older outbox made this version. That one tells the consumers. */
  readonly lateOutboxId?: string;
  /** Where the version's event is in the asset's log. Positions sort in the order of publication. */
  readonly position?: string;
  /** Left out for a version from outside. */
  readonly stoodOn?: BuildRef;
  readonly changes?: Changes;
  /** The last few of the partition's versions that were withdrawn, which may include this one. Version 0 is data yet to come. */
  readonly withdrawals?: readonly (Withdrawal & { readonly version: number })[];
  /** The key was a mistake, so `latest` and `asOf` pass over it. */
  readonly isForgotten?: boolean;
  readonly origin?: Origin;
}

/** The newest news of a partition from the deployment that shares it. */
export interface Origin {
  readonly version: number;
  /** The versions that it lists as withdrawn. */
  readonly withdrawn: readonly number[];
  readonly forgotten?: true;
  readonly at: number;
  /** How far the number of that version here is ahead of its number there. */
  readonly shift: number;
}

export interface Input extends Version {
  readonly asset: string;
}

/** An input as a build read it. */
export interface ReadInput extends Content {
  readonly asset: string;
  /** When the version was published, in ISO 8601. */
  readonly at?: string;
  /** A person marked the partition although this version was withdrawn. */
  readonly isAccepted?: boolean;
  /** For a DAG that runs after any event of the asset: the newest event by then. */
  readonly lastEvent?: string;
}

/** Why this version, or an earlier one of the same partition, was withdrawn. */
export function withdrawalOf(known: Version | undefined, version = known?.version): Withdrawal | null {
  const found = known?.withdrawals?.find((each) => each.version === version);
  if (!found) return null;
  const { version: _, ...withdrawal } = found;
  return withdrawal;
}

export function hasData({ version, skipped }: Version): boolean {
  return version > 0 && !skipped;
}

export function sourceKey({ asset, id }: { readonly asset: string; readonly id: string }): string {
  return `${asset}#${id}`;
}

const SEVERAL = '*';

export function joinChanges(all: readonly (Changes | undefined)[]): Changes {
  const joined = new Map<string, string>();
  for (const [asset, position] of all.flatMap((changes) => Object.entries(changes ?? {}))) {
    const other = joined.get(asset) ?? position;
    const [, newer = ''] = [other, position].sort();
    joined.set(asset, other === position ? position : newestIn(newer) + SEVERAL);
  }
  return Object.fromEntries(joined);
}

/** Whether data that was built from `before` can be told from data that was built from `after`. */
export function hasNewerChange(after: Changes, before: Changes = {}): boolean {
  const newest = new Map(Object.entries(before).map(([asset, position]) => [asset, newestIn(position)]));
  return Object.entries(after).some(([asset, position]) => newestIn(position) > (newest.get(asset) ?? position));
}

/** For data that went without an input, or read one that lagged. The same changes may yet come that way. */
export function asIncomplete(changes: Changes): Changes {
  return Object.fromEntries(Object.entries(changes).map(([asset, position]) => [asset, newestIn(position) + SEVERAL]));
}

/** The assets of which some data may lack a change that is in `all`. */
export function mayLackChanges(own: Changes | undefined, all: Changes): string[] {
  return Object.entries(all).flatMap(([asset, position]) => (own?.[asset] === newestIn(position) ? [] : asset));
}

function newestIn(position: string): string {
  return position.replace(SEVERAL, '');
}
