import { memoize } from '../../common/collections.js';
import { toIso } from '../../common/time.js';
import type { Clock } from '../ports.js';

const lastIssued: WeakMap<Clock, { at: number; count: number }> = new WeakMap();
const FOUR_DIGITS: number = 36 ** 4;

export const ID_PATTERN: RegExp = /^\d{8}T\d{9}-[0-9a-z]{9,12}$/;

const stampOf = memoize((time: number): string => toIso(time).replace(/[-:.Z]/g, ''), 1);

/** Sorts by time and then, within one process, by order of issue. */
export function newId(clock: Clock): string {
  const at = clock.now();
  const last = lastIssued.get(clock);
  const count = last?.at === at ? last.count + 1 : 0;
  lastIssued.set(clock, { at, count });
  return idAt(at, fourDigits(count) + randomTag(clock));
}

export function idAt(time: number, suffix: string): string {
  return `${stampOf(time)}-${suffix}`;
}

export function randomTag(clock: Clock): string {
  return fourDigits(clock.random() * FOUR_DIGITS) + fourDigits(clock.random() * FOUR_DIGITS);
}

function fourDigits(value: number): string {
  return Math.floor(value).toString(36).padStart(4, '0');
}
