import { append, firstIndex, unique, uniqueBy } from '../../../common/collections.js';
import { compareText } from '../../../common/text.js';
import type { Edge } from '../../../define/graph.js';
import { identityOf, type Member, type Route, route } from '../../../partitions/mapping/mapping.js';
import type { ParsedKey } from '../../../partitions/partitioning.js';
import { emptyCount, fillMembers, type InputCount } from '../../model/input-counts.js';
import type { Engine } from '../../ports.js';
import { ofAsset } from '../../store/layout.js';
import { rankOf, withdrawalOf } from '../../store/versions.js';
import { coverageOf, isFromOlderCalendar } from './coverage.js';
import { type Input, toInput } from './input-records.js';
import { rangesOfMembers, readMembers } from './read-members.js';

/** One partition's inputs on one edge. */
export interface Match {
  readonly edge: Edge;
  /** In the order of their ids. */
  readonly inputs: readonly Input[];
  readonly count: InputCount;
  /** What it still lacks. If any one input will do, that is all of them or none. */
  readonly missing: readonly Member[];
  /** Inputs on which the mapper now fails. They stay among `inputs`, since nobody can say that they are none. */
  readonly failures: readonly { readonly input: Input; readonly reason: string }[];
}

/** The partitions of one edge's asset that are known to exist, or are supposed to, and the targets that each feeds. */
export class Sources {
  private readonly byId = new Map<string, Input>();
  /** By target: the sources that reach it, and the member that each fills. */
  private readonly reach = new Map<string, (Route & { readonly id: string })[]>();
  private readonly routed = new Map<string, string | null>();
  /** Those built under an older calendar, in the order of their ids. */
  private older: Input[] | null = null;
  /** Set if a target's members name all its sources, so that none needs mapping. */
  private readonly goesById: boolean;

  /** The edge must be prepared before a source is added. */
  constructor(readonly edge: Edge) {
    this.goesById = edge.mapping.exact && edge.mapping.from.timeline !== null && !edge.usesFunction;
  }

  has(id: string): boolean {
    return this.byId.has(id);
  }

  /** The newest version counts. */
  add(input: Input): void {
    if (rankOf(input) <= rankOf(this.byId.get(input.id))) return;
    this.byId.set(input.id, input);
    this.older = null;
    if (!this.goesById) this.map(input.id);
  }

  /** Adds what is stored of these targets' members. `except` is an id that the caller will add. */
  async load(engine: Engine, targets: readonly ParsedKey[], except?: string): Promise<void> {
    const { asset, mapping } = this.edge;
    const all = targets.flatMap((target) => mapping.members(target));
    const members = targets.length > 1 ? uniqueBy(all, ({ memberId }) => memberId) : all;
    const stored = await readMembers(engine, ofAsset(asset).partitions, mapping.from, members, except);
    if (stored.length > 0) await this.edge.prepare();
    for (const each of stored) this.add(toInput(asset, each, each));
  }

  /** `known` are the ids of sources that have been its inputs, or are said to be. They must have been added. */
  match(target: ParsedKey, known: readonly string[] = []): Match {
    const { edge, byId } = this;
    const { from, wait } = edge.mapping;
    const members = edge.mapping.members(target);
    const fillers = new Map<string, string>();
    const ids = new Set<string>();
    for (const { memberId, source } of this.goesById ? members : []) {
      const id = source && from.idOf(source);
      if (id === null || !byId.has(id)) continue;
      fillers.set(memberId, id);
      ids.add(id);
    }
    for (const id of known) if (!ids.has(id)) this.map(id);
    for (const { id, memberId } of this.reach.get(identityOf(target)) ?? []) {
      if (!fillers.has(memberId)) fillers.set(memberId, id);
      ids.add(id);
    }
    const filled = new Set(fillers.keys());
    this.addOlderCalendars(members, known, fillers, { filled, ids });
    const failures = known.flatMap((id) => {
      const [reason, input] = [this.routed.get(id), byId.get(id)];
      return reason && input ? { input, reason } : [];
    });
    for (const { input } of failures) ids.add(input.id);
    const inputs = [...ids].sort(compareText).map((id) => byId.get(id) as Input);
    const partialInputs = inputs.filter(({ partial }) => partial).length;
    const hasOlder = inputs.some((input) => isFromOlderCalendar(from, input)) || undefined;
    const causes = inputs.flatMap((input) => withdrawalOf(input) ?? []);
    const withdrawn = causes[0] && { count: causes.length, cause: causes[0] };
    const isUnfilled = filled.size === 0 && failures.length === 0;
    const expected = Number(isUnfilled && inputs.length > 0);
    const count = fillMembers(
      { ...emptyCount(edge), inputs: inputs.length, partialInputs, expected, hasOlder, withdrawn },
      edge,
      target,
      filled,
    );
    const missing = wait || isUnfilled ? members.filter(({ memberId }) => !filled.has(memberId)) : [];
    return { edge, inputs, count, missing, failures };
  }

