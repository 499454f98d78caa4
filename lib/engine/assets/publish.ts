// Gives an asset partition a new version, or withdraws one.

import { required, uniqueBy } from '../../common/collections.js';
import type { PartitionName } from '../../partitions/partitioning.js';
import { guardedBuild } from '../facts/own-records.js';
import { ownEntry } from '../model/facts.js';
import { haveSameWindow, nameIn } from '../model/partition.js';
import type { AssetShared } from '../model/shared-assets.js';
import {
  type BuildRef,
  type Changes,
  hasData,
  hasNewerChange,
  UNKEYED,
  type Version,
  WITHDRAWALS_KEPT,
  withdrawalOf,
} from '../model/version.js';
import type { Withdrawal } from '../model/views.js';
import type { Engine } from '../ports.js';
import { dependentEntry, hasRecord } from '../store/builds.js';
import { expiry } from '../store/expiry.js';
import { newId } from '../store/ids.js';
import { assetPartitionOf, indexPrefix, ofAsset, ofDag, partitionAt, type Ref, receiptOf } from '../store/layout.js';
import { read } from '../store/read.js';
import type { Outbox, OutboxEntry, Receipt } from '../store/records.js';
import { checkRenames } from '../store/renames.js';
import type { Transaction } from '../store/transaction.js';
import { commitTogether } from '../work/commit-together.js';
import { doLater, signal } from '../work/due-work.js';
import { addOutbox } from '../work/outbox.js';
import { mirrored } from './mirror.js';
import { shareIfAsked } from './share.js';

export interface AssetUpdate {
  readonly outboxId: string;
  readonly outbox: Omit<Outbox, 'entries'>;
  readonly entry: OutboxEntry;
  /** The entry's partition, with its window. */
  readonly name: PartitionName;
  /** Set if it is newer news from the deployment that shares the asset. */
  readonly shared?: AssetShared['detail'];
}

/** The one way in for what no task publishes. The versions commit now, and their consumers hear of them next. */
export async function accept(
  tx: Transaction,
  publication: Omit<Outbox, 'kind'>,
  shared?: AssetUpdate['shared'],
): Promise<void> {
  const outboxId = newId(tx.engine.clock);
  const outbox: Outbox = { kind: 'outbox', ...publication };
  const nameOf = ({ partition }: OutboxEntry): PartitionName => ({ ...UNKEYED, ...partition });
  await Promise.all([
    checkRenames(tx.engine),
    ...outbox.entries.map((entry) => publish(tx, { outboxId, outbox, entry, name: nameOf(entry), shared })),
  ]);
  const added = addOutbox(tx, outboxId, outbox);
  tx.afterCommit(() => signal(tx.engine, added));
}

/** Every run of a DAG without partitions publishes the same record, so these are committed together. */
export async function publishTogether(engine: Engine, update: AssetUpdate): Promise<Receipt> {
  const own = { ...update, outbox: { ...update.outbox, entries: undefined } };
  const ref = receiptAt(update);
  const shared = {
    name: `asset#${update.outbox.asset}`,
    preload: (tx: Transaction, each: AssetUpdate) => tx.get(receiptAt(each)),
    apply: publish,
  };
  const known = await read(engine, ref);
  if (!known) await commitTogether(engine, shared, () => [own]);
  return known ?? required(await read(engine, ref), 'a receipt');
}

function receiptAt({ outbox, entry }: AssetUpdate): Ref<Receipt> {
  return receiptOf(outbox.asset, outbox.dagId, entry.eventId);
}

/** Does its work once for each event id. */
export async function publish(tx: Transaction, given: AssetUpdate): Promise<Receipt> {
  const { engine } = tx;
  const update = withOwn(given);
  const { outboxId, outbox, entry, name, shared } = update;
  const { asset, dagId, namedBy } = outbox;
  const ref = assetPartitionOf(asset, name.id);
  const stoodOn = dagId === null || !entry.stoodOn ? undefined : { dagId, ...entry.stoodOn };
  const [known, previous, build] = await Promise.all([
    tx.get(receiptAt(update)),
    tx.get(ref),
    stoodOn && guardedBuild(tx, stoodOn),
  ]);
  if (known) return known;
  // A run on withdrawn data publishes nothing, and what it has overwritten is bad.
  const cause = outbox.cause ?? (outbox.skipped ? undefined : build?.withdrawal);
  const position = shared?.id ?? newId(engine.clock);
  const record = shared
    ? mirrored(previous, name, outboxId, shared)
    : cause
      ? withdrawn(previous, update, cause)
      : await published(tx, previous, update, { stoodOn, inherited: build?.changes, position });
  const isNew = record.version !== (previous?.version ?? 0);
  const isUnchanged = !isNew && (record.version === 0 || !withdrawalOf(record) === !withdrawalOf(previous));
  const withdrawal = withdrawalOf(record) ? 'own' : withdrawalOf(previous) ? 'ended' : undefined;
  const receipt = {
    partitionId: name.id || null,
    outboxId,
    version: record.version,
    isUnchanged: isUnchanged || undefined,
    withdrawal,
  } as const;
  tx.put(ref, record);
  tx.put(receiptAt(update), receipt, expiry(engine));
  if (dagId !== null && namedBy && !outbox.cause) tx.put(ofDag(dagId).named(namedBy, asset).at(name.id), name.key);
  if (isNew) keepInOrder(tx, asset, previous, record);
  if (!isUnchanged && !outbox.isAdoption) logEvent(tx, update, record, position);
  if (!isUnchanged || outbox.isForgotten || outbox.isAdoption) moveHeads(tx, asset, position);
  const isFresh = hasData(record) && !withdrawalOf(record) && !outbox.cause && !outbox.isAdoption;
  if (isFresh && engine.graph.hasAsset(asset) && engine.graph.asset(asset).spec.maxAge)
    tx.put(ofAsset(asset).freshness, { at: engine.clock.now() });
  const withdrawals = newWithdrawals(previous, record, update);
  // A subscriber would take adopted history for new data, and run on it.
  if ((!isUnchanged && !outbox.isAdoption) || withdrawals.length > 0 || outbox.isForgotten)
    shareIfAsked(tx, asset, position, record);
  for (const { version, ...why } of withdrawals) {
    const bad = { asset, id: name.id, version, stoodOn: version === record.version ? record.stoodOn : undefined };
    doLater(tx, { kind: 'withdraw', bad, cause: why });
  }
  return receipt;
}

