// Safeguards are taken away, one at a time, to show that the simulation notices.
import { expect, test } from 'vitest';
import { type Options, simulate } from './simulate.js';

test.each<[string, Options, RegExp]>([
  ['the sweeper', { withoutSweeper: true }, /Work is left/],
  ['the condition on slots', { withoutConditionsOn: /^dag#.*#state$/ }, /passed its cap/],
  ['the condition on tasks', { withoutConditionsOn: /#tasks#/ }, /Two handlers at once/],
  ['the condition on partitions', { withoutConditionsOn: /^dag#.*#partitions$/ }, /two runs at once|ran twice/],
  ['the conditions on assets', { withoutConditionsOn: /^asset#/ }, /was published twice/],
  ['the condition on runs', { withoutConditionsOn: /#runs$/ }, /after its run was stopped|written again/],
  [
    'the conditions on backfills',
    { withoutConditionsOn: /backfill/ },
    /The backfill .* passed its cap|of the backfill/,
  ],
])('it goes red without %s', async (_, options, expected) => {
  let violation: string | undefined;
  for (let seed = 1; seed <= 1_000 && !violation; seed++) {
    violation = (await simulate(seed, { ...options, isShort: true })).violations.find((each) => expected.test(each));
  }
  expect(violation).toMatch(expected);
});
