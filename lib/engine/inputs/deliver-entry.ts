// One key of an outbox becomes a version of an asset partition, and then an input of consumers' partitions.
import { mapInParallel, uniqueBy } from '../../common/collections.js';
import { messageOf } from '../../common/errors.js';
import { quote } from '../../common/text.js';
import { type DagNode, isConsumer, type Link } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import { identityOf } from '../../partitions/mapping/mapping.js';
import type { ParsedKey, PartitionName } from '../../partitions/partitioning.js';
import type { Engine } from '../ports.js';
import type { Arrival } from '../reconcile/arrival.js';
import { isFromOlderCalendar } from '../reconcile/loaders/coverage.js';
import { toInput } from '../reconcile/loaders/input-records.js';
import { type Mapped, mapSource } from '../reconcile/loaders/targets.js';
import type { PlainEvent } from '../reconcile/plain-consumer.js';
import { type Change, reconcile } from '../reconcile/reconcile.js';
import { ofStage } from '../store/layout.js';
import type { Outbox, OutboxCursor, OutboxEntry, Receipt, TodoEntry } from '../store/records.js';
import { transact } from '../store/transaction.js';
import { occasionOf, reject } from '../work/rejections.js';
import { handToConsumer } from './hand-over.js';
import { type Published, publishTogether, UNKEYED } from './publish.js';
import { tellProducers, tellReaders } from './readers.js';

/** However many consumers there are, each gets this many targets of a page. */
const FEWEST_TARGETS = 30;

export interface EntryOfOutbox {
  readonly outboxId: string;
  readonly outbox: Outbox;
  readonly entry: number;
  /** Another version of the definitions wrote it, and may yet take over, so what these cannot place is not rejected. */
  readonly mayWait: boolean;
}

export type Position = Pick<OutboxCursor, 'target' | 'reader'>;

export interface EntryPage {
  readonly delivered: number;
  /** Where the next page begins; `null` after the last. */
  readonly next: Position | null;
  readonly isHeld: boolean;
  /** They are returned instead of thrown, so that trouble with one consumer holds up no other. */
  readonly failures: readonly unknown[];
}

/** An asset partition under the name that it was built with. `parsed` is `null` if today's calendar lacks its id. */
interface Source {
  readonly name: PartitionName;
  readonly parsed: ParsedKey | null;
}

const FINISHED: EntryPage = { delivered: 0, next: null, isHeld: false, failures: [] };
const HELD: EntryPage = { ...FINISHED, isHeld: true };

