// A version is as good as what it stood on, whatever its DAG has done since.
import * as api from 'partiflow';
import { localPipelines } from 'partiflow/testing';
import { describe, expect, test } from 'vitest';
import { consumer, DAYS, external, feed, journal, keysRun, producer, single, stateOf } from '../pipelines.js';
import { lasting, passMinutes } from '../slow-work.js';

const { Asset, asOf, dag, latest, PartitionedAssetTimetable } = api;
const now = '2026-04-01T00:00:00Z';
const DAY = '2026-03-10';
const raw = external('raw', '@daily', DAYS);
const sales = external('sales', '@daily', DAYS);
const BAD = { partitionKey: DAY, reason: 'Duplicate rows' };
const staleFromBadRows = { state: 'stale', reason: expect.stringContaining('Duplicate rows') };

/** Work whose next outcome the test chooses. */
function switchable() {
  const next = { outcome: 'succeeds' };
  const work = ({ skip }: api.TaskContext) => {
    if (next.outcome === 'skips') skip('No file');
    if (next.outcome === 'fails') throw new Error('boom');
  };
  return { next, work };
}

describe('a withdrawal reaches what stands on a version', () => {
  test.each(['skips', 'fails'])('after a later run of its DAG %s', async (outcome) => {
    const { next, work } = switchable();
    const dags = [consumer('clean', raw, undefined, {}, work), consumer('report', 'clean'), consumer('mail', 'report')];
    const local = await localPipelines(dags, { now });
    await feed(local, 'raw', [DAY]);
    next.outcome = outcome;
    await local.trigger('clean', { partitionKey: DAY }).then(local.settle);
    expect(await stateOf(local, 'report', DAY)).toBe('built');

    await local.invalidate('raw', BAD).then(local.settle);
    for (const id of ['report', 'mail']) expect(await local.explain(id, DAY)).toMatchObject(staleFromBadRows);
    expect((await local.health('report')).stale).toBe(1);

    next.outcome = 'succeeds';
    await feed(local, 'raw', [DAY]);
    expect([await stateOf(local, 'mail', DAY), await keysRun(local, 'mail')]).toEqual(['built', [DAY, DAY]]);
  });

  async function rerunOnNewerSnapshot(outcome: string) {
    const { next, work } = switchable();
    const prices = external('prices', '@daily', DAYS);
    const dags = [consumer('valued', [sales, asOf(prices)], undefined, {}, work), consumer('report', 'valued')];
    const local = await localPipelines(dags, { now });
    await feed(local, 'prices', ['2026-03-01']);
    await feed(local, 'sales', [DAY]);
    next.outcome = outcome;
    await feed(local, 'prices', ['2026-03-05']);
    expect([await keysRun(local, 'valued'), await stateOf(local, 'report', DAY)]).toEqual([[DAY, DAY], 'built']);
    return local;
  }

  test.each(['fails', 'skips'])('after a rerun on a newer asOf snapshot %s', async (outcome) => {
    const local = await rerunOnNewerSnapshot(outcome);
    await local.invalidate('prices', { ...BAD, partitionKey: '2026-03-01' }).then(local.settle);
    expect(await local.explain('report', DAY)).toMatchObject(staleFromBadRows);
  });

  test('and spares a version that never stood on the snapshot which a failed rerun read', async () => {
    const local = await rerunOnNewerSnapshot('fails');
    await local.invalidate('prices', { ...BAD, partitionKey: '2026-03-05' }).then(local.settle);
    expect(await stateOf(local, 'report', DAY)).toBe('built');
  });

  test.each([1, 3])('that was read through latest and has been built again %i times since', async (rebuilds) => {
    const dags = [consumer('dim', raw), consumer('report', [sales, latest(new Asset('dim'))])];
    const local = await localPipelines(dags, { now });
    await feed(local, 'raw', [DAY]);
    await feed(local, 'sales', [DAY]);
    for (let count = 0; count < rebuilds; count++) await local.trigger('dim', { partitionKey: DAY }).then(local.settle);
    expect(await stateOf(local, 'report', DAY)).toBe('built');

    await local.invalidate('raw', BAD).then(local.settle);
    expect(await local.explain('report', DAY)).toMatchObject(staleFromBadRows);
    await feed(local, 'raw', [DAY]);
    expect([await stateOf(local, 'report', DAY), await keysRun(local, 'report')]).toEqual(['built', [DAY, DAY]]);
  });

  test('that a DAG without partitions published, before it ran again on the same input', async () => {
    const dump = new Asset('dump');
    const dags = [single('dim', { schedule: [dump] }), consumer('report', [sales, latest(new Asset('dim'))])];
    const local = await localPipelines(dags, { now });
    await local.emit('dump').then(local.settle);
    await feed(local, 'sales', [DAY]);
    await local.trigger('dim').then(local.settle);
    await local.invalidate('dump', { reason: BAD.reason }).then(local.settle);
    expect(await local.explain('report', DAY)).toMatchObject(staleFromBadRows);
  });
});

