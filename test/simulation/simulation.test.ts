import { expect, test } from 'vitest';
import { simulateMixes } from './mixes/simulate.js';
import { addUp, simulate } from './simulate.js';
import { FAULTS } from './world.js';

const SEEDS = Array.from({ length: 200 }, (_, index) => index + 1);

test('200 seeds keep every guarantee, and between them meet every fault', async () => {
  const results = [];
  for (const seed of SEEDS) {
    const result = await simulate(seed);
    expect(result.violations, `npm run simulate -- --seed ${seed}`).toEqual([]);
    results.push(result);
  }
  expect(Object.keys(addUp(results.map(({ injected }) => injected))).sort()).toEqual([...FAULTS].sort());
  expect(Object.keys(addUp(results.map(({ states }) => states))).sort()).toEqual([
    'built',
    'failed',
    'missing',
    'partial',
    'skipped',
    'stale',
    'waiting',
  ]);
});

test('200 deep diamonds leave nothing built that is mixed or out of date', async () => {
  for (const seed of SEEDS)
    expect((await simulateMixes(seed)).violations, `npm run simulate -- --mixes --seed ${seed}`).toEqual([]);
});

test('a seed gives the same commits at the same times, and another seed does not', async () => {
  const [first, again, other] = [await simulate(7), await simulate(7), await simulate(8)];
  expect(again).toEqual(first);
  expect(other.history).not.toBe(first.history);
});
