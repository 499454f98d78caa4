import fc from 'fast-check';
import { DateTime } from 'luxon';
import { describe, expect, test } from 'vitest';
import { take } from '../../lib/common/collections.js';
import { loadDefinitions } from '../../lib/define/load.js';
import { scheduleOf } from '../../lib/define/schedule.js';
import { wakeUpOf } from '../../lib/define/wake-up.js';
import { Partitioning } from '../../lib/partitions/partitioning.js';
import { Calendar, unitCalendar } from '../../lib/partitions/time/calendar.js';
import { parseCron } from '../../lib/partitions/time/cron.js';
import { ISO_FORMAT, timeFormat } from '../../lib/partitions/time/strftime.js';
import { Timeline } from '../../lib/partitions/time/timeline.js';
import { zoneNamed } from '../../lib/partitions/time/zone.js';
import { producer } from '../engine/pipelines.js';
import { cron, instant, SEEDED, zone } from './arbitraries.js';

const calendarOf = (text: string, name: string) => new Calendar(parseCron(text), zoneNamed(name));
const partitioningOf = (text: string, name: string, format = ISO_FORMAT) =>
  new Partitioning([new Timeline(calendarOf(text, name), timeFormat(format))]);

test('ticks agree from any start and in both directions', () => {
  fc.assert(
    fc.property(cron, zone, instant, fc.double({ min: 0, max: 0.999, noNaN: true }), (text, name, from, share) => {
      const ticks = take(calendarOf(text, name).between(from, Infinity), 60);
      const other = calendarOf(text, name);
      expect(take(other.between(-Infinity, ticks[59], true), 60).reverse()).toEqual(ticks);
      const between = ticks.slice(1).map((tick, index) => Math.floor(ticks[index] + (tick - ticks[index]) * share));
      expect(between.map((time) => other.next(time))).toEqual(ticks.slice(1));
      expect(between.map((time) => other.floor(time))).toEqual(ticks.slice(0, -1));
    }),
    SEEDED,
  );
});

