import { Asset, latest, PartitionedAssetTimetable } from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { expect, test } from 'vitest';
import { consumer, DAYS, external, feed, journal, producer, single, stateOf } from '../pipelines.js';

const [now, key] = ['2026-03-01T12:00:00Z', '2026-03-01'];

async function ready(options = {}) {
  const { work, take, broken } = journal();
  const schedule = new PartitionedAssetTimetable({ assets: external('totals', '@daily', DAYS) });
  const dags = [
    single('send', { schedule, approval: true, ...options }, work),
    consumer('archive', 'send', undefined, {}, work),
  ];
  const local = await localPipelines(dags, { now });
  await feed(local, 'totals', [key]);
  const asked = () => local.notices().flatMap(({ type, detail }) => (type === 'Approval Needed' ? detail.token : []));
  return { local, take, broken, asked };
}

test('a ready partition waits without a slot, asks once, and runs when it is approved', async () => {
  const { local, take, asked } = await ready();
  await local.advanceTo('2026-03-03T00:00:00Z');
  const [token] = asked();
  expect(await local.explain('send', key)).toMatchObject({
    state: 'waiting',
    reason: 'It waits for a person to approve it.',
    approval: { token },
    runs: [],
  });
  expect([asked(), take(), (await local.approvals()).items]).toEqual([[token], [], [{ dagId: 'send', key, token }]]);
  expect((await local.causes()).items[0]).toMatchObject({ kind: 'approval', dagId: 'send' });
  expect(await local.approve('send', key, { token, reason: 'Totals agree' })).toMatchObject({
    approvedBy: { reason: 'Totals agree' },
  });
  await local.settle();
  expect([take(), (await local.approvals()).items]).toEqual([['send 03-01', 'archive 03-01'], []]);
  await expect(local.approve('send', key)).rejects.toThrow('it is built, and does not wait for approval');
});

test('an adoption takes in history, but leaves alone what a person was asked about or has declined', async () => {
  const { local, take } = await ready();
  await feed(local, 'totals', ['2026-02-27', '2026-02-28']);
  await local.decline('send', '2026-02-27');
  const { id } = await local.adopt({ from: '2026-02-26', to: '2026-02-28', dagId: 'send' });
  await local.settle();
  const { leftAlone } = await local.getAdoption(id);
  expect(leftAlone.filter(({ dagId }) => dagId === 'send').map(({ key }) => key)).toEqual(['2026-02-27', '2026-02-28']);
  expect([take(), await stateOf(local, 'send', '2026-02-26'), (await local.approvals()).items.length]).toEqual([
    [],
    'built',
    2,
  ]);
});

test('a correction asks again, and refuses a click on what was shown before', async () => {
  const { local, take, asked } = await ready();
  await local.emit('totals', { partitionKey: key });
  await expect(local.approve('send', key, { token: asked()[0] })).rejects.toThrow('have changed since');
  await local.settle();
  await local.approve('send', key, { token: asked()[1] });
  await local.settle();
  await feed(local, 'totals', [key]);
  expect([take(), asked().length, await stateOf(local, 'send', key)]).toEqual([
    ['send 03-01', 'archive 03-01'],
    3,
    'stale',
  ]);
});

test('a person is shown the version of a latest input that the approved run then reads', async () => {
  const assets = [external('totals', '@daily', DAYS), latest(new Asset('rates'))];
  const local = await localPipelines(
    [single('send', { schedule: new PartitionedAssetTimetable({ assets }), approval: true })],
    { now },
  );
  const versions = (inputs) => inputs.map(({ asset, version }) => `${asset} v${version}`).sort();
  for (const version of [1, 2]) {
    await local.emit('rates');
    await feed(local, 'totals', [key]);
    const { inputs, approval } = await local.explain('send', key);
    await local.approve('send', key, { token: approval.token });
    await local.settle();
    const read = [`rates v${version}`, `totals v${version}`];
    expect([versions(inputs), versions((await local.lineage('send', key)).items)]).toEqual([read, read]);
  }
});

test('a token is refused once a deploy has swapped the input for another asset with the same version', async () => {
  const on = (id) => new PartitionedAssetTimetable({ assets: external(id, '@daily', DAYS) });
  const define = (id, other) => [
    single('send', { schedule: on(id), approval: true }),
    single('other', { schedule: on(other) }),
  ];
  const local = await localPipelines(define('totals', 'estimates'), { now });
  for (const id of ['totals', 'estimates']) await feed(local, id, [key]);
  const { token } = (await local.explain('send', key)).approval;
  await local.redeploy(define('estimates', 'totals'));
  await expect(local.approve('send', key, { token })).rejects.toThrow('have changed since');
});

test('a correction while the approved run is queued takes that run back', async () => {
  const { local, take, asked } = await ready();
  await local.pause('send');
  await local.approve('send', key);
  await feed(local, 'totals', [key]);
  await local.resume('send');
  await local.settle();
  expect([take(), asked().length, await stateOf(local, 'send', key)]).toEqual([[], 2, 'waiting']);
});

