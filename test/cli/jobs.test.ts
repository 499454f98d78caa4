import { expect, it } from 'vitest';
import { eventually, Project, useBuiltCommand } from './command.js';

useBuiltCommand();

it('a start that is killed is repeated under its key, and cancel stops the job and hands on its slot', async () => {
  const project = Project.fromFixture('jobs.ts');
  project.write('hold started');
  const first = project.start('trigger', 'query');
  await project.reaches('started');
  await first.kill();
  project.remove('hold started');

  const other = project.start('trigger', 'files');
  await other.says('waits for a slot of the pool "warehouse"');
  await project.reaches('started', 2);
  expect((await project.run('pools')).stdout).toMatch(
    /1 of 1 slot in use.*holds +1 +query.*waits +1 +files +- +load\[0\]/s,
  );
  const { runId } = await project.json('show', 'query');
  await eventually(async () =>
    expect((await project.run('show', 'query')).stdout).toContain('Query: https://example.com/q1'),
  );

  // The other process stops the job, and could do so before the command first looks at the run.
  project.write('hold cancel q1 cancelled');
  const cancelling = project.start('cancel', 'query', runId);
  await cancelling.says('Stopping its jobs');
  project.remove('hold cancel q1 cancelled');
  expect(await cancelling.ended).toMatchObject({ code: 0, stdout: expect.stringContaining('They are stopped') });
  expect((await other.ended).code).toBe(0);
  const [start, , again, , cancel, ...loads] = project.traced();
  expect([again, cancel, loads.sort()]).toEqual([start, 'cancel q1 cancelled', ['load a', 'load b', 'load c']]);
});

it('cancel stops a job itself when no other process is at work', async () => {
  const project = Project.fromFixture('jobs.ts');
  const trigger = project.start('trigger', 'query');
  await trigger.says('polling');
  await trigger.kill();

  const { runId } = await project.json('show', 'query');
  expect(await project.json('cancel', 'query', runId)).toMatchObject({ code: 0, state: 'cancelled' });
  expect(project.traced().at(-1)).toBe('cancel q1 cancelled');
});

it('an item that kills its process fails alone, and the command leads to it and reruns only that', async () => {
  const project = Project.fromFixture('jobs.ts');
  project.nodeOptions = ['--max-old-space-size=64'];
  expect((await project.run('trigger', 'fatal')).code).toBe(1);

  const { stdout } = await project.run('show', 'fatal');
  expect(stdout).toContain('3 items: 2 success, 1 failed');
  expect((await project.shell(stdout.match(/partiflow items .*/)[0])).stdout).toMatch(/^1 +huge +failed .*memory/m);
  project.write('enough memory');
  expect((await project.shell(stdout.match(/partiflow rerun .*/)[0])).code).toBe(0);
});
