import { combinations } from '../common/collections.js';
import { PartiflowError } from '../common/errors.js';
import { compareText, LAST_CHARACTER, quote, quoteAll } from '../common/text.js';
import { cleanKey } from './key.js';
import { startOfTimeId, timeId } from './time/time-id.js';
import type { Bounds, Timeline } from './time/timeline.js';

/** A part of a key that is not a time. `values` is `null` if any text will do. */
export interface TextPart {
  readonly kind: 'text';
  readonly values: readonly string[] | null;
}

export type Part = Timeline | TextPart;

/** A key taken apart: a start instant for each time part, and the text of each other part. */
export type ParsedKey = readonly (number | string)[];

/** A partition as it is stored and shown. */
export interface PartitionName {
  readonly id: string;
  readonly key: string;
  readonly start: number | null;
  readonly end: number | null;
  readonly segment: string | null;
}

/** No key can hold it. */
const ID_SEPARATOR = '\u001f';

export const SEGMENT_SEPARATOR = '|';

export function textPart(values: readonly string[] | null): TextPart {
  return { kind: 'text', values };
}

/** The partitions that an asset or a DAG can have. */
export class Partitioning {
  /** Set if exactly one part is a time, so that each partition has a window. */
  readonly timeline: Timeline | null;
  readonly timeIndex: number;
  /** Ids lead with the time, so that a range of times is a range of ids. */
  private readonly idOrder: readonly number[];
  private listedSegments: readonly (readonly string[])[] | null | undefined;
  /** One partition is named many times on its way through the engine. */
  private lastNamed: { readonly parsed: ParsedKey; readonly name: PartitionName } | undefined;

  constructor(
    readonly parts: readonly Part[],
    readonly separators: readonly string[] = parts.slice(1).map(() => SEGMENT_SEPARATOR),
  ) {
    const times = parts.filter((part) => part.kind === 'time');
    this.timeline = times.length === 1 ? (times[0] as Timeline) : null;
    this.timeIndex = this.timeline ? parts.indexOf(this.timeline) : -1;
    this.idOrder = [...parts.keys()].sort((a, b) => Number(b === this.timeIndex) - Number(a === this.timeIndex));
  }

  /** True if nothing is known of its keys. */
  get isOpen(): boolean {
    const [only] = this.parts;
    return this.parts.length === 1 && only?.kind === 'text' && only.values === null;
  }

  /** Every combination of the parts other than the time, in id order; `null` if they cannot be listed. */
  get segments(): readonly (readonly string[])[] | null {
    if (this.listedSegments === undefined) {
      const lists = this.parts
        .filter((part) => part !== this.timeline)
        .map((part) => part.kind === 'text' && part.values);
      const sorted = lists.map((list) => (list ? list.toSorted(compareText) : []));
      this.listedSegments = lists.every(Boolean) ? combinations(sorted) : null;
    }
    return this.listedSegments;
  }

  withTimeline(timeline: Timeline): Partitioning {
    return new Partitioning(this.parts.with(this.timeIndex, timeline), this.separators);
  }

  timeOf(parsed: ParsedKey): number {
    return parsed[this.timeIndex] as number;
  }

  at(parsed: ParsedKey, start: number): ParsedKey {
    return parsed.with(this.timeIndex, start);
  }

  /** One key per listed segment. */
  keysAt(start: number): ParsedKey[] {
    return (this.segments ?? []).map((segment) =>
      this.timeline ? (segment as ParsedKey).toSpliced(this.timeIndex, 0, start) : segment,
    );
  }

  has(parsed: ParsedKey): boolean {
    return this.parts.every((part, index) =>
      part.kind === 'time'
        ? part.has(parsed[index] as number)
        : (part.values?.includes(parsed[index] as string) ?? true),
    );
  }

  keyOf(parsed: ParsedKey): string {
    const known = this.knownName(parsed);
    if (known) return known.key;
    const names = this.parts.map((part, at) => (part.kind === 'time' ? part.name(parsed[at] as number) : parsed[at]));
    return names.map((name, index) => `${this.separators[index - 1] ?? ''}${name}`).join('');
  }

  idOf(parsed: ParsedKey): string {
    const known = this.knownName(parsed);
    if (known) return known.id;
    const ids = this.idOrder.map((index) => {
      const part = this.parts[index];
      return part?.kind === 'time' ? timeId(part.calendar, parsed[index] as number) : parsed[index];
    });
    return ids.join(ID_SEPARATOR);
  }

