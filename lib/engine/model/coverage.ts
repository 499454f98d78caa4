// What remains of partitions that were built under a calendar which has since been redeployed.
import { firstIndex } from '../../common/collections.js';
import type { Partitioning, PartitionName } from '../../partitions/partitioning.js';

type Window = Pick<PartitionName, 'segment' | 'start' | 'end'>;

export function isFromOlderCalendar({ timeline }: Partitioning, { start, end }: Window): boolean {
  if (!timeline || start === null) return false;
  return !timeline.calendar.has(start) || timeline.calendar.next(start) !== end;
}

/** Whether today's definitions have this partition, with this window. */
export function isOfToday(partitioning: Partitioning, name: PartitionName): boolean {
  return partitioning.parseId(name.id) !== null && !isFromOlderCalendar(partitioning, name);
}

/** Tells whether a partition's whole window lies within these partitions, as a day does within its 24 hours. */
export function coverageOf(built: readonly Window[]): (partition: Window) => boolean {
  const stretches = new Map<string | null, [start: number, end: number][]>();
  for (const { segment, start, end } of built.toSorted((a, b) => Number(a.start) - Number(b.start))) {
    if (start === null || end === null) continue;
    const list = stretches.get(segment) ?? [];
    const last = list.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else list.push([start, end]);
    stretches.set(segment, list);
  }
  return ({ segment, start, end }) => {
    const list = stretches.get(segment) ?? [];
    const around = list[firstIndex(list, ([from]) => from > Number(start)) - 1];
    return around !== undefined && end !== null && end <= around[1];
  };
}
