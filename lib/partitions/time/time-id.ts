// A time partition's stored identity. It names the period that the partition starts in, so a redeploy that changes the
// key format or the time of day still finds what was built. Ids of one calendar sort by time. They are a stored format.
import { DAY, HOUR, toIso } from '../../common/time.js';
import type { Calendar } from './calendar.js';
import { readIso } from './span.js';

/** 1970-01-05 was a Monday. */
const FIRST_MONDAY = 4 * DAY;

export function timeId(calendar: Calendar, start: number): string {
  const { unit } = calendar.cron;
  if (unit === 'minute' || unit === 'hour') {
    // In UTC, where no hour repeats. An hour's first tick takes the hour's id.
    const isFirst = calendar.next(Math.floor(start / HOUR) * HOUR - 1) >= start;
    if (!isFirst) return toIso(start).slice(0, 16);
    // Printing a time is slow, and the hours of a day share one.
    const midnight = Math.floor(start / DAY) * DAY;
    return toIso(midnight).slice(0, 11) + String(Math.floor((start - midnight) / HOUR)).padStart(2, '0');
  }
  const wall = calendar.wallOf(start);
  const date = new Date(
    unit === 'week' ? Math.floor((wall - FIRST_MONDAY) / (7 * DAY)) * 7 * DAY + FIRST_MONDAY : wall,
  );
  const day = toIso(date.getTime()).slice(0, 10);
  const quarter = `${day.slice(0, 4)}-Q${Math.floor(date.getUTCMonth() / 3) + 1}`;
  return { day, week: `${day}W`, month: day.slice(0, 7), quarter, year: day.slice(0, 4) }[unit];
}

/** `null` if the id belongs to another calendar. */
export function startOfTimeId(calendar: Calendar, id: string): number | null {
  const earliest = earliestStart(calendar, id);
  if (Number.isNaN(earliest)) return null;
  const start = calendar.next(earliest - 1);
  return timeId(calendar, start) === id ? start : null;
}

function earliestStart(calendar: Calendar, id: string): number {
  if (/^\d{4}-\d\d-\d\dT\d\d(:\d\d)?$/.test(id)) return Date.parse(id.length === 13 ? `${id}:00Z` : `${id}Z`);
  const wall = readIso(id.replace(/W$/, ''))?.wall;
  if (wall === undefined) return Number.NaN;
  // The day's first instant may hold a tick that a gap pushed over from the day before.
  const start = calendar.next(calendar.zone.resolve(wall, 'first') - 1);
  return calendar.wallOf(start) < wall ? start + 1 : start;
}
