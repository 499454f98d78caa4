import { fileURLToPath } from 'node:url';
import { mergeConfig, type ViteUserConfig } from 'vitest/config';

const source = (path: string): string => fileURLToPath(new URL(`../lib/${path}`, import.meta.url));

const COMMON: ViteUserConfig = {
  resolve: {
    alias: {
      'partiflow/aws': source('jobs/index.ts'),
      'partiflow/cdk': source('cdk/index.ts'),
      'partiflow/client': source('client.ts'),
      'partiflow/dbt': source('dbt/index.ts'),
      'partiflow/testing': source('testing.ts'),
      partiflow: source('index.ts'),
    },
  },
  test: {
    // A client that a test forgets to mock must not reach anyone's account.
    setupFiles: ['test/cloud/rig/loopback-guard.cjs'],
    globalSetup: ['test/scratch.ts'],
    env: {
      AWS_ACCESS_KEY_ID: 'dummy',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_ENDPOINT_URL: 'http://127.0.0.1:1',
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    },
    // One for each core. By default a machine with two would use only one.
    maxWorkers: '100%',
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
};

/** The settings of a suite that runs against the sources. */
export function suite(test: ViteUserConfig['test']): ViteUserConfig {
  return mergeConfig(COMMON, { test });
}
