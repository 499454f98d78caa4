// Finds what is still on its way through a diamond to one partition. It goes up only from inputs that may lack a change
// which another input has, and stops at the nearest partition that is going to pass that change on.

import { mapInParallel, unique, uniqueBy } from '../../common/collections.js';
import { comesFrom, type Diamond, diamondOf, followedInputs, isBuiltFrom, siblingsOf } from '../../define/diamonds.js';
import type { DagNode, Graph } from '../../define/graph.js';
import { currentInputs, type Facts, type Lag } from '../model/facts.js';
import { type Hold, isPartitionHold } from '../model/holds.js';
import { isBusy, isMarkedSkipped, type Partition } from '../model/partition.js';
import { type Changes, type Input, joinChanges, mayLackChanges, sourceKey, withdrawalOf } from '../model/version.js';
import { readBuild } from '../store/builds.js';
import { newId } from '../store/ids.js';
import { BACKFILLS, dueWorkOf, partitionAt } from '../store/layout.js';
import { startOver, Transaction } from '../store/transaction.js';
import { type Address, addressOfStored, buildOf } from './address.js';
import { Chains, findOwnEarlier } from './chains.js';
import { readOutlets } from './own-records.js';
import { loadChoices } from './references.js';
import { findReloads, holdOn, type Produced, readProducers } from './reloads.js';
import { loadMatches } from './sources.js';

export async function findLag(tx: Transaction, facts: Facts): Promise<Omit<Lag, 'unready'>> {
  const { graph, clock } = tx.engine;
  const readAt = newId(clock);
  const diamond = diamondOf(graph, facts.dag);
  const inputs = currentInputs(facts).filter((input) => !withdrawalOf(input));
  const produced = await readProducers(tx, inputs);
  const reloads = await findReloads(tx, produced);
  const traced = diamond && reloads.length === 0 ? await trace(tx, facts.dag, diamond, inputs, produced) : reloads;
  const lagging = [...traced, ...(await findOwnEarlier(tx, facts))];
  return { lagging, depth: diamond?.depth ?? 1, readAt };
}

/** It has been asked to run, and is short of a `latest` or `asOf` input. */
function lacksReference({ active, wait }: Partition): boolean {
  return !active && wait?.hold?.kind === 'reference';
}

/** What one search has to go by. */
interface Search {
  readonly diamond: Diamond;
  /** All the changes that the partition's inputs have. */
  readonly newest: Changes;
  readonly chains: Chains;
  /** The versions that it has come to. */
  readonly seen: Set<string>;
  /** It has gone on to earlier partitions of the chains. */
  readonly isEarlier?: boolean;
}

async function trace(
  tx: Transaction,
  consumer: DagNode,
  diamond: Diamond,
  inputs: readonly Input[],
  direct: readonly Produced[],
): Promise<Hold[]> {
  const { graph } = tx.engine;
  const newest = joinChanges(inputs.filter(({ asset }) => diamond.assets.has(asset)).map(({ changes }) => changes));
  const search = { diamond, newest, chains: new Chains(graph, consumer, diamond, inputs), seen: new Set<string>() };
  const lagging = direct.filter(({ input }) => mayLag(graph, search, input));
  const found = await climb(tx, search, lagging);
  if (found.some(isWait)) return found;
  for (const input of inputs) search.seen.add(sourceKey(input));
  const earlier = await nextLevel(tx, search, await search.chains.findEarlier(tx));
  return [...found, ...earlier.events, ...(await climb(tx, { ...search, isEarlier: true }, earlier.level))];
}

/** Under `dependsOnPast` a change also moves along the partitions, which no input shows. */
function mayLag(graph: Graph, { diamond, newest }: Search, { asset, changes }: Input): boolean {
  const isWithin = graph.asset(asset).producers.some((id) => diamond.dags.has(id));
  const lacks = (origin: string): boolean =>
    isBuiltFrom(graph, asset, origin) || siblingsOf(graph, origin).some((sibling) => comesFrom(graph, asset, sibling));
  return diamond.chained.has(asset) || (isWithin && mayLackChanges(changes, newest).some(lacks));
}

function isWait(hold: Hold): boolean {
  return !isPartitionHold(hold) || hold.state !== 'behind';
}

async function climb(tx: Transaction, search: Search, first: readonly Produced[]): Promise<Hold[]> {
  const { diamond } = search;
  const found: Hold[] = [];
  for (let level = first; level.length > 0; ) {
    const above: Input[] = [];
    const ofDags = unique(level.map(({ dag }) => dag)).filter(({ id }) => diamond.dags.has(id));
    for (const dag of ofDags) {
      const own = level.filter((each) => each.dag === dag);
      for (const [produced, sources] of await withSources(tx, dag, own, diamond)) {
        found.push(...(await lagOf(tx, search, produced, sources)));
        above.push(...sources.filter((each) => mayLag(tx.engine.graph, search, each)));
      }
      if (found.some(isWait)) return found;
    }
    const next = await nextLevel(tx, search, above);
    found.push(...next.events);
    level = next.level;
  }
  return found;
}

