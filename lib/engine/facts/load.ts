// The one function that derives a partition's facts from the current records. It writes nothing.

import { awaitsApproval, decide, type Verdict } from '../model/decide.js';
import { type Choice, compareInputs, type Facts, type Reading, type Surroundings } from '../model/facts.js';
import { backfillsOver } from '../model/holds.js';
import { blankPartition, type Partition, type Request } from '../model/partition.js';
import type { Engine } from '../ports.js';
import { assetPartitionOf, BACKFILLS, partitionAt } from '../store/layout.js';
import type { BuildRecord } from '../store/records.js';
import { MOST_TRIES, Prerequisite, Transaction } from '../store/transaction.js';
import type { Address } from './address.js';
import { findUnready } from './after.js';
import { findAtWork } from './at-work.js';
import { loadPrevious } from './neighbours.js';
import { readLastBuild, readOutlets } from './own-records.js';
import { loadChoices } from './references.js';
import { loadMatches, type SharedSources } from './sources.js';
import { findLag } from './upstream.js';

export interface LoadOptions extends Surroundings {
  /** Sources that were read once for many partitions. Only a partition without a record may go by them. */
  readonly shared?: SharedSources;
  /** A partition before it that is being built in the same run. */
  readonly companion?: string;
}

const NOTHING_READ: Reading = { inputs: [], withdrawal: null, replaced: [] };

/** The partition is read first. Whoever changes an input later looks at the partition, and so writes its record. */
export async function loadFacts(tx: Transaction, address: Address, options: LoadOptions = {}): Promise<Facts> {
  const { dag, parsed, name } = address;
  const { shared, companion, ...surroundings } = options;
  const stored = await tx.get(partitionAt(dag.id, name.id));
  const partition = stored ?? blankPartition(name);
  const build = readLastBuild(tx, dag.id, partition);
  const [[matches = []], references, record, outlets, previous] = await Promise.all([
    parsed ? loadMatches(tx, dag, [parsed], { read: build, shared: stored ? undefined : shared }) : [],
    loadChoices(tx, address),
    build,
    partition.outcome === null ? [] : readOutlets(tx, dag, name.id),
    dag.spec.dependsOnPast ? loadPrevious(tx, address, companion) : null,
  ]);
  const [reading, backfills] = await Promise.all([
    record ? withReplaced(tx, record, partition, references) : NOTHING_READ,
    statesOfBackfills(tx, backfillsOver(partition, previous?.partition)),
  ]);
  const differences = compareInputs(
    { dag, matches, references },
    { ...reading, isAdoption: !!partition.last?.adoptionId, metReloadAt: partition.last?.metReloadAt },
  );
  const isRecorded = stored !== undefined;
  const facts = {
    dag,
    parsed,
    name,
    partition,
    isRecorded,
    matches,
    references,
    differences,
    outlets,
    previous,
    backfills,
    ...surroundings,
  };
  return partition.last?.mixedUnder && !partition.active ? withUpstream(tx, facts) : facts;
}

/** Adds the costlier facts, which only matter to a partition that would otherwise run. */
export async function withUpstream(tx: Transaction, facts: Facts): Promise<Facts> {
  if (facts.upstream) return facts;
  const [lag, unready, atWork] = await Promise.all([
    findLag(tx, facts),
    facts.dag.spec.after ? findUnready(tx, facts) : [],
    findAtWork(tx, facts.dag),
  ]);
  return { ...facts, upstream: { ...lag, lagging: [...atWork, ...lag.lagging], unready } };
}

/** Asks `decide`, and again with the facts upstream if it says to run. */
export async function weigh(
  tx: Transaction,
  given: Facts,
  asked?: Request,
): Promise<{ facts: Facts; verdict: Verdict }> {
  const now = tx.engine.clock.now();
  const verdict = decide(given, now, asked);
  const mayRun = verdict.answers.some((answer) => answer.action === 'run' || awaitsApproval(answer));
  const hasUpstream = given.matches.length + given.references.length > 0 || given.dag.spec.after;
  if (!mayRun || given.upstream || !hasUpstream) return { facts: given, verdict };
  const facts = await withUpstream(tx, given);
  return { facts, verdict: decide(facts, now, asked) };
}

async function withReplaced(
  tx: Transaction,
  { inputs, withdrawal }: BuildRecord,
  { last }: Partition,
  references: readonly Choice[],
): Promise<Reading> {
  const others = inputs.filter((read) =>
    references.some(({ asset, chosen }) => asset === read.asset && chosen?.id !== read.id),
  );
  const replaced = await Promise.all(
    others.map(async ({ asset, id }) => {
      const version = await tx.peek(assetPartitionOf(asset, id));
      return version ? { ...version, asset } : [];
    }),
  );
  return { inputs, withdrawal: withdrawal ?? last?.withdrawal ?? null, replaced: replaced.flat() };
}

export async function statesOfBackfills(tx: Transaction, ids: readonly string[]): Promise<Facts['backfills']> {
  const states = ids.map(async (id) => [id, (await tx.get(BACKFILLS.at(id)))?.state ?? 'expired'] as const);
  return new Map(await Promise.all(states));
}

/** Reads again, in a transaction that is never committed, if what it reads moves on meanwhile. */
export async function inspecting<Result>(engine: Engine, body: (tx: Transaction) => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await body(new Transaction(engine));
    } catch (error) {
      if (!(error instanceof Prerequisite) || tries === MOST_TRIES) throw error;
    }
  }
}

export async function decideAfresh(
  engine: Engine,
  address: Address,
  surroundings?: Surroundings,
): Promise<{ facts: Facts; verdict: Verdict }> {
  const facts = await inspecting(engine, (tx) => loadFacts(tx, address, surroundings));
  return { facts, verdict: decide(facts, engine.clock.now()) };
}