test('a trigger, a backfill, a deadline, a mark and an event are no way round it', async () => {
  const { local, take } = await ready({ deadline: { after: { hours: 1 }, action: 'run' } });
  const triggered = await local.trigger('send', { partitionKey: key, params: { copy: true } });
  expect(await local.trigger('send', { partitionKey: key })).toEqual({ ...triggered, awaitsApproval: true });
  const { id } = await local.backfill('send', { from: key, to: key, reprocess: 'all' });
  await local.advanceTo('2026-03-02T02:00:00Z');
  await expect(local.trigger('send')).rejects.toThrow('Give a key');
  for (const state of ['built', 'skipped'])
    await expect(local.mark('send', key, state)).rejects.toThrow('needs an approval');
  await expect(local.emit('send', { partitionKey: key })).rejects.toThrow('needs an approval');
  expect([take(), (await local.getBackfill(id)).state]).toEqual([[], 'success']);
  expect((await local.explain('send', key)).approval.params).toEqual({ copy: true });
  expect((await local.approve('send', key)).runId).toBe(triggered.runId);
  await local.settle();
  expect(take()).toEqual(['send 03-01', 'archive 03-01']);
});

test('an approval serves one run: its failure can be rerun on the same inputs, and nothing else', async () => {
  const { local, take, broken } = await ready();
  broken.add('send 03-01');
  await local.approve('send', key);
  await local.settle();
  broken.clear();
  await local.rerun('send', key);
  await local.settle();
  await expect(local.rerun('send', key, { from: 'work' })).rejects.toThrow('a new approval');
  await local.trigger('send', { partitionKey: key });
  await local.settle();
  expect(take()).toEqual(['send 03-01', 'send 03-01', 'archive 03-01']);
});

test('declining fails no run, says who and why, and lets the partition be skipped', async () => {
  const { local, take, asked } = await ready();
  await local.decline('send', key, { reason: 'Totals differ' });
  await local.settle();
  expect((await local.explain('send', key)).reason).toContain('A person declined it. The reason: Totals differ.');
  expect([(await local.runs('send')).items, (await local.approvals()).items, asked().length]).toEqual([[], [], 1]);
  await local.mark('send', key, 'skipped');
  await local.settle();
  expect(take()).toEqual(['archive 03-01']);
});

test('a tick waits too, and a deploy that removes the option lets it run', async () => {
  const { work, take } = journal();
  const local = await localPipelines([producer('d', '@daily', DAYS, { approval: true }, work)], { now });
  await local.advanceTo('2026-03-02T01:00:00Z');
  expect(take()).toEqual([]);
  await local.redeploy([producer('d', '@daily', DAYS, {}, work)]);
  await local.settle();
  expect(take()).toEqual(['d 03-01']);
  await expect(localPipelines([single('d', { schedule: new Asset('a'), approval: true })])).rejects.toThrow(
    'this DAG has none',
  );
});

test('a backfill under dependsOnPast asks for each partition of its range in turn, and does not fail', async () => {
  const { work, take } = journal();
  const keys = ['2026-02-25', '2026-02-26', '2026-02-27'];
  const totals = external('totals', '@daily', DAYS);
  const local = await localPipelines([consumer('other', totals)], { now });
  await feed(local, 'totals', keys);
  const schedule = new PartitionedAssetTimetable({ assets: totals });
  await local.redeploy([single('send', { schedule, approval: true, dependsOnPast: true, startDate: keys[0] }, work)]);
  const { id } = await local.backfill('send', { from: keys[0], to: keys[2] });
  await local.settle();
  expect(await local.getBackfill(id)).toMatchObject({ state: 'success', counts: { waiting: 3, blocked: 0 } });
  for (const each of keys) {
    expect((await local.approvals()).items).toMatchObject([{ key: each }]);
    await local.approve('send', each).then(local.settle);
  }
  expect([take(), (await local.approvals()).items]).toEqual([['send 02-25', 'send 02-26', 'send 02-27'], []]);
});

test('repeating a trigger that was declined says so, and names no run', async () => {
  const { local } = await ready();
  await local.trigger('send', { partitionKey: key, id: 'once' });
  await local.decline('send', key);
  await expect(local.trigger('send', { partitionKey: key, id: 'once' })).rejects.toThrow('was declined');
  expect(await local.trigger('send', { partitionKey: key, id: 'twice' })).toMatchObject({ awaitsApproval: true });
});

test('a dry run counts a partition that needs approval as waiting, as the backfill then does', async () => {
  const { local } = await ready();
  await local.approve('send', key).then(local.settle);
  const options = { from: key, to: key, reprocess: 'all' };
  const dry = await local.backfill('send', { ...options, dryRun: true });
  const { id } = await local.backfill('send', options);
  await local.settle();
  const counts = { total: 0, runs: 0, blocked: 0, waiting: 1 };
  expect([dry, await local.getBackfill(id)]).toMatchObject([{ counts }, { counts, state: 'success' }]);
});