function moveHeads(tx: Transaction, asset: string, position: string): void {
  const { graph } = tx.engine;
  if (graph.isReferred(asset)) tx.put(ofAsset(asset).head, position);
  for (const { id } of graph.followersTogetherOf(asset)) tx.put(ofDag(id).heads, position);
}

function withOwn(update: AssetUpdate): AssetUpdate {
  const { outbox, entry } = update;
  if (!entry.own) return update;
  const { metadata, dataVersion = outbox.dataVersion, partial = outbox.partial } = entry.own;
  return { ...update, outbox: { ...outbox, metadata: { ...outbox.metadata, ...metadata }, dataVersion, partial } };
}

interface Lineage {
  readonly stoodOn: BuildRef | undefined;
  /** The changes that have flowed into its build. */
  readonly inherited: Changes | undefined;
  readonly position: string;
}

async function published(
  tx: Transaction,
  previous: Version | undefined,
  update: AssetUpdate,
  lineage: Lineage,
): Promise<Version> {
  const { outboxId, outbox, name } = update;
  const { asset, partial, skipped, metadata, dataVersion } = outbox;
  const { stoodOn, position } = lineage;
  const version = (previous?.version ?? 0) + 1;
  const good = previous?.version && !withdrawalOf(previous) ? previous : undefined;
  if (good && outbox.isAdoption) return { ...good, ...nameIn(name) };
  // A build whose outbox was delayed must not hide the one that followed it, nor its own withdrawal.
  if (previous && previous.outboxId > outboxId)
    return good?.dataVersion === undefined ? publishedLate(tx, previous, update, lineage) : good;
  const isSameData =
    dataVersion !== undefined &&
    good?.dataVersion === dataVersion &&
    haveSameWindow(good, name) &&
    (partial || !good.partial);
  const changes = changesOf(asset, previous, lineage, !isSameData);
  if (good && isSameData) {
    await noteEarlierBuild(tx, asset, good);
    return notedOnBuild(tx, asset, { ...good, outboxId, stoodOn, changes });
  }
  return notedOnBuild(tx, asset, {
    ...nameIn(name),
    version,
    partial,
    skipped,
    metadata: Object.keys(metadata).length > 0 ? metadata : undefined,
    dataVersion,
    outboxId,
    position,
    stoodOn,
    changes,
    withdrawals: previous?.version ? previous.withdrawals?.filter((each) => each.version > 0) : undefined,
    origin: previous?.origin,
  });
}

async function publishedLate(
  tx: Transaction,
  previous: Version,
  { outboxId, outbox: { asset, partial, skipped } }: AssetUpdate,
  { stoodOn, position }: Lineage,
): Promise<Version> {
  const version = previous.version + 1;
  const changes = { ...previous.changes, [asset]: position };
  const later = { ...previous, version, position, changes, lateOutboxId: outboxId };
  const early = previous.skipped && !skipped && withdrawalOf(previous, 0);
  if (early) return withWithdrawal({ ...later, partial, skipped, stoodOn }, early, version);
  const withdrawal =
    withdrawalOf(previous) ?? (later.stoodOn && !later.skipped && (await guardedBuild(tx, later.stoodOn))?.withdrawal);
  return withdrawal ? withWithdrawal(later, withdrawal, version) : notedOnBuild(tx, asset, later);
}

/** New data is itself a change, unless a change upstream accounts for it. */
function changesOf(
  asset: string,
  previous: Version | undefined,
  { inherited = {}, position }: Lineage,
  isNew: boolean,
): Changes {
  const isAccounted = previous?.version
    ? hasNewerChange(inherited, previous.changes)
    : Object.keys(inherited).length > 0;
  const own = isNew && !isAccounted ? position : ownEntry(previous?.changes, asset);
  return own === '' ? inherited : { ...inherited, [asset]: own };
}

