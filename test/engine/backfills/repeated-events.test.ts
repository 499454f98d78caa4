import { expect, test } from 'vitest';
import { loadDefinitions } from '../../../lib/define/load.js';
import { createOperations } from '../../../lib/engine/api/operations.js';
import { lookAt } from '../../../lib/engine/runs/changes.js';
import { VirtualHost } from '../../../lib/local/memory/virtual-host.js';
import { consumer, DAYS, gate, nothing, producer } from '../pipelines.js';

const day = '2026-03-01';

test("a backfill's event that comes again after its consumer's visit gives that consumer no second run of the backfill", async () => {
  const held = gate();
  const definitions = loadDefinitions([producer('a', '@daily', DAYS), consumer('b', 'a', undefined, {}, held.pass)]);
  const host = new VirtualHost(definitions, { now: Date.UTC(2026, 3), retention: null, patience: 0, log: nothing });
  const operations = createOperations(host.engine);
  const { id } = await operations.backfill('a', { from: day, to: day, maxActiveRuns: 1 });
  const settled = host.settle();
  await held.reached;

  const event = { asset: 'a', partitionKey: day, version: 1, dagId: 'a', runId: null };
  await lookAt(host.engine, 'b', [{ id: day, request: { cause: 'asset', event }, backfill: { id, downstream: true } }]);
  await operations.emit('a', { partitionKey: day });
  held.open();
  await settled;
  expect((await operations.runs('b')).items.map(({ cause }) => cause)).toEqual(['backfill', 'asset']);
});