  /** Whether a source of an older calendar may be among its inputs, though only the target's own records name it. */
  mayHaveOlder(target: ParsedKey): boolean {
    const { mapping } = this.edge;
    const end = this.allOlder().at(-1)?.end;
    return !!end && mapping.members(target).some(({ source }) => source && mapping.from.timeOf(source) < end);
  }

  /** Every partition that a source reaches. */
  targets(): ParsedKey[] {
    for (const id of this.byId.keys()) this.map(id);
    return [...this.reach.values()].map(([first]) => first?.target as ParsedKey);
  }

  /** The sources on which the mapper has failed so far. */
  failedIds(): string[] {
    return [...this.routed].flatMap(([id, reason]) => (reason === null ? [] : id));
  }

  /** Maps a source once, and keeps the reason if that fails. */
  private map(id: string): void {
    if (this.routed.has(id)) return;
    const source = this.edge.mapping.from.parseId(id);
    const routing = source && route(this.edge.mapping, source);
    this.routed.set(id, routing?.kind === 'failed' ? routing.reason : null);
    for (const { target, memberId } of routing?.kind === 'routes' ? routing.routes : [])
      append(this.reach, identityOf(target), { id, target, memberId });
  }

  /** What was built under an older calendar stands in for the members whose time it covers, until they are built. */
  private addOlderCalendars(
    members: readonly Member[],
    known: readonly string[],
    fillers: ReadonlyMap<string, string>,
    found: { readonly filled: Set<string>; readonly ids: Set<string> },
  ): void {
    const { from } = this.edge.mapping;
    const older = this.olderNear(members, known);
    if (!from.timeline || older.length === 0) return;
    const { calendar } = from.timeline;
    const isCovered = coverageOf(older);
    const olderIds = new Set(older.map(({ id }) => id));
    const open = new Map<string, { readonly isCovered: boolean }>();
    for (const { memberId, source } of members) {
      const filler = fillers.get(memberId);
      if (!source || (filler !== undefined && !olderIds.has(filler))) continue;
      const [segment, start] = [from.segmentOf(source), from.timeOf(source)];
      const isFilledNow = filler === undefined && isCovered({ segment, start, end: calendar.next(start) });
      if (isFilledNow) found.filled.add(memberId);
      open.set(`${start} ${segment}`, { isCovered: isFilledNow });
    }
    for (const { id, segment, start, end } of older.filter((each) => !found.ids.has(each.id))) {
      const starts = [...calendar.between(calendar.floor(Number(start)), Number(end) - 1)];
      const overlapped = starts.flatMap((each) => open.get(`${each} ${segment}`) ?? []);
      // One whose id is still a partition's belongs to that partition's own window, unless it is needed here.
      if (overlapped.some((member) => member.isCovered) || (overlapped.length > 0 && !from.parseId(id)))
        found.ids.add(id);
    }
  }

  /** Only those that a read for this one target would find, so that many targets read together match as each alone. */
  private olderNear(members: readonly Member[], known: readonly string[]): Input[] {
    const { from } = this.edge.mapping;
    const older = this.allOlder();
    if (older.length === 0) return [];
    const ranges = rangesOfMembers(from, members);
    const inRanges = (ranges ?? []).flatMap((range) =>
      older.slice(
        firstIndex(older, ({ id }) => compareText(id, range.from ?? '') >= 0),
        firstIndex(older, ({ id }) => compareText(id, range.to ?? '') > 0),
      ),
    );
    const named = [...known, ...members.flatMap(({ source }) => (source && !ranges ? from.idOf(source) : []))];
    const others = named.flatMap((id) => this.byId.get(id) ?? []).filter((each) => isFromOlderCalendar(from, each));
    return unique([...inRanges, ...others]);
  }

  private allOlder(): Input[] {
    this.older ??= [...this.byId.values()]
      .filter((source) => isFromOlderCalendar(this.edge.mapping.from, source))
      .sort((a, b) => compareText(a.id, b.id));
    return this.older;
  }
}

export function keysOf({ mapping }: Edge, members: readonly Member[]): string[] {
  return unique(members.flatMap(({ source, label }) => (source ? mapping.from.keyOf(source) : (label ?? []))));
}
