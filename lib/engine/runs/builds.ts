// Fixes what a run or a mark stands on, and withdraws a build once any of that is.

import { followedInputs } from '../../define/diamonds.js';
import { buildOf } from '../facts/address.js';
import { decide } from '../model/decide.js';
import { type Choice, compareInputs, currentInputs, type Facts, reloadMetAt } from '../model/facts.js';
import { type Build, nameIn } from '../model/partition.js';
import {
  asIncomplete,
  type BuildRef,
  type Input,
  joinChanges,
  type ReadInput,
  withdrawalOf,
} from '../model/version.js';
import type { Withdrawal } from '../model/views.js';
import {
  buildAt,
  buildIdOf,
  dependentEntry,
  hasRecord,
  type Put,
  pagesOfBuild,
  readerEntries,
} from '../store/builds.js';
import { newId, timeOfId } from '../store/ids.js';
import type { BuildRecord } from '../store/records.js';
import { Prerequisite, type Transaction, writeInBatches } from '../store/transaction.js';
import { doLater } from '../work/due-work.js';

/** More pages and index entries than this are written ahead of the transaction. */
const MOST_IN_COMMIT = 24;
const MOST_PAGES_IN_COMMIT = 4;

export interface Begun {
  /** With the new build as the partition's last, and with no requests. */
  readonly facts: Facts;
  readonly build: Build;
  readonly isPartial: boolean;
}

/** `runId` is `null` for a mark, which accepts its inputs as they are. `salt` tells apart runs that go on side by side. */
export async function beginBuild(tx: Transaction, facts: Facts, runId: string | null, salt?: string): Promise<Begun> {
  const { dag, name, partition, matches, references, previous, upstream } = facts;
  const { readiness } = decide(facts, tx.engine.clock.now());
  const current = currentInputs(facts);
  const inputs = current.map((input) => asRead(input, references, runId === null));
  const versions = inputs.map(({ asset, id, version, lastEvent }) => [asset, id, version, lastEvent]);
  const id = buildIdOf(
    [name.id, partition.last?.id, salt, runId === null, versions],
    inputs.length > 0 || Boolean(previous?.builds.length || previous?.withdrawal),
  );
  const ref = buildOf(dag.id, name.id, { id });
  const bad = withdrawalOf(current.find((input) => withdrawalOf(input))) ?? previous?.withdrawal;
  const withdrawal = (runId !== null && bad) || undefined;
  const isMixed = Boolean(upstream?.lagging.length);
  if (hasRecord(ref)) {
    const followed = followedInputs(dag);
    const sources = [...current.filter(({ asset }) => followed.includes(asset)), previous];
    const changes = joinChanges(sources.map((source) => source?.changes));
    const isIncomplete = isMixed || matches.some(({ missing }) => missing.length > 0);
    await saveBuild(tx, ref, { inputs, changes: isIncomplete ? asIncomplete(changes) : changes, withdrawal });
  }
  for (const below of previous?.builds ?? []) tx.put(...dependentEntry(below, ref));
  const lacksInputs = !readiness.hasAll || (dag.partitioning !== null && references.some(({ chosen }) => !chosen));
  const build: Build = {
    id,
    runId,
    since: newId(tx.engine.clock),
    codeVersion: dag.spec.codeVersion,
    lacksInputs: lacksInputs || undefined,
    waiver: readiness.isWaived ? partition.last?.waiver : undefined,
    previous: previous?.isInSameRun ? previous.partition.last?.id : previous?.partition.generation,
    withdrawal,
    mixedUnder: isMixed ? upstream?.definitions : undefined,
    metReloadAt: reloadMetAt(facts),
    approved: partition.approval?.state === 'approved' ? partition.approval.inputs : undefined,
  };
  const begun = {
    ...partition,
    ...name,
    last: build,
    requests: [],
    claimedBy: undefined,
    waitRounds: undefined,
    heldSince: undefined,
    approval: undefined,
  };
  const differences = compareInputs(
    { dag, matches, references },
    { inputs, withdrawal: withdrawal ?? null, replaced: [] },
  );
  return {
    facts: { ...facts, partition: begun, differences },
    build,
    isPartial: lacksInputs || inputs.some(({ partial }) => partial),
  };
}

export function asRead(input: Input, references: readonly Choice[], isMark: boolean): ReadInput {
  const { asset, version, partial, skipped, metadata } = input;
  const isAccepted = (isMark && withdrawalOf(input) !== null) || undefined;
  const at = timeOfId(input.position) ?? undefined;
  const lastEvent = references.find((each) => each.asset === asset)?.lastEvent;
  return { ...nameIn(input), asset, version, partial, skipped, metadata, at, isAccepted, lastEvent };
}

/** A build's id follows from what it reads, so what is written ahead is found again when the transaction starts over. */
async function saveBuild(tx: Transaction, build: BuildRef, record: BuildRecord): Promise<void> {
  const [first, ...pages] = pagesOfBuild(build, record) as [Put, ...Put[]];
  const rest = [
    ...pages,
    ...readerEntries(
      build,
      record.inputs.filter(({ isAccepted }) => !isAccepted),
    ),
  ];
  tx.put(...first);
  if (rest.length <= MOST_IN_COMMIT && pages.length < MOST_PAGES_IN_COMMIT)
    return void rest.map((put) => tx.put(...put));
  if (await tx.peek((rest.at(-1) as Put)[0])) return;
  throw new Prerequisite(() => writeInBatches(tx.engine, rest, (batch, put) => batch.put(...put)));
}

/** A withdrawal can pass by while a run is starting, so each look checks the last build against its inputs. */
export async function withdrawIfFound(tx: Transaction, { dag, name, partition, differences }: Facts): Promise<void> {
  const { withdrawal } = differences;
  if (withdrawal && partition.last) await withdrawBuild(tx, buildOf(dag.id, name.id, partition.last), withdrawal);
}

/** What it has published, and what it publishes from now on, is withdrawn too. */
export async function withdrawBuild(tx: Transaction, build: BuildRef, cause: Withdrawal): Promise<void> {
  const first = hasRecord(build) ? await tx.get(buildAt(build)) : undefined;
  if (!first || first.withdrawal) return;
  tx.put(buildAt(build), { ...first, withdrawal: cause });
  doLater(tx, { kind: 'withdraw', bad: build, cause });
}
