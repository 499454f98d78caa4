import type { ParsedKey } from '../../partitions/partitioning.js';
import type { KeyRange } from '../model/views.js';
import type { StagePlan } from './plan.js';

const MOST_RANGES = 50;

/** Runs of consecutive partitions, each within one segment. */
export function rangesOf({ dag: { partitioning }, planned }: StagePlan): KeyRange[] {
  if (!partitioning) return [];
  const { timeline } = partitioning;
  const ranges: { from: ParsedKey; to: ParsedKey; count: number }[] = [];
  const open = new Map<string, (typeof ranges)[number]>();
  for (const { parsed } of planned.filter(({ heldAs }) => heldAs !== 'waiting')) {
    const segment = String(timeline ? partitioning.at(parsed, 0) : parsed);
    const range = open.get(segment);
    if (range && timeline?.starts(partitioning.timeOf(range.to) + 1, partitioning.timeOf(parsed) - 1).next().done) {
      range.to = parsed;
      range.count++;
    } else {
      const next = { from: parsed, to: parsed, count: 1 };
      open.set(segment, next);
      ranges.push(next);
    }
  }
  return ranges
    .slice(0, MOST_RANGES)
    .map(({ from, to, count }) => ({ from: partitioning.keyOf(from), to: partitioning.keyOf(to), count }));
}