/** The producers of those that the search has not come to. A run that has ended may have yet to deliver its version. */
async function nextLevel(
  tx: Transaction,
  { seen }: Search,
  inputs: readonly Input[],
): Promise<{ level: Produced[]; events: Hold[] }> {
  const level = await readProducers(
    tx,
    inputs.filter((each) => seen.size < seen.add(sourceKey(each)).size),
  );
  return { level, events: (await findReloads(tx, level)).filter(({ kind }) => kind === 'event') };
}

/** Each partition with its current inputs within the diamond. */
async function withSources(
  tx: Transaction,
  dag: DagNode,
  all: readonly Produced[],
  { assets }: Diamond,
): Promise<[Produced, Input[]][]> {
  const addresses = all.map(({ partition }) => addressOfStored(dag, partition));
  const matches = await loadMatches(
    tx,
    dag,
    addresses.flatMap(({ parsed }) => (parsed ? [parsed] : [])),
  );
  const followed = followedInputs(dag).filter((asset) => assets.has(asset));
  const choosesOne = followed.some((asset) => !dag.edges.some((edge) => edge.asset === asset));
  // A guard for each of them would not fit in the commit.
  const unguarded = new Transaction(tx.engine);
  return mapInParallel([...all.entries()], async ([index, produced]) => {
    const references = choosesOne ? await loadChoices(unguarded, addresses[index] as Address) : [];
    const inputs = currentInputs({ matches: matches[index] ?? [], references });
    return [produced, inputs.filter(({ asset }) => followed.includes(asset))];
  });
}

async function lagOf(tx: Transaction, search: Search, produced: Produced, sources: readonly Input[]): Promise<Hold[]> {
  const { newest, chains, isEarlier } = search;
  const { dag, partition } = produced;
  const { id, outcome, last, built, active, claimedBy } = partition;
  const isGoingToRun = isBusy(partition) && !lacksReference(partition);
  const state = isGoingToRun ? 'busy' : outcome === 'failed' ? 'failed' : null;
  if (claimedBy && (await tx.get(BACKFILLS.at(claimedBy)))?.state === 'running')
    return [{ kind: 'backfill', id: claimedBy }];
  // A run has dealt with what it read once it has published, or has ended well without that.
  const hasDealt = active?.started ? produced.input.outboxId > String(last?.since) : outcome !== 'failed';
  const isBehindPrevious = !isMarkedSkipped(partition) && (await chains.isBehind(tx, dag, partition));
  // An earlier partition holds only for a change: one that it lacks, or passes on when its run ends.
  const mayChange = !isEarlier || isBehindPrevious || (active?.started && hasDealt);
  if (dag.spec.dependsOnPast && state && mayChange) return [holdOn(produced, 'upstream', state)];
  if (state && !hasDealt && (await owesOutlet(tx, search, produced))) return [holdOn(produced, 'upstream', state)];
  const behind = [holdOn(produced, 'upstream', 'behind')];
  const dealtWith = hasDealt ? last : built;
  const read = dealtWith ? await readBuild((ref) => tx.peek(ref), buildOf(dag.id, id, dealtWith)) : undefined;
  const versions = new Map(read?.inputs.map((input) => [sourceKey(input), input.version]));
  const unread = sources.filter((source) => versions.get(sourceKey(source)) !== source.version);
  if (unread.length === 0) return isBehindPrevious ? behind : [];
  if (state) return [holdOn(produced, 'upstream', state)];
  const announced = unread.map((source) => ({ ...source, workId: source.lateOutboxId ?? source.outboxId }));
  for (const { asset, workId, stoodOn } of uniqueBy(announced, (each) => each.workId)) {
    const owner = stoodOn?.dagId ?? null;
    if (await tx.get(dueWorkOf(owner).at(workId))) return [{ kind: 'event', asset, owner, workId }];
  }
  // The event may have reached it since it was read.
  if ((await tx.peek(partitionAt(dag.id, id)))?.cache?.progress !== partition.cache?.progress) throw startOver();
  const lacked = mayLackChanges(produced.input.changes, newest).flatMap((origin) => [
    origin,
    ...siblingsOf(tx.engine.graph, origin),
  ]);
  const isReplacing = (source: Input): boolean =>
    dag.references.some(({ asset }) => asset === source.asset)
      ? read?.inputs.some(({ asset }) => asset === source.asset) === true
      : versions.has(sourceKey(source));
  // A change mixes versions only if it has reached another of the inputs.
  const mixes = (source: Input): boolean => isReplacing(source) && lacked.some((origin) => source.changes?.[origin]);
  return isBehindPrevious || (!isMarkedSkipped(partition) && unread.some(mixes)) ? behind : [];
}

/** Whether a later build than this version's has published another of the diamond's assets. */
async function owesOutlet(tx: Transaction, { diamond }: Search, { dag, partition, input }: Produced): Promise<boolean> {
  if (!siblingsOf(tx.engine.graph, input.asset).some((asset) => diamond.assets.has(asset))) return false;
  return (await readOutlets(tx, dag, partition.id)).some(
    ({ asset, outboxId, stoodOn }) =>
      diamond.assets.has(asset) && outboxId > input.outboxId && stoodOn?.buildId !== input.stoodOn?.buildId,
  );
}