describe('keys that a DAG without partitions names', () => {
  const dump = new Asset('dump');

  async function splitting(schedule: api.DagOptions['schedule']) {
    const keys = ['acme', 'globex'];
    const split = single('split', { schedule }, ({ outlet }) => outlet(new Asset('split')).addPartitions(keys));
    const local = await localPipelines([split, consumer('load', 'split'), consumer('report', 'load')], { now });
    await local.emit('dump').then(local.settle);
    return { local, keys };
  }

  test.each([
    ['the asset', [dump]],
    ['latest of the asset', latest(dump)],
  ])('are withdrawn with its input, when it is scheduled on %s', async (_, schedule) => {
    const { local, keys } = await splitting(schedule);
    await local.invalidate('dump', { reason: BAD.reason }).then(local.settle);
    for (const key of keys)
      for (const id of ['load', 'report']) expect(await local.explain(id, key)).toMatchObject(staleFromBadRows);
    await local.emit('dump').then(local.settle);
    for (const key of keys) expect(await stateOf(local, 'report', key)).toBe('built');
  });

  test('stay good if an earlier run named them from a good version', async () => {
    const { local, keys } = await splitting([dump]);
    keys.splice(0, 2, 'initech');
    await local.emit('dump').then(local.settle);
    await local.invalidate('dump', { reason: BAD.reason }).then(local.settle);
    expect([await stateOf(local, 'load', 'acme'), await stateOf(local, 'load', 'initech')]).toEqual(['built', 'stale']);
  });
});

describe("items that name keys never publish the run's own key", () => {
  test.each([
    ['the list is empty', []],
    ['no item has a key to name', [[], []]],
  ])('when %s', async (_, secondDay) => {
    const files = new Asset('files');
    const schedule = new api.CronPartitionTimetable('@daily', DAYS);
    const scan = dag('scan', { schedule }, ({ task }) => {
      const each = task('list', ({ partition }) => (partition.key === DAY ? [['2026-01-01']] : secondDay));
      task('name', { each, outlets: [files] }, ({ item, outlet }) => outlet(files).addPartitions(item));
    });
    const local = await localPipelines([scan, consumer('load', files)], { now });
    for (const partitionKey of [DAY, '2026-03-11']) await local.trigger('scan', { partitionKey }).then(local.settle);
    expect((await local.runs('scan')).items.map(({ state }) => state)).toEqual(['success', 'success']);
    expect((await local.events('files')).items.map(({ partitionKey }) => partitionKey)).toEqual(['2026-01-01']);
    expect(await keysRun(local, 'load')).toEqual(['2026-01-01']);
  });
});

describe('a function mapper that throws', () => {
  async function builtAndThenBroken() {
    const mapper = { throws: false };
    const map = (key: string) => {
      if (mapper.throws) throw new Error('The lookup is down');
      return key;
    };
    const local = await localPipelines([consumer('clean', raw, map), consumer('report', 'clean')], { now });
    await feed(local, 'raw', [DAY]);
    mapper.throws = true;
    return { local, mapper };
  }

  test('on a new version leaves the partition stale in every answer, until the event is replayed', async () => {
    const { local, mapper } = await builtAndThenBroken();
    await feed(local, 'raw', [DAY]);
    expect({
      explained: await stateOf(local, 'clean', DAY),
      listed: (await local.partitions('clean')).items.map(({ state }) => state),
      filtered: (await local.partitions('clean', { state: 'stale' })).items.length,
      counted: (await local.health('clean')).stale,
    }).toEqual({ explained: 'stale', listed: ['stale'], filtered: 1, counted: 1 });

    mapper.throws = false;
    await local.replay((await local.rejected()).items[0].id).then(local.settle);
    expect([await stateOf(local, 'clean', DAY), await keysRun(local, 'clean')]).toEqual(['built', [DAY, DAY]]);
  });

  test('does not keep a withdrawal from what was built', async () => {
    const { local } = await builtAndThenBroken();
    await local.invalidate('raw', BAD).then(local.settle);
    for (const id of ['clean', 'report']) expect(await local.explain(id, DAY)).toMatchObject(staleFromBadRows);
    expect((await local.health('report')).stale).toBe(1);
  });

  test('on one key does not keep the withdrawal of another input from what was built', async () => {
    let throws = false;
    const map = (key: string) => (throws ? JSON.parse('{') : key);
    const join = consumer('join', [raw, sales], undefined, { partitionMapperConfig: { raw: map } });
    const local = await localPipelines([join, consumer('report', 'join')], { now });
    for (const asset of ['raw', 'sales']) await feed(local, asset, [DAY]);
    throws = true;
    await feed(local, 'raw', [DAY]);
    await local.invalidate('sales', BAD).then(local.settle);
    expect(await local.explain('report', DAY)).toMatchObject(staleFromBadRows);
  });
});