/** Lets the withdrawal of a build find the version. */
function notedOnBuild(tx: Transaction, asset: string, record: Version): Version {
  const { stoodOn, id, version } = record;
  if (stoodOn && hasRecord(stoodOn) && hasData(record)) tx.put(...dependentEntry(stoodOn, { asset, id, version }));
  return record;
}

/** Lets the withdrawal of the version find the later partitions that followed the build which it stood on so far. */
async function noteEarlierBuild(tx: Transaction, asset: string, { id, version, stoodOn }: Version): Promise<void> {
  if (!stoodOn) return;
  const { graph } = tx.engine;
  const { dagId, partitionId, buildId } = stoodOn;
  // A deploy may have dropped `dependsOnPast` since. Only a partition that was built under it has a generation.
  const isChained = graph.hasDag(dagId) && graph.dag(dagId).spec.dependsOnPast;
  if (isChained || (await tx.peek(partitionAt(dagId, partitionId)))?.generation)
    tx.put(ofAsset(asset).earlierBuilds(id, version).at(buildId), stoodOn);
}

function withdrawn(previous: Version | undefined, update: AssetUpdate, cause: NonNullable<Outbox['cause']>): Version {
  const { outboxId, outbox, entry, name } = update;
  const withdrawal = { asset: outbox.asset, key: name.id === '' ? null : (previous ?? name).key, ...cause };
  // A withdrawal that follows lineage names its version, and says nothing of those that came or will come after.
  if (previous && entry.withdraws) return withWithdrawal(previous, withdrawal, entry.withdraws);
  const isOvertaken = previous !== undefined && previous.outboxId > outboxId;
  // A person's word is not delayed, so only another machine's clock can make it look so.
  if (isOvertaken && outbox.dagId !== null) return previous;
  const current = previous ?? { ...nameIn(name), version: 0, partial: false, skipped: false };
  const record = {
    ...current,
    outboxId: isOvertaken ? previous.outboxId : outboxId,
    ...(outbox.isForgotten && { isForgotten: true }),
  };
  // A skipped version has no data to withdraw, but an earlier run's version may still be on its way.
  return withWithdrawal(record, withdrawal, record.skipped ? 0 : record.version);
}

function withWithdrawal(record: Version, withdrawal: Withdrawal, version: number): Version {
  if (withdrawalOf(record, version)) return record;
  const all = [...(record.withdrawals ?? []).filter((each) => each.version > 0), { ...withdrawal, version }];
  all.sort((a, b) => a.version - b.version);
  return { ...record, withdrawals: version === 0 ? all : all.slice(-WITHDRAWALS_KEPT) };
}

/** An old version may be too old for the record's short list, and still have something standing on it. */
function newWithdrawals(
  previous: Version | undefined,
  record: Version,
  { entry, outbox }: AssetUpdate,
): NonNullable<Version['withdrawals']> {
  const named =
    entry.withdraws && outbox.cause && 'asset' in outbox.cause ? [{ ...outbox.cause, version: entry.withdraws }] : [];
  const all = uniqueBy([...(record.withdrawals ?? []), ...named], ({ version }) => String(version));
  return all.filter(({ version }) => version > 0 && !withdrawalOf(previous, version));
}

/** Where keys are not times, `latest` goes by the order of publication. */
function keepInOrder(
  tx: Transaction,
  asset: string,
  previous: Version | undefined,
  { id, start, position }: Version,
): void {
  if (id === '' || start !== null || position === undefined) return;
  const { order } = ofAsset(asset);
  if (previous?.position) tx.delete(order.at(previous.position));
  tx.put(order.at(position), id);
}

function logEvent(tx: Transaction, { outbox, entry, name }: AssetUpdate, record: Version, position: string): void {
  const { engine } = tx;
  const { asset, dagId, runId, metadata, dataVersion } = outbox;
  const { version, partial, skipped } = record;
  const records = ofAsset(asset);
  const [partitionId, partitionKey] = name.id === '' ? [null, null] : [name.id, name.key];
  const [at, expiresAt] = [engine.clock.now(), expiry(engine)];
  const withdrawn = withdrawalOf(record) ?? undefined;
  const event = { id: entry.eventId, partitionId, partitionKey, at, dagId, runId, metadata, version, partial, skipped };
  tx.put(records.events.at(position), { dataVersion, withdrawn, ...event }, expiresAt);
  if (partitionId) tx.put(records.eventsByPartition.at(indexPrefix(partitionId) + position), true, expiresAt);
  tx.afterCommit(() =>
    engine.log({
      level: withdrawn ? 'warn' : 'info',
      event: withdrawn ? 'asset-withdrawn' : 'asset-published',
      message: withdrawn ? `Withdrew ${asset}: ${withdrawn.reason}` : `Published ${asset}.`,
      dagId: dagId ?? undefined,
      runId: runId ?? undefined,
      partitionKey,
      fields: { asset, version },
    }),
  );
}