export async function deliverEntry(
  engine: Engine,
  of: EntryOfOutbox,
  { target: offset, reader }: Position,
  most: number,
): Promise<EntryPage> {
  const { graph } = engine;
  const { outboxId, mayWait } = of;
  const entry = of.outbox.entries[of.entry] as OutboxEntry;
  const outbox = withOwn(of.outbox, entry);
  const { asset, metadata, dagId, runId } = outbox;
  const { eventId } = entry;
  const partitionKey = entry.partition?.key ?? null;
  let source: Source | null;
  try {
    source = locate(engine, outbox, entry);
  } catch (error) {
    if (mayWait) return HELD;
    // Replaying its rejection would publish it.
    if (outbox.kind === 'withdrawal') return FINISHED;
    if (dagId !== null && !graph.hasDag(dagId) && !graph.hasAsset(asset)) {
      // Nobody is left to tell. The version is recorded, so that it counts if they all come back.
      const partition = entry.partition && { start: null, end: null, segment: null, ...entry.partition };
      await publishTogether(engine, { outboxId, outbox, eventId, partition });
      return FINISHED;
    }
    const payload = { asset, partitionKey, id: eventId, metadata };
    await reject(engine, [outboxId, eventId], { asset, partitionKey, reason: messageOf(error), payload }, 'alarm');
    return FINISHED;
  }
  const consumers = graph.asset(asset).consumers.map((id) => graph.dag(id));
  const takers = consumers.filter((dag) => takes(dag, asset, source !== null));
  const isUnfit = consumers.length > 0 && takers.length === 0 && outbox.kind === 'outbox';
  if (mayWait && (isUnfit || source?.parsed === null)) return HELD;
  const partition = source?.name ?? null;
  const published = publishTogether(engine, { outboxId, outbox, eventId, partition });
  const failures: unknown[] = [];
  const attempt = <T>(step: Promise<T>): Promise<T | undefined> =>
    step.catch((error: unknown) => void failures.push(error));
  const publishing = attempt(published);
  if (isUnfit) await attempt(published.then(({ version }) => rejectAsUnfit(engine, outbox, partition, version)));
  const newsOf = (receipt: Receipt): PlainEvent => ({
    event: { asset, partitionKey, version: receipt.version, dagId, runId },
    input: toInput(asset, partition ?? UNKEYED, receipt),
    backfill: outbox.backfill,
  });
  const links = source && reader === undefined ? graph.edgesFrom(asset) : [];
  const page = { offset, size: Math.max(FEWEST_TARGETS, Math.floor(most / links.length)) };
  const plain = offset === 0 && reader === undefined ? takers.filter((dag) => !isConsumer(dag)) : [];
  const plainChanges = async (): Promise<Change[]> => [{ kind: 'plain-event', ...newsOf(await published) }];
  const [pages] = await Promise.all([
    mapInParallel(links, (link) => attempt(deliverTo(engine, link, of, source as Source, published, page))),
    mapInParallel(plain, (dag) => attempt(reconcile(engine, dag, plainChanges))),
  ]);
  const receipt = await publishing;
  let next = pages.find((each) => each?.next)?.next ?? null;
  if (!next && receipt?.version && (receipt.withdrawals || graph.referrersOf(asset).length > 0)) {
    const { input, ...news } = newsOf(receipt);
    if (reader === undefined) await attempt(tellProducers(engine, input));
    const nextReader = await attempt(tellReaders(engine, input, receipt.follows ?? receipt.version - 1, news, reader));
    if (nextReader !== undefined) next = { target: offset + 1, reader: nextReader };
  }
  const delivered = next?.reader ? most : pages.reduce((sum, each) => sum + (each?.delivered ?? 0), 0);
  return { delivered, next, isHeld: pages.some((each) => each?.isHeld), failures };
}

function withOwn(outbox: Outbox, { own }: OutboxEntry): Outbox {
  if (!own) return outbox;
  const { metadata, dataVersion = outbox.dataVersion, partial = outbox.partial, repairs = outbox.repairs } = own;
  return { ...outbox, metadata: { ...outbox.metadata, ...metadata }, dataVersion, partial, repairs };
}

function takes(dag: DagNode, asset: string, hasKey: boolean): boolean {
  const kind = dag.references.find((each) => each.asset === asset)?.kind;
  return kind === 'latest' || isConsumer(dag) === hasKey;
}

function locate({ graph }: Engine, { asset, dagId }: Outbox, { partition }: OutboxEntry): Source | null {
  const { partitioning } = graph.asset(asset);
  if (dagId !== null && !(graph.hasDag(dagId) && outletsOf(graph.dag(dagId).spec).includes(asset))) {
    throw new Error(
      `The DAG ${quote(dagId)} published ${quote(asset)}, which is not among its outlets. Replay this to accept it.`,
    );
  }
  if (!partition) return null;
  const parsed = partitioning.isOpen ? null : partitioning.parseId(partition.id);
  const { id, key, start = null, end = null, segment = null } = partition;
  const built = { id, key, start, end, segment };
  // A run that a deploy overtook must not pass for the partition that has its key now.
  if (isFromOlderCalendar(partitioning, built)) return { name: built, parsed };
  const known = parsed ?? partitioning.read(key);
  const name = partitioning.nameOf(known);
  return start === null || name.start === null || name.start === start
    ? { name, parsed: known }
    : { name: built, parsed };
}

