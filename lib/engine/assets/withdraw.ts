// Follows a withdrawal along the record of what stood on what. It needs no mapper and no definition.

import { mapInParallel } from '../../common/collections.js';
import { nameIn } from '../model/partition.js';
import { type BuildRef, type ReadInput, sourceKey, withdrawalOf } from '../model/version.js';
import type { Withdrawal } from '../model/views.js';
import type { Engine } from '../ports.js';
import { withdrawBuild } from '../runs/builds.js';
import { lookAt } from '../runs/changes.js';
import { dependentsOfBuild, readBuild, readerLists } from '../store/builds.js';
import { newId } from '../store/ids.js';
import { assetPartitionOf, ofAsset } from '../store/layout.js';
import { type Entry, type Listing, read, readAll, walk, walkAll, withPrefix } from '../store/read.js';
import type { Dependent, VersionRef, Work } from '../store/records.js';
import { type Transaction, writeInBatches } from '../store/transaction.js';
import { endPage } from '../work/due-work.js';
import { PLAIN_OUTBOX } from '../work/outbox.js';
import { accept } from './publish.js';

const DEPENDENTS_PER_CALL = 200;

type Withdraw = Extract<Work, { kind: 'withdraw' }>;

/** Withdraws a page of what stands directly on a version or a build. Each of those stores the same work for itself. */
export async function withdrawDependents(engine: Engine, workId: string, work: Withdraw): Promise<void> {
  const { bad, cause } = work;
  const publishers = await publishersOf(engine, bad);
  const page: Entry<Dependent>[] = [];
  for await (const entry of walkAll(engine, listingsOf(bad, publishers), work.after))
    if (page.push(entry) === DEPENDENTS_PER_CALL) break;
  const dependents = await mapInParallel(page, async ({ value }) =>
    (await standsOn(engine, value, bad, publishers)) ? value : [],
  );
  await writeInBatches(engine, dependents.flat(), (tx, dependent) =>
    'version' in dependent ? withdrawVersion(tx, dependent, cause) : withdrawBuild(tx, dependent, cause),
  );
  const after = page[DEPENDENTS_PER_CALL - 1]?.sk;
  if (after === undefined && 'buildId' in bad) await lookAtWithdrawn(engine, bad);
  await endPage(engine, workId, after === undefined ? null : { ...work, after });
}

async function publishersOf(engine: Engine, bad: Withdraw['bad']): Promise<BuildRef[]> {
  if ('buildId' in bad) return [];
  const earlier = await readAll(engine, ofAsset(bad.asset).earlierBuilds(bad.id, bad.version));
  return bad.stoodOn ? [bad.stoodOn, ...earlier] : earlier;
}

function listingsOf(bad: Withdraw['bad'], publishers: readonly BuildRef[]): Listing<Dependent>[] {
  const of =
    (build: BuildRef, prefix: string): Listing<Dependent> =>
    (engine, after) =>
      walk(engine, dependentsOfBuild(build), { ...withPrefix(prefix), after });
  if ('buildId' in bad) return [of(bad, '')];
  // Under `dependsOnPast`, the next partition stands on whatever this one published.
  return [...readerLists(bad.asset, bad.id, bad.version), ...publishers.map((build) => of(build, 'later#'))];
}

/** The index of readers only says where to look. */
async function standsOn(
  engine: Engine,
  dependent: Dependent,
  bad: Withdraw['bad'],
  publishers: readonly BuildRef[],
): Promise<boolean> {
  if ('buildId' in bad || 'version' in dependent || publishers.some(({ dagId }) => dagId === dependent.dagId))
    return true;
  const build = await readBuild((ref) => read(engine, ref), dependent);
  const isIt = (input: ReadInput): boolean =>
    sourceKey(input) === sourceKey(bad) && input.version === bad.version && !input.isAccepted;
  return build?.inputs.some(isIt) === true;
}

async function withdrawVersion(tx: Transaction, { asset, id, version }: VersionRef, cause: Withdrawal): Promise<void> {
  const stored = await tx.get(assetPartitionOf(asset, id));
  if (!stored || withdrawalOf(stored, version)) return;
  const entry = {
    eventId: `${newId(tx.engine.clock)}-0`,
    partition: id === '' ? null : nameIn(stored),
    withdraws: version,
  };
  await accept(tx, { ...PLAIN_OUTBOX, asset, cause, entries: [entry] });
}

async function lookAtWithdrawn(engine: Engine, { dagId, partitionId: id }: BuildRef): Promise<void> {
  if (!engine.graph.hasDag(dagId)) return;
  const dag = engine.graph.dag(dagId);
  // A good version of a `latest` input may be there already, and then no event will come to ask.
  const request = dag.references.some(({ kind }) => kind === 'latest')
    ? ({ cause: 'asset', event: null } as const)
    : undefined;
  await lookAt(engine, dagId, [{ id, request }]);
}
