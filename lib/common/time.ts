import { memoize } from './collections.js';

export const SECOND = 1_000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** A length of elapsed time, such as `{ minutes: 5 }`. A day is 24 hours. */
export interface Duration {
  readonly days?: number;
  readonly hours?: number;
  readonly minutes?: number;
  readonly seconds?: number;
  readonly milliseconds?: number;
}

export function toMillis({ days = 0, hours = 0, minutes = 0, seconds = 0, milliseconds = 0 }: Duration): number {
  return Math.round(days * DAY + hours * HOUR + minutes * MINUTE + seconds * SECOND + milliseconds);
}

/** A run's id, its partition's id and its date all come from the same few times. */
const isoOf = memoize((time: number): string => new Date(time).toISOString(), 64);

export function toIso(time: number): string;
export function toIso(time: number | null): string | null;
export function toIso(time: number | null): string | null {
  return time === null ? null : isoOf(time);
}

export function describeDuration(millis: number): string {
  const units = { day: DAY, hour: HOUR, minute: MINUTE, second: SECOND };
  const [unit, size] = Object.entries(units).find(([, each]) => millis % each === 0) ?? ['millisecond', 1];
  return `${millis / size} ${unit}${millis === size ? '' : 's'}`;
}