describe('a run on mixed versions', () => {
  /** `last` reads `raw` directly and through `middle`, which takes ten minutes. */
  async function diamond() {
    const middle = new Asset('middle');
    const versionOf = async ({ upstream }: api.TaskContext) => (await upstream(raw)).partitions[0].version;
    const finish = async (context: api.TaskContext) => {
      context.outlet(middle).metadata = { raw: await versionOf(context) };
    };
    const wasMixed: boolean[] = [];
    const dags = [
      dag('middle', { schedule: new PartitionedAssetTimetable({ assets: raw }) }, ({ task }) => {
        task('work', { outlets: [middle] }, lasting(10, { finish }));
      }),
      consumer('last', [raw, middle], undefined, {}, async (context) => {
        wasMixed.push((await context.upstream(middle)).partitions[0].metadata.raw !== (await versionOf(context)));
      }),
    ];
    const local = await localPipelines(dags, { now });
    await feed(local, 'raw', [DAY]);
    await passMinutes(local, 15);
    expect(wasMixed.splice(0)).toEqual([false]);
    return { local, wasMixed };
  }

  test('is never built while its input changes every 7 minutes, and the last run is whole', async () => {
    const { local, wasMixed } = await diamond();
    for (let minute = 0; minute < 210; minute++) {
      const runs = wasMixed.length;
      if (minute % 7 === 0) await local.emit('raw', { partitionKey: DAY });
      await passMinutes(local, 1);
      if (!wasMixed.at(-1)) continue;
      const { state, reason } = await local.explain('last', DAY);
      expect(state, `minute ${minute}`).toBe('stale');
      if (wasMixed.length > runs) expect(reason).toContain('mixed');
    }
    expect(wasMixed.length).toBeGreaterThan(0);
    await passMinutes(local, 60);
    expect([wasMixed.at(-1), await stateOf(local, 'last', DAY)]).toEqual([false, 'built']);
  });

  test('that a person triggered is stale and says so, and runs again once the middle has caught up', async () => {
    const { local, wasMixed } = await diamond();
    await local.pause('middle');
    await feed(local, 'raw', [DAY]);
    await local.trigger('last', { partitionKey: DAY }).then(local.settle);
    expect(wasMixed).toEqual([true]);
    expect(await local.explain('last', DAY)).toMatchObject({
      state: 'stale',
      reason: expect.stringContaining('mixed'),
    });
    expect((await local.health('last')).stale).toBe(1);
    await local.resume('middle');
    await passMinutes(local, 15);
    expect([wasMixed, await stateOf(local, 'last', DAY)]).toEqual([[true, false], 'built']);
  });

  const onlyMarks = { onLateData: 'mark-stale' } as const;
  const staleAndMixed = { state: 'stale', reason: expect.stringContaining('mixed') };

  test('stays stale through a rerun of the middle that publishes nothing new', async () => {
    const middle = new Asset('middle');
    const schedule = new PartitionedAssetTimetable({ assets: raw, ...onlyMarks });
    const dags = [
      dag('middle', { schedule }, ({ task }) => {
        task('tidy', { after: [task('work', { outlets: [middle] }, () => {})] }, lasting(10));
      }),
      consumer('last', [raw, middle]),
    ];
    const local = await localPipelines(dags, { now });
    for (const _ of ['first', 'correction']) await feed(local, 'raw', [DAY]).then(() => passMinutes(local, 15));
    expect(await local.explain('last', DAY)).toMatchObject(staleAndMixed);
    await local.rerun('middle', DAY, { from: 'tidy' });
    await passMinutes(local, 15);
    expect(await local.explain('last', DAY)).toMatchObject(staleAndMixed);
  });

  test('stays stale through a deploy that removes the middle and its rollback, until it is marked', async () => {
    const [middle, last] = [
      consumer('middle', raw, undefined, onlyMarks),
      consumer('last', [raw, new Asset('middle')]),
    ];
    const local = await localPipelines([middle, last], { now });
    await feed(local, 'raw', [DAY, DAY]);
    for (const dags of [[last], [middle, last], [last]]) {
      await local.redeploy(dags);
      await passMinutes(local, 60);
      expect(await local.explain('last', DAY)).toMatchObject(staleAndMixed);
    }
    await local.mark('last', DAY, 'built').then(local.settle);
    expect(await stateOf(local, 'last', DAY)).toBe('built');
  });

  test('is found where the older version comes through a run that was itself mixed', async () => {
    const [first, middle, mixer] = [new Asset('first'), new Asset('middle'), new Asset('mixer')];
    const dags = [
      consumer('first', raw),
      consumer('middle', first, undefined, onlyMarks),
      consumer('mixer', [first, middle]),
      consumer('last', [first, mixer]),
    ];
    const local = await localPipelines(dags, { now });
    await feed(local, 'raw', [DAY]);
    await local.trigger('first', { partitionKey: DAY }).then(local.settle);
    for (const dagId of ['mixer', 'last']) expect(await local.explain(dagId, DAY)).toMatchObject(staleAndMixed);
  });

  test('is found where the newer version is the first to be built from an input', async () => {
    const [first, middle] = [new Asset('first'), new Asset('middle')];
    const dags = [
      consumer('first', raw),
      consumer('middle', [first, raw], undefined, onlyMarks),
      consumer('last', [first, middle]),
    ];
    const local = await localPipelines(dags, { now });
    await local.mark('first', DAY, 'built');
    await local.pause('first');
    await feed(local, 'raw', [DAY]);
    await local.trigger('middle', { partitionKey: DAY }).then(local.settle);
    await local.resume('first').then(local.settle);
    expect(await local.explain('last', DAY)).toMatchObject(staleAndMixed);
  });
});

