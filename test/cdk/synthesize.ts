import { mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { App, Stack } from 'aws-cdk-lib/core';
import { Pipelines, type PipelinesProps } from 'partiflow/cdk';
import { inject } from 'vitest';
import { Deployed } from './template.js';

export const scratch = mkdtempSync(join(inject('scratch'), 'partiflow-cdk-'));

export const SALES = 'examples/sales/pipelines.ts';

/** CDK's own validator fails the synthesis of this app, where by default it only warns. */
export function strictApp(outdir = mkdtempSync(join(scratch, 'out-'))): App {
  const context = { '@aws-cdk/core:validateAgainstDefaultRules': true, 'aws:cdk:enable-path-metadata': true };
  return new App({ outdir, context });
}

/** Writes a project whose pipelines.ts is `source`, with Partiflow's exports imported, and returns that file. */
export function entryOf(source: string, files: Record<string, string> = {}): string {
  const project = mkdtempSync(join(scratch, 'project-'));
  const names = 'Asset, CronPartitionTimetable, PartitionedAssetTimetable, Pool, Runner, dag, poll, python';
  const entry = `import { ${names} } from ${JSON.stringify(resolve('lib/index.ts'))};\n${source}`;
  for (const [path, text] of Object.entries({ ...files, 'pipelines.ts': entry })) {
    mkdirSync(dirname(join(project, path)), { recursive: true });
    writeFileSync(join(project, path), text);
  }
  return join(project, 'pipelines.ts');
}

export function construct(props: PipelinesProps, stackName = 'Test') {
  const stack = new Stack(strictApp(), 'Test', { stackName });
  return { stack, pipelines: new Pipelines(stack, 'Pipelines', props) };
}

export function synthesize(stack: Stack) {
  const assembly = (App.of(stack) as App).synth();
  const artifact = assembly.getStackArtifact(stack.artifactId);
  const deployed = new Deployed(artifact.template);
  return Object.assign(deployed, {
    bytes: readFileSync(artifact.templateFullPath).length,
    /** Of an asset that is one file. */
    textOf: (key: string) => readFileSync(join(assembly.directory, `asset.${key}`), 'utf8'),
    /** The folder that becomes a function's code. */
    codeOf: (path: string) => join(assembly.directory, `asset.${deployed.get(path).Code.S3Key.replace('.zip', '')}`),
  });
}
