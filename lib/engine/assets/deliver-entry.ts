// One key of an outbox becomes a version of an asset partition, and the partitions that it concerns are looked at.

import { memoize } from '../../common/collections.js';
import { messageOf } from '../../common/errors.js';
import { quote } from '../../common/text.js';
import type { Edge, Graph, Link } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { type Mapped, mapSource } from '../facts/targets.js';
import { isFromOlderCalendar } from '../model/coverage.js';
import type { BackfillTag } from '../model/partition.js';
import { UNKEYED } from '../model/version.js';
import type { Engine } from '../ports.js';
import { type Addressed, applyChange, type Change, commitAll } from '../runs/changes.js';
import { ofStage } from '../store/layout.js';
import { type Entry, walkAll } from '../store/read.js';
import type { Outbox, OutboxEntry, SourceRef, TodoEntry } from '../store/records.js';
import { type Transaction, transact } from '../store/transaction.js';
import { occasionOf, reject, rejectUnmapped, type Unmapped } from '../work/rejections.js';
import { directLooks, listingsFor, type MapOnce, takesEvent } from './listings.js';
import { type AssetUpdate, publish, publishTogether } from './publish.js';

/** With more looks than this, the version and the looks are separate commits. */
export const MOST_LOOKS_AT_ONCE = 8;

export interface Delivering {
  readonly outboxId: string;
  readonly outbox: Outbox;
  readonly entry: OutboxEntry;
  /** Another version of the definitions wrote it, and may yet take over, so what these cannot place is not rejected. */
  readonly mayWait: boolean;
}

export interface EntryPage {
  readonly looks: number;
  /** Where the next page begins; `undefined` after the last. */
  readonly after?: string;
  readonly isHeld?: boolean;
  /** It is returned instead of thrown, so that trouble with one key holds up no other. */
  readonly failure?: unknown;
}

interface Located extends AssetUpdate {
  /** `null` if today's calendar lacks its id, or it has no key. */
  readonly parsed: ParsedKey | null;
  readonly mapped: MapOnce;
}

/** The common case as one commit, with the outbox's deletion. False if it is not that case, and then nothing is added. */
export async function addDelivery(tx: Transaction, delivering: Delivering): Promise<boolean> {
  const { engine } = tx;
  const { asset, cause } = delivering.outbox;
  const located = locate(engine, delivering);
  // Readers that are found by a listing have to be listed after the version has committed.
  if (located instanceof Error || cause || isUnfit(engine, located) || engine.graph.isReferred(asset)) return false;
  // A version without a key has many writers, who would lose this commit to each other.
  if (!located.parsed || (await refusalsOf(engine, located)).length > 0) return false;
  const receipt = await publish(tx, located);
  if (receipt.withdrawal) return false;
  const consumers = engine.graph.asset(asset).consumers.slice(0, MOST_LOOKS_AT_ONCE + 1);
  const looks = (
    await Promise.all(consumers.map((id) => directLooks(engine, { ...located, receipt }, engine.graph.dag(id))))
  ).flat();
  if (Math.max(consumers.length, looks.length) > MOST_LOOKS_AT_ONCE) return false;
  return tx.addIfFits(async () => {
    // Shared sources are read apart from this transaction, and would lack its version.
    for (const { dag, change } of looks) await applyChange(tx, dag, { ...change, shared: undefined } as Change);
  });
}

export async function deliverEntry(
  engine: Engine,
  delivering: Delivering,
  after: string | undefined,
  most: number,
): Promise<EntryPage> {
  const { mayWait } = delivering;
  const located = locate(engine, delivering);
  if (located instanceof Error) {
    if (!mayWait) await deliverUnplaced(engine, delivering, located.message);
    return { looks: 0, isHeld: mayWait };
  }
  const { outbox, name, parsed } = located;
  if (mayWait && (isUnfit(engine, located) || (name.id !== '' && !parsed))) return { looks: 0, isHeld: true };
  const receipt = await publishTogether(engine, located);
  const hasVersion = receipt.version > 0;
  if (hasVersion && isUnfit(engine, located)) await rejectAsUnfit(engine, located, receipt.version);
  const refusals = hasVersion && after === undefined && !outbox.cause ? await refusalsOf(engine, located) : [];
  const isHeld = mayWait && refusals.some(([, { kind }]) => kind === 'failed');
  for (const [link, refusal] of refusals)
    if (!mayWait || refusal.kind === 'filtered')
      await recordRefusal(
        engine,
        link,
        { ...name, asset: outbox.asset, version: receipt.version },
        refusal,
        outbox.backfill,
      );
  const page: Entry<Addressed>[] = [];
  for await (const each of walkAll(engine, listingsFor(engine, { ...located, receipt }), after))
    if (page.push(each) >= most) break;
  const failure = await commitAll(
    engine,
    page.map(({ value }) => value),
  ).catch((error: unknown) => error);
  return { looks: page.length, after: page[most - 1]?.sk, isHeld, failure };
}