test('a cron of all 24 hours fires exactly when the clock shows its minute', () => {
  fc.assert(
    fc.property(zone, instant, (name, near) => {
      const from = near - (near % 900_000);
      const quarters = Array.from({ length: 200 }, (_, index) => from + index * 900_000);
      const shown = quarters.filter((time) => DateTime.fromMillis(time, { zone: name }).minute === 45);
      expect([...calendarOf('45 * * * *', name).between(from, quarters[199])]).toEqual(shown);
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test('each partition has its own key and id, both lead back to it, and ids sort by time', () => {
  fc.assert(
    fc.property(cron, zone, instant, (text, name, from) => {
      const partitioning = partitioningOf(text, name);
      const parsedKeys = take(calendarOf(text, name).between(from, Infinity), 60).map((start) => [start]);
      const ids = parsedKeys.map((parsed) => partitioning.idOf(parsed));
      expect(parsedKeys.map((parsed) => partitioning.read(partitioning.keyOf(parsed)))).toEqual(parsedKeys);
      expect(ids.map((id) => partitioning.parseId(id))).toEqual(parsedKeys);
      expect(ids.toSorted()).toEqual(ids);
    }),
    SEEDED,
  );
});

test('naming a time changes no later answer, even if that time is no partition', () => {
  fc.assert(
    fc.property(cron, zone, instant, (text, name, from) => {
      const [used, unused] = [partitioningOf(text, name), partitioningOf(text, name)];
      const ticks = take(calendarOf(text, name).between(from, Infinity), 2);
      const times = [...ticks, ticks[0] + 1_000];
      const answersOf = (partitioning: Partitioning) =>
        times.map((time) => [partitioning.keyOf([time]), partitioning.parseId(partitioning.idOf([time]))]);
      for (const time of times) {
        expect(used.nameOf([time]).start).toBe(time);
        expect(answersOf(used)).toEqual(answersOf(unused));
      }
    }),
    SEEDED,
  );
});

test('windows tile time: every instant is in the one window that its wall clock names', () => {
  const unit = fc.constantFrom('day', 'week', 'month', 'quarter', 'year');
  fc.assert(
    fc.property(unit, zone, instant, (grain, name, time) => {
      const calendar = unitCalendar(grain, zoneNamed(name));
      const period = (at: number) =>
        DateTime.fromMillis(at, { zone: name }).setZone('utc', { keepLocalTime: true }).startOf(grain).toISO();
      const [start, end] = [calendar.floor(time), calendar.next(time)];
      expect(calendar.next(start)).toBe(end);
      expect([period(start), period(end - 1)]).toEqual([period(time), period(time)]);
      expect([period(start - 1), period(end)]).not.toContain(period(time));
    }),
    SEEDED,
  );
});

test("a timetable's UTC rule wakes for every one of its runs", () => {
  fc.assert(
    fc.property(cron, zone, instant, fc.nat(3_000), (text, timezone, from, minutes) => {
      const [spec] = loadDefinitions([producer('a', text, { timezone, delay: { minutes } })]).manifest.dags;
      const rule = wakeUpOf(spec);
      const runs = take(scheduleOf(spec)?.ticks(from, Infinity) ?? [], 80).map(
        (tick) => new Date(tick + minutes * 60_000),
      );
      expect(runs).toHaveLength(80);
      expect(
        runs.filter((at) => !rule?.hours.includes(at.getUTCHours()) || !rule.minutes.includes(at.getUTCMinutes())),
      ).toEqual([]);
    }),
    { ...SEEDED, numRuns: 80 },
  );
});

test('a tick that a gap pushes past midnight keeps its own date', () => {
  const partitioning = partitioningOf('30 23 * * *', 'America/Nuuk', '%Y-%m-%d');
  const ticks = take(calendarOf('30 23 * * *', 'America/Nuuk').between(Date.parse('2026-03-28'), Infinity), 3);
  expect(ticks.map((tick) => partitioning.keyOf([tick]))).toEqual(['2026-03-27', '2026-03-28', '2026-03-29']);
});

describe('a day that the zone skipped', () => {
  const timelineOf = (text: string, name = 'Pacific/Apia') => new Timeline(calendarOf(text, name), timeFormat('%F'));
  const keysOf = (timeline: Timeline, from: string, to: string) => {
    const { first, last } = timeline.readBounds(from, to);
    return [...timeline.starts(first, last)].map((start) => timeline.name(start));
  };

  test.each([
    ['@daily', ['2011-12-29', '2011-12-31', '2012-01-01']],
    ['30 23 * * *', ['2011-12-29', '2011-12-31', '2012-01-01']],
    ['0 6 * * SAT', ['2011-12-31']],
    ['0 6 30 * *', ['2011-12-30']],
  ])('%s has the keys %j, which lead back to their ticks', (text, keys) => {
    const timeline = timelineOf(text);
    expect(keysOf(timeline, '2011-12-29', '2012-01-01')).toEqual(keys);
    expect(keys.map((key) => timeline.name(timeline.parse(key)))).toEqual(keys);
  });

  test('is not another name for the next day', () => {
    expect(() => timelineOf('@daily').parse('2011-12-30')).toThrow('nearest are "2011-12-29" and "2011-12-31"');
  });

  test('as an upper bound leaves out the next day, as a skipped last hour does', () => {
    expect(keysOf(timelineOf('@daily'), '2011-12-29', '2011-12-30')).toEqual(['2011-12-29']);
    expect(keysOf(timelineOf('@daily'), '2011-12-30', '2011-12-30')).toEqual([]);
    for (const text of ['@daily', '30 23 * * *'])
      expect(keysOf(timelineOf(text, 'America/Nuuk'), '2026-03-28', '2026-03-28')).toEqual(['2026-03-28']);
  });
});

describe('a cron', () => {
  test.each([
    ['0 0 * * 0,7', '0 0 * * 0'],
    ['0 0 * * SUN,5-7', '0 0 * * 0,5,6'],
    ['0,*/30 1-3,2-4 1,1,L * *', '0,30 1-4 1,L * *'],
    ['0 22-2 * * *', '0 0,1,2,22,23 * * *'],
    ['50-10/10 23-3/2 * * *', '0,10,50 1,3,23 * * *'],
    ['0 0 30-2 NOV-feb *', '0 0 1,2,30,31 1,2,11,12 *'],
    ['0 0 * * FRI-MON', '0 0 * * 0,1,5,6'],
    ['0 0 * * 6-2/2', '0 0 * * 1,6'],
    ['0 0 * * 7-1,5L', '0 0 * * 0,1,5L'],
  ])('%s is %s', (text, plain) => {
    const [cron, other] = [parseCron(text), parseCron(plain)];
    const ticksOf = (each: string) => take(calendarOf(each, 'UTC').between(0, Infinity), 40);
    expect([cron.canonical, cron.unit]).toEqual([other.canonical, other.unit]);
    expect(ticksOf(text)).toEqual(ticksOf(plain));
  });

  test.each(['0 25-2 * * *', '0 0 5-0 * *', '0 22-2/0 * * *', '0 1,,2 * * *', '0 0 * * FRI-MOO', '0 0 * * 5#3,1'])(
    '%s is refused',
    (text) => expect(() => parseCron(text)).toThrow(`The cron "${text}" is not valid`),
  );
});

describe('a typed key', () => {
  const daily = partitioningOf('0 6 * * *', 'America/New_York');
  test.each([
    '2026-04-23',
    ' 2026-04-23 ',
    '2026/4/23',
    '20260423',
    '2026-04-23 6:00',
    '2026-04-23t06',
    '2026-04-23T06:00:00.000',
    '2026-04-23T10:00:00Z',
    '2026-04-23 10:00 UTC',
    '2026-04-23T06:00:00-0400',
  ])('%j becomes the DAG’s own spelling', (typed) => {
    expect(daily.keyOf(daily.read(typed))).toBe('2026-04-23T06:00:00');
  });

  test.each([
    [daily, '2026-04-23T07:00', /nearest are "2026-04-23T06:00:00" and "2026-04-24T06:00:00"/],
    [daily, '2026-04-23T06:00:00Z', /times are in America\/New_York/],
    [daily, '2026-02-30', /is not a time/],
    [daily, '04/05/2026', /is not a time. Write it like "2024-01-01T06:00:00"/],
    [daily, '2026-04', /covers more than one partition/],
    [
      partitioningOf('@hourly', 'America/New_York'),
      '2026-11-01T01:00',
      /"2026-11-01T01:00:00-04:00", "2026-11-01T01:00:00-05:00"/,
    ],
    [
      partitioningOf('@hourly', 'America/New_York'),
      '2026-03-08T02:00',
      /"2026-03-08T01:00:00" and "2026-03-08T03:00:00"/,
    ],
  ])('%#: one that names no single partition is refused', (partitioning, typed, message) => {
    expect(() => partitioning.read(typed)).toThrow(message);
  });
});