  /** An id respelled to sort by segment, and then by time. */
  segmentFirst(id: string): string {
    const [time, ...rest] = id.split(ID_SEPARATOR);
    return [...rest, time].join(ID_SEPARATOR);
  }

  segmentOf(parsed: ParsedKey): string | null {
    const texts = parsed.filter((value) => typeof value === 'string');
    return texts.length > 0 && !this.isOpen ? texts.join(SEGMENT_SEPARATOR) : null;
  }

  nameOf(parsed: ParsedKey): PartitionName {
    const known = this.knownName(parsed);
    if (known) return known;
    const start = this.timeline && this.timeOf(parsed);
    const name = {
      id: this.idOf(parsed),
      key: this.keyOf(parsed),
      start,
      end: this.timeline?.calendar.next(start as number) ?? null,
      segment: this.segmentOf(parsed),
    };
    this.lastNamed = { parsed, name };
    return name;
  }

  /** `null` if the id is not one of today's partitions, as after a redeploy. */
  parseId(id: string): ParsedKey | null {
    const { lastNamed } = this;
    if (lastNamed?.name.id === id && this.has(lastNamed.parsed)) return lastNamed.parsed;
    const ids = id.split(ID_SEPARATOR);
    if (ids.length !== this.parts.length) return null;
    const parsed = this.parts.map((part, index) => {
      const text = ids[this.idOrder.indexOf(index)] as string;
      return part.kind === 'time' ? startOfTimeId(part.calendar, text) : text;
    });
    return !parsed.includes(null) && this.has(parsed as ParsedKey) ? (parsed as ParsedKey) : null;
  }

  /** Ids between which every partition that starts within the bounds lies. */
  idRange({ first, last }: Bounds): { from?: string; to?: string } {
    const calendar = this.timeline?.calendar;
    if (!calendar) return {};
    return {
      ...(Number.isFinite(first) && { from: timeId(calendar, calendar.floor(first)) }),
      ...(Number.isFinite(last) && { to: timeId(calendar, calendar.floor(last)) + ID_SEPARATOR + LAST_CHARACTER }),
    };
  }

  /** Reads a key as a person would type it, without asking whether that partition exists. */
  parse(typed: unknown): ParsedKey {
    const key = cleanKey(typed);
    let rest = key;
    return this.parts.map((part, index) => {
      const separator = this.separators[index];
      const end = separator === undefined ? rest.length : rest.indexOf(separator);
      const text = rest.slice(0, Math.max(end, 0)).trim();
      if (text === '') {
        const shape = `${this.parts.length} parts, as in ${quote(this.example())}`;
        throw new PartiflowError('invalid', `The key ${quote(key)} lacks a part. Give ${shape}.`);
      }
      rest = rest.slice(end + (separator?.length ?? 0));
      return part.kind === 'time' ? part.parse(text) : text;
    });
  }

  /** Reads a typed key, and throws unless it names a partition. */
  read(typed: unknown): ParsedKey {
    const parsed = this.parse(typed);
    for (const [index, part] of this.parts.entries()) {
      const value = parsed[index];
      if (part.kind === 'text') checkSegment(value as string, part.values);
      else if (!part.has(value as number)) throw part.noSuchPartition(cleanKey(typed), value as number);
    }
    return parsed;
  }

  /** A few partitions, for checks made at load. Empty if a part can be any text. */
  samples(times: number): ParsedKey[] {
    const lists = this.parts.map(
      (part): ParsedKey => (part.kind === 'time' ? part.samples(times) : (part.values ?? [])),
    );
    return combinations(lists.map((list) => list.slice(0, times)));
  }

  example(): string {
    const parsed = this.parts.map((part) =>
      part.kind === 'time' ? (part.samples(1)[0] ?? part.calendar.next(0)) : (part.values?.[0] ?? '<text>'),
    );
    return this.keyOf(parsed);
  }

  private knownName(parsed: ParsedKey): PartitionName | undefined {
    const { lastNamed } = this;
    return lastNamed?.parsed.every((value, index) => value === parsed[index]) ? lastNamed.name : undefined;
  }
}

export const OPEN: Partitioning = new Partitioning([textPart(null)]);

export function checkSegment(segment: string, allowed: readonly string[] | null): void {
  if (allowed === null || allowed.includes(segment)) return;
  throw new PartiflowError('invalid', `${quote(segment)} is not an allowed value. Use one of ${quoteAll(allowed)}.`);
}
