// Faults are put into the engine, one at a time, to show that the simulation finds them.
import { expect, test, vi } from 'vitest';
import { simulateMixes } from './mixes/simulate.js';
import { type Options, simulate } from './simulate.js';

const fault = vi.hoisted(() => ({ name: '' }));

vi.mock('../../lib/engine/model/partition.js', async (original) => {
  const real = await original();
  return { ...real, haveSameWindow: (a, b) => fault.name === 'window' || real.haveSameWindow(a, b) };
});
vi.mock('../../lib/engine/store/builds.js', async (original) => {
  const real = await original();
  const dependentsOfBuild = (build) =>
    real.dependentsOfBuild(fault.name === 'lineage' ? { ...build, buildId: '' } : build);
  return { ...real, dependentsOfBuild };
});
vi.mock('../../lib/engine/facts/reloads.js', async (original) => {
  const real = await original();
  const findReloads = async (...args) =>
    (await real.findReloads(...args)).filter(({ state }) => fault.name !== 'reload' || state !== 'failed');
  return { ...real, findReloads };
});

vi.mock('../../lib/engine/model/version.js', async (original) => {
  const real = await original();
  return { ...real, asIncomplete: (changes) => (fault.name === 'mix' ? changes : real.asIncomplete(changes)) };
});

test('it finds a mix that a mixed run has hidden from its readers', async () => {
  fault.name = 'mix';
  const plain = { dependsOnPast: undefined, partitionsPerRun: undefined, minutes: 0, hasDataVersion: false };
  const steer = { ...plain, onLateData: 'mark-stale' } as const;
  let violation: string | undefined;
  for (let seed = 1; seed <= 1_000 && !violation; seed++)
    [violation] = (await simulateMixes(seed, { steer })).violations;
  expect(violation).toMatch(/mixes two versions/);
});

test.each<[string, string, RegExp, Options]>([
  [
    'window',
    'a changed window that still counts as built',
    /its run had another window/,
    { change: 'zones', severity: { deploy: 1, rollback: 0 } },
  ],
  ['lineage', 'a withdrawal that stops short of what a build has published', /stands on/, {}],
  [
    'reload',
    'a run on an input whose reload broke off',
    /the reload of .* broke off/,
    { severity: { 'failed rebuild': 10 } },
  ],
])('it finds %s: %s', async (name, _, expected, options) => {
  fault.name = name;
  let violation: string | undefined;
  for (let seed = 1; seed <= 1_000 && !violation; seed++) {
    violation = (await simulate(seed, { ...options, isShort: true })).violations.find((each) => expected.test(each));
  }
  expect(violation).toMatch(expected);
});