function locate({ graph }: Engine, { outboxId, outbox, entry }: Delivering): Located | Error {
  try {
    const { name, parsed } = nameInDefinitions(graph, outbox, entry);
    const mapped = memoize(async (edge: Edge): Promise<Mapped> => {
      const link = graph.edgesFrom(outbox.asset).find((each) => each.edge === edge);
      return parsed && link ? mapSource(link, parsed) : { kind: 'routes', targets: [] };
    }, Infinity);
    return { outboxId, outbox, entry, name, parsed, mapped: ({ edge }) => mapped(edge) };
  } catch (error) {
    return new Error(messageOf(error));
  }
}

function nameInDefinitions(
  graph: Graph,
  { asset, dagId }: Outbox,
  { partition }: OutboxEntry,
): Pick<Located, 'name' | 'parsed'> {
  const { partitioning } = graph.asset(asset);
  if (dagId !== null && !(graph.hasDag(dagId) && outletsOf(graph.dag(dagId).spec).includes(asset))) {
    throw new Error(
      `The DAG ${quote(dagId)} published ${quote(asset)}, which is not among its outlets. Replay this to accept it.`,
    );
  }
  if (!partition) return { name: UNKEYED, parsed: null };
  const parsed = partitioning.isOpen ? null : partitioning.parseId(partition.id);
  const built = { ...UNKEYED, ...partition };
  // A run that a deploy overtook must not pass for the partition that has its key now.
  if (isFromOlderCalendar(partitioning, built)) return { name: built, parsed };
  const known = parsed ?? partitioning.read(built.key);
  const name = partitioning.nameOf(known);
  const isSame = built.start === null || name.start === null || name.start === built.start;
  return isSame ? { name, parsed: known } : { name: built, parsed };
}

/** For a key that today's definitions have no place for. */
async function deliverUnplaced(engine: Engine, { outboxId, outbox, entry }: Delivering, reason: string): Promise<void> {
  const { graph } = engine;
  const { asset, dagId, metadata, cause } = outbox;
  const name = { ...UNKEYED, ...entry.partition };
  // Replaying a withdrawal's rejection would publish it. And with nobody left to tell, a version is recorded so that it
  // counts if they all come back.
  if (cause || (dagId !== null && !graph.hasDag(dagId) && !graph.hasAsset(asset)))
    return void (await publishTogether(engine, { outboxId, outbox, entry, name }));
  const partitionKey = entry.partition?.key ?? null;
  const payload = { asset, partitionKey, id: entry.eventId, metadata: { ...metadata, ...entry.own?.metadata } };
  await reject(engine, [outboxId, entry.eventId], { asset, partitionKey, reason, payload }, 'alarm');
}

function isUnfit({ graph }: Engine, { outbox: { asset, cause }, name }: Located): boolean {
  const { consumers } = graph.asset(asset);
  return !cause && consumers.length > 0 && !consumers.some((id) => takesEvent(graph.dag(id), asset, name));
}

function rejectAsUnfit(engine: Engine, { outbox: { asset, metadata }, name }: Located, version: number): Promise<void> {
  const reason = name.id
    ? `The event has a key, but no consumer of ${quote(asset)} is partitioned. Give the consumer a PartitionedAssetTimetable, or schedule it on latest(${asset}).`
    : `The event has no key, but every consumer of ${quote(asset)} is partitioned. Publish it with a key, or have them read latest(${asset}).`;
  const partitionKey = name.id ? name.key : null;
  const details = { asset, partitionKey, reason, payload: { asset, partitionKey, metadata } };
  return reject(engine, occasionOf(engine, asset, name.id || null, version, null), details, 'quiet');
}

type Refusal = Exclude<Mapped, { kind: 'routes' }>;

async function refusalsOf({ graph }: Engine, { outbox, mapped }: Located): Promise<[Link, Refusal][]> {
  const all = await Promise.all(graph.edgesFrom(outbox.asset).map(async (link) => [link, await mapped(link)] as const));
  return all.flatMap(([link, routing]) => (routing.kind === 'routes' ? [] : [[link, routing] as [Link, Refusal]]));
}

async function recordRefusal(
  engine: Engine,
  { consumer }: Link,
  input: Unmapped,
  { kind, reason }: Refusal,
  backfill: BackfillTag | null,
): Promise<void> {
  await rejectUnmapped(engine, consumer.id, input, reason, {
    isFiltered: kind === 'filtered',
    backfillId: backfill?.id,
  });
  if (kind === 'filtered' || !backfill?.downstream) return;
  const entry = unmappedEntry(engine.graph, input);
  await transact(engine, async (tx) => tx.put(ofStage(backfill.id, consumer.id).expected.at(entry.id), [entry]));
}

/** What a backfill visits in place of the partitions that a failing mapper would have named. */
export function unmappedEntry({ assetIds }: Graph, { asset, id }: SourceRef): TodoEntry {
  return { id: `\u0001${assetIds.stored(asset)}#${id}`, unmapped: { asset, id } };
}
