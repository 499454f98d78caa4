import { defineConfig } from 'vitest/config';
import { suite } from './test/settings.js';

/** These take minutes or need more than Node, so each has a command of its own. */
const OTHER_SUITES: string = 'test/{browser,cli,cloud,engine/scale,package,python,simulation,sql-peers}/**';
/** These mock a module, a client or the environment. The rest share a process, and import the engine and the CDK once. */
const ISOLATED: string[] = [
  '{test/aws,test/jobs,test/warehouses,examples/lake,docs/snippets/polling}/**/*.test.ts',
  'test/{cdk/team,examples/sales,scenarios/time-zones}.test.ts',
];

export default defineConfig({
  test: {
    projects: [
      suite({
        name: 'shared',
        include: ['{test,examples,docs/snippets}/**/*.test.ts'],
        exclude: [...ISOLATED, OTHER_SUITES, 'test/dbt/real/**', 'examples/python/**'],
        isolate: false,
        restoreMocks: true,
      }),
      suite({ name: 'isolated', include: ISOLATED }),
    ],
  },
});
