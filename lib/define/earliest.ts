// Carries "this partition and all later ones" across an edge. The result is `Infinity` if they reach no time.

import { targetsOf } from '../partitions/mapping/mapping.js';
import type { ParsedKey, Partitioning } from '../partitions/partitioning.js';
import type { Edge } from './graph.js';

interface Side {
  readonly partitioning: Partitioning;
  /** The partitions of the other side that have to do with this key. */
  across(key: ParsedKey): ParsedKey[];
}

/** The start of the earliest target that a source feeds, of the sources that start at `first` or later. */
export function firstTargetFrom(edge: Edge, first: number): number {
  return firstAcross(first, sourceSide(edge), targetSide(edge));
}

/** The start of the earliest source that a target reads, of the targets that start at `first` or later. */
export function firstSourceFrom(edge: Edge, first: number): number {
  return firstAcross(first, targetSide(edge), sourceSide(edge));
}

function firstAcross(first: number, here: Side, there: Side): number {
  const { timeline } = there.partitioning;
  if (first === Infinity || !timeline || !here.partitioning.timeline) return Infinity;
  // A start date can cut off what the first partition reaches, and then a later one reaches further back.
  const [opening] = Number.isFinite(timeline.bounds.first) ? timeline.nearby(timeline.bounds.first, 1) : [];
  if (opening !== undefined && startsAcross(opening, there, here).some((start) => start >= first)) return opening;
  return startsAcross(first, here, there).reduce((earliest, start) => Math.min(earliest, start), Infinity);
}

/** Any one segment gives the times. */
function startsAcross(start: number, here: Side, there: Side): number[] {
  const [key] = here.partitioning.keysAt(start);
  return key ? here.across(key).map((each) => there.partitioning.timeOf(each)) : [];
}

/** A user's function is not called. */
function sourceSide({ mapping, usesFunction }: Edge): Side {
  return { partitioning: mapping.from, across: (source) => (usesFunction ? [] : targetsOf(mapping, source)) };
}

function targetSide({ mapping }: Edge): Side {
  const across = (target: ParsedKey): ParsedKey[] =>
    mapping.members(target).flatMap(({ source }) => (source ? [source] : []));
  return { partitioning: mapping.to, across };
}