describe('explain mentions an input that is itself stale', () => {
  const mentionsClean = { state: 'built', reason: expect.stringMatching(/clean.*stale|stale.*clean/) };

  test('from late data, and stops once that input is rebuilt', async () => {
    const dags = [consumer('clean', raw, undefined, { onLateData: 'mark-stale' }), consumer('report', 'clean')];
    const local = await localPipelines(dags, { now });
    await feed(local, 'raw', [DAY, DAY]);
    expect(await local.explain('report', DAY)).toMatchObject(mentionsClean);
    await local.rebuildStale().then(local.settle);
    expect((await local.explain('report', DAY)).reason).not.toContain('stale');
  });

  test('from a new codeVersion', async () => {
    const under = (codeVersion: string) => [
      producer('clean', '@daily', DAYS, { codeVersion }),
      consumer('report', 'clean'),
    ];
    const local = await localPipelines(under('1'), { now });
    await local.trigger('clean', { partitionKey: DAY }).then(local.settle);
    await local.redeploy(under('2'));
    expect(await local.explain('report', DAY)).toMatchObject(mentionsClean);
  });
});

describe('a partition that was built at 00:00, with its deadline at 06:00', () => {
  const partitionKey = '2026-03-31';

  async function builtInTime(timetable = {}) {
    const { work, broken } = journal();
    const report = consumer('report', raw, undefined, { deadline: { after: { hours: 6 } }, ...timetable }, work);
    const local = await localPipelines([report], { now: '2026-03-31T12:00Z' });
    await local.advanceTo(now);
    await feed(local, 'raw', [partitionKey]);
    await local.advanceTo('2026-04-01T01:00Z');
    const alertsAtSeven = async () => {
      await local.advanceTo('2026-04-01T07:00Z');
      return (await local.alerts()).items.map((alert) => alert.partitionKey);
    };
    return { local, broken, alertsAtSeven };
  }

  test('has an alert if its input is invalidated at 01:00, until it is built again', async () => {
    const { local, alertsAtSeven } = await builtInTime();
    await local.invalidate('raw', { partitionKey });
    expect(await alertsAtSeven()).toEqual([partitionKey]);
    expect(local.notices().filter(({ type }) => type === 'Deadline Missed')).toHaveLength(1);
    await feed(local, 'raw', [partitionKey]);
    expect((await local.alerts()).items).toEqual([]);
  });

  test('has an alert if a correction leaves it stale', async () => {
    const { local, alertsAtSeven } = await builtInTime({ onLateData: 'mark-stale' });
    await feed(local, 'raw', [partitionKey]);
    expect(await alertsAtSeven()).toEqual([partitionKey]);
  });

  test('has an alert if its run on a correction fails', async () => {
    const { local, broken, alertsAtSeven } = await builtInTime();
    broken.add('report 03-31');
    await feed(local, 'raw', [partitionKey]);
    expect(await alertsAtSeven()).toEqual([partitionKey]);
  });

  test('has no alert if it is repaired in time', async () => {
    const { local, alertsAtSeven } = await builtInTime();
    await local.invalidate('raw', { partitionKey }).then(local.settle);
    await feed(local, 'raw', [partitionKey]);
    expect(await alertsAtSeven()).toEqual([]);
  });
});
