// npm run simulate                       10,000 seeds, on every core
// npm run simulate -- --from 1 --to 50   some of them
// npm run simulate -- --tasks            jobs, pools and items in place of partitions
// npm run simulate -- --mixes            deep diamonds without faults
// npm run simulate -- --seed 17          one, with every commit printed
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { simulateMixes } from './mixes/simulate.js';
import { addUp, simulate } from './simulate.js';
import { simulateTasks } from './tasks/simulate.js';

const { values } = parseArgs({
  options: {
    from: { type: 'string', default: '1' },
    to: { type: 'string', default: '10000' },
    seed: { type: 'string' },
    stride: { type: 'string' },
    tasks: { type: 'boolean' },
    mixes: { type: 'boolean' },
  },
});
const [from, to] = [Number(values.from), Number(values.to)];
const flags = ['tasks', 'mixes'].flatMap((name) => (values[name] ? `--${name}` : []));
const run = values.tasks ? simulateTasks : values.mixes ? simulateMixes : simulate;

async function replay(seed: number) {
  const { violations } = await run(seed, { trace: console.log });
  console.log(violations.join('\n') || `Seed ${seed} passed.`);
  return violations.length === 0;
}

function printTotals(results) {
  console.log(addUp(results.map(({ runs, steps }) => ({ runs, steps }))));
  console.log('Faults:', addUp(results.map(({ injected }) => injected)));
  console.log('Seeds that deployed a change of:', addUp(results.map(({ changes }) => changes)));
  console.log(values.tasks ? 'Seen:' : 'Partitions before the repair:', addUp(results.map(({ states }) => states)));
}

async function share() {
  const results = [];
  const stride = availableParallelism();
  const workers = Array.from({ length: stride }, (_, index) =>
    fork(fileURLToPath(import.meta.url), [`--from=${from + index}`, `--to=${to}`, `--stride=${stride}`, ...flags]),
  );
  for (const worker of workers) {
    worker.on('message', (result) => {
      const { seed, violations } = result;
      if (violations.length > 0) console.log(`Seed ${seed} failed: ${violations[0]}`);
      if (results.push(result) % 1000 === 0) console.log(`${results.length} seeds done.`);
    });
  }
  await Promise.all(workers.map((worker) => once(worker, 'close')));
  const failed = results.filter(({ violations }) => violations.length > 0);
  if (!values.mixes) printTotals(results);
  console.log(`${results.length - failed.length} of ${to - from + 1} seeds passed.`);
  if (failed.length > 0)
    console.log(`To replay one: npm run simulate -- ${[...flags, '--seed', failed[0].seed].join(' ')}`);
  return results.length > 0 && results.length - failed.length === to - from + 1;
}

if (values.stride) {
  for (let seed = from; seed <= to; seed += Number(values.stride)) {
    const result = await run(seed).catch((error) => ({ seed, violations: [error.stack], runs: 0, steps: 0 }));
    await new Promise((resolve) => process.send(result, resolve));
  }
} else {
  process.exitCode = (await (values.seed ? replay(Number(values.seed)) : share())) ? 0 : 1;
}
