// Finds what is still on its way through a diamond to one partition. It goes up only from inputs that may lack a change
// which another input has, and stops at the nearest partition that is going to pass that change on.

import { mapInParallel, unique } from '../../common/collections.js';
import { comesFrom, type Diamond, diamondOf, followedInputs, isBuiltFrom, siblingsOf } from '../../define/diamonds.js';
import type { DagNode, Graph } from '../../define/graph.js';
import { currentInputs, type Facts, type Lag, type Match } from '../model/facts.js';
import { type Hold, isPartitionHold } from '../model/holds.js';
import { type Input, joinChanges, mayLackChanges, sourceKey, withdrawalOf } from '../model/version.js';
import { newId } from '../store/ids.js';
import { Transaction } from '../store/transaction.js';
import { type Address, addressOfStored } from './address.js';
import { Chains, findOwnEarlier } from './chains.js';
import { lagOf, type Search } from './lag.js';
import { loadChoices } from './references.js';
import { findReloads, type Produced, readProducers } from './reloads.js';
import { loadMatches } from './sources.js';

export async function findLag(tx: Transaction, facts: Facts): Promise<Omit<Lag, 'unready'>> {
  const { graph, clock } = tx.engine;
  const readAt = newId(clock);
  const diamond = diamondOf(graph, facts.dag);
  const inputs = currentInputs(facts).filter((input) => !withdrawalOf(input));
  const produced = await readProducers(tx, inputs);
  const reloads = await findReloads(tx, produced);
  const traced = diamond && reloads.length === 0 ? await trace(tx, facts, diamond, inputs, produced) : reloads;
  const lagging = [...traced, ...(await findOwnEarlier(tx, facts))];
  const definitions = `${facts.dag.fingerprint}${diamond?.usesFunction ? (graph.manifest.mapperCode ?? '') : ''}`;
  return { lagging, depth: diamond?.depth ?? 1, definitions, readAt };
}

async function trace(
  tx: Transaction,
  { dag: consumer, previous }: Facts,
  diamond: Diamond,
  inputs: readonly Input[],
  direct: readonly Produced[],
): Promise<Hold[]> {
  const { graph } = tx.engine;
  const within = inputs.filter(({ asset }) => diamond.assets.has(asset));
  const newest = joinChanges([...within, previous].map((source) => source?.changes));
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
  // A partition that a deploy has done away with has no inputs, although its version may still be one.
  const targets = addresses.flatMap(({ parsed }) => (parsed ? [parsed] : []));
  const matches = await loadMatches(tx, dag, targets);
  const matchesOf = new Map<Address['parsed'], Match[] | undefined>(
    targets.map((each, index) => [each, matches[index]]),
  );
  const followed = followedInputs(dag).filter((asset) => assets.has(asset));
  const choosesOne = followed.some((asset) => !dag.edges.some((edge) => edge.asset === asset));
  // A guard for each of them would not fit in the commit.
  const unguarded = new Transaction(tx.engine);
  return mapInParallel([...all.entries()], async ([index, produced]) => {
    const address = addresses[index] as Address;
    const references = choosesOne ? await loadChoices(unguarded, address) : [];
    const inputs = currentInputs({ matches: matchesOf.get(address.parsed) ?? [], references });
    return [produced, inputs.filter(({ asset }) => followed.includes(asset))];
  });
}
