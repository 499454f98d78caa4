// One scratch folder for a whole suite, since test files that share a process cannot each remove a module's own.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { TestProject } from 'vitest/node';

export function setup(project: TestProject) {
  const folder = mkdtempSync(join(tmpdir(), 'partiflow-scratch-'));
  project.provide('scratch', folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
