import { messageOf, PartiflowError } from '../../common/errors.js';
import { LIMITS } from '../../common/limits.js';
import { formatCount, quote } from '../../common/text.js';
import type { ParsedKey, Partitioning } from '../partitioning.js';
import { EXTEND_THE_LIST, type Timeline } from '../time/timeline.js';

/** An input that a target can have. Any source that is routed to its id fills it. */
export interface Member {
  readonly memberId: string;
  /** The source that would fill it; `null` if the mapper cannot say. */
  readonly source: ParsedKey | null;
  /** What to call it when there is no source. */
  readonly label?: string;
  /** Other spellings of the source sort between these two. */
  readonly near?: readonly [ParsedKey, ParsedKey];
}

export interface Route {
  readonly target: ParsedKey;
  /** A source that fills none of the target's members is an input, but completes nothing. */
  readonly memberId: string;
}

/** Stands for the partitions that a longer list of starts will bring. Nothing fills it, so its target waits for them. */
export const UNLISTED: Member = { memberId: 'unlisted', source: null, label: `later periods (${EXTEND_THE_LIST})` };

/** A mapper, compiled against the partitions that it will be given. */
export interface Mapping {
  readonly from: Partitioning;
  readonly to: Partitioning;
  /** Whether `members` lists precisely the sources that reach a target. Even so, one may be `UNLISTED`. */
  readonly exact: boolean;
  /** `null` if any one input will do. */
  readonly wait: { readonly minimum?: number } | null;
  /** Throws for a key that it rejects. */
  routes(source: ParsedKey): Route[];
  members(target: ParsedKey): Member[];
  /** Set if targets read later periods. Those that end by the time that it gives read nothing after `now`. */
  readonly settledBy?: (now: number) => number;
  /** Set if its windows differ much in size. Checks made at load try the targets that hold these instants. */
  readonly widestAt?: readonly number[];
}

/** How the mapping of one key ended. A failure is never an empty list of routes. */
export type Routing =
  | { readonly kind: 'routes'; readonly routes: readonly Route[] }
  | { readonly kind: 'filtered' | 'failed'; readonly reason: string };

export function route(mapping: Mapping, source: ParsedKey): Routing {
  try {
    return { kind: 'routes', routes: mapping.routes(source) };
  } catch (error) {
    return { kind: error instanceof KeyFilteredOut ? 'filtered' : 'failed', reason: messageOf(error) };
  }
}

/** None if the mapper refuses the key. */
export function targetsOf(mapping: Mapping, source: ParsedKey): ParsedKey[] {
  const routing = route(mapping, source);
  return routing.kind === 'routes' ? routing.routes.map(({ target }) => target) : [];
}

/** Equal for equal keys, and quicker to make than an id. */
export function identityOf(parsed: ParsedKey): string {
  return parsed.join('\u001f');
}

export function exactMember(source: ParsedKey): Member {
  return { memberId: identityOf(source), source };
}

/** The one member of a target whose sources cannot be listed. */
export function anyMember(target: ParsedKey): string {
  return `*${identityOf(target)}`;
}

/** A rejection that the user asked for, which raises no alarm. */
export class KeyFilteredOut extends Error {}

/** A key that falls in none of the periods of a list. */
export class KeyOutsideList extends Error {
  constructor(
    key: string,
    /** The key's own time. */
    readonly instant: number,
    { calendar }: Timeline,
  ) {
    const [first, end] = [0, -1].map((index) => calendar.dateOf(calendar.listedTicks.at(index) as number));
    super(
      `The key ${quote(key)} is outside the periods of the StartOfPeriodMapper, which begin on ${first} and end before ${end}. To take it, ${EXTEND_THE_LIST}, deploy, and replay it.`,
    );
  }
}

export function badMapper(message: string): PartiflowError {
  return new PartiflowError('definition', message);
}

export function checkMemberCount(count: number): void {
  if (count <= LIMITS.windowMembers) return;
  throw new PartiflowError(
    'limit',
    `One partition would have more than ${formatCount(LIMITS.windowMembers)} inputs. Roll up in two steps, such as to days and then to years.`,
  );
}

export function checkTargetCount(count: number): void {
  if (count <= LIMITS.fanOut) return;
  throw new PartiflowError(
    'limit',
    `One key would map to ${formatCount(count)} keys, and the limit is ${formatCount(LIMITS.fanOut)}. Fan out in two steps, or to a coarser grain.`,
  );
}