function rejectAsUnfit(
  engine: Engine,
  { asset, metadata }: Outbox,
  partition: PartitionName | null,
  version: number,
): Promise<void> {
  const reason = partition
    ? `The event has a key, but no consumer of ${quote(asset)} is partitioned. Give the consumer a PartitionedAssetTimetable, or schedule it on latest(${asset}).`
    : `The event has no key, but every consumer of ${quote(asset)} is partitioned. Publish it with a key, or have them read latest(${asset}).`;
  const partitionKey = partition?.key ?? null;
  const details = { asset, partitionKey, reason, payload: { asset, partitionKey, metadata } };
  return reject(engine, occasionOf(asset, partition?.id ?? null, version, null), details, 'quiet');
}

async function deliverTo(
  engine: Engine,
  link: Link,
  { outbox, mayWait }: EntryOfOutbox,
  source: Source,
  published: Promise<Published>,
  { offset, size }: { readonly offset: number; readonly size: number },
): Promise<EntryPage> {
  const { asset, backfill, dagId, runId } = outbox;
  const { name } = source;
  const mapped: Mapped = source.parsed ? await mapSource(link, source.parsed) : { kind: 'routes', targets: [] };
  if (mapped.kind === 'routes') {
    const about = { backfill, publisher: { dagId, runId } };
    const targets = mapped.targets.slice(offset, offset + size);
    const next = offset + size < mapped.targets.length ? { target: offset + size } : null;
    if (offset === 0 && isFromOlderCalendar(link.edge.mapping.from, name))
      await lookAgain(engine, link, name, await published, about);
    await handToConsumer(engine, link, name, targets, published, about);
    if (offset === 0 && (await published).replaced) await lookAgain(engine, link, name, await published, about);
    return { ...FINISHED, delivered: targets.length, next };
  }
  if (mayWait && mapped.kind === 'failed') return HELD;
  // A withdrawal that cannot be mapped may leave something built from bad data, so only a filter passes in silence.
  if ((await published).version === 0 || (outbox.kind === 'withdrawal' && mapped.kind === 'filtered')) return FINISHED;
  const consumerId = link.consumer.id;
  const occasion = occasionOf(asset, name.id, (await published).version, consumerId);
  const details = { asset, partitionKey: name.key, partitionId: name.id, dagId: consumerId, reason: mapped.reason };
  await reject(
    engine,
    occasion,
    { ...details, backfillId: backfill?.id },
    mapped.kind === 'filtered' ? 'expected' : 'alarm',
  );
  if (mapped.kind === 'failed' && backfill?.downstream) {
    const entry = unmappedEntry(asset, name.id);
    await transact(engine, async (tx) => tx.put(ofStage(backfill.id, consumerId).expected.at(entry.id), [entry]));
  }
  return FINISHED;
}

/** What a backfill visits in place of the partitions that a failing mapper would have named. */
export function unmappedEntry(asset: string, id: string): TodoEntry {
  return { id: `\u0001${asset}#${id}`, unmapped: { asset, id } };
}

/** A window of another calendar may stand in for several of today's partitions, so each of their targets looks again. */
async function lookAgain(
  engine: Engine,
  link: Link,
  name: PartitionName,
  { replaced, ...version }: Published,
  about: Pick<Arrival, 'backfill' | 'publisher'>,
): Promise<void> {
  const { from } = link.edge.mapping;
  const keys = [name, replaced].flatMap((each) => {
    if (!each || !from.timeline || !isFromOlderCalendar(from, each)) return [];
    const starts = from.timeline.starts(from.timeline.calendar.floor(Number(each.start)), Number(each.end) - 1);
    return [...starts].flatMap((start) => from.keysAt(start)).filter((key) => from.segmentOf(key) === each.segment);
  });
  if (keys.length === 0) return;
  const all = await Promise.all(keys.map((key) => mapSource(link, key)));
  const targets = uniqueBy(
    all.flatMap((mapped) => (mapped.kind === 'routes' ? mapped.targets : [])),
    ({ target }) => identityOf(target),
  );
  const arrivals = targets.map(({ target }) => ({ target, memberIds: null }));
  await handToConsumer(engine, link, name, arrivals, Promise.resolve(version), about);
}
