import { append } from '../../common/collections.js';
import { digest } from '../../common/digest.js';
import { messageOf, PartiflowError } from '../../common/errors.js';
import type { JsonObject } from '../../common/json.js';
import { LIMITS } from '../../common/limits.js';
import { check } from '../../common/options.js';
import { clip, formatCount, quote } from '../../common/text.js';
import { toJson } from '../../common/to-json.js';
import type { Outlet, OutletPartition } from '../../define/context.js';
import type { ParsedKey, PartitionName } from '../../partitions/partitioning.js';
import type { Engine } from '../ports.js';
import type { RunRecord, TaskRecord } from '../store/records.js';
import { isTaintedFor } from '../store/spans.js';
import type { OutletNotes } from '../store/task-records.js';
import type { Transaction } from '../store/transaction.js';
import { addWithdrawals, dataVersionSchema, type Publication } from '../work/outbox.js';
import type { Claim } from './claim.js';

/** Gathers what a task says about its outlets. Nothing is published unless the task succeeds. */
export class Outlets {
  private readonly outlets = new Map<string, Outlet>();
  /** By asset, and then by key. */
  private readonly single = new Map<string, Map<string, OutletPartition>>();
  private readonly named = new Map<string, Map<string, PartitionName>>();

  constructor(
    private readonly engine: Engine,
    private readonly claim: Claim,
  ) {}

  get isUsed(): boolean {
    return this.outlets.size > 0;
  }

  of(asset: string): Outlet {
    if (!this.claim.spec.outlets.includes(asset)) {
      throw new PartiflowError(
        'invalid',
        `${quote(asset)} is not an outlet of this task. Add the asset to its "outlets".`,
      );
    }
    const outlet = this.outlets.get(asset) ?? {
      metadata: {},
      addPartitions: (keys) => this.add(asset, [keys].flat()),
      of: (key) => this.ofPartition(asset, key),
    };
    this.outlets.set(asset, outlet);
    return outlet;
  }

  /** What an item said, to be taken in when its task succeeds. `undefined` if it said nothing. */
  notes(): OutletNotes | undefined {
    if (!this.isUsed) return undefined;
    const notes = [...this.outlets].flatMap(([asset, outlet]) => {
      const named = this.named.get(asset);
      const single = [...(this.single.get(asset) ?? [])].map(([key, said]) => ({
        asset,
        key,
        ...readSaid(asset, said),
      }));
      return [
        { asset, keys: named && [...named.values()].map(({ key }) => key), ...readSaid(asset, outlet) },
        ...single,
      ];
    });
    toJson(notes, 'What one item gave its outlets', LIMITS.itemOutletsBytes);
    return notes;
  }

  /**
   * Takes the notes of all the items that succeeded. Keys add up. Of metadata with the same name, the last stands. The
   * data is known to be unchanged only if every item that speaks for it gives a data version.
   */
  takeIn(notes: OutletNotes, itemCount: number): void {
    const versions = new Map<OutletPartition, (string | undefined)[]>();
    for (const { asset, keys, key, metadata, dataVersion } of notes) {
      const said = key === undefined ? this.of(asset) : this.of(asset).of(key);
      said.metadata = { ...said.metadata, ...metadata };
      append(versions, said, dataVersion);
      if (keys) this.of(asset).addPartitions(keys);
    }
    for (const [said, given] of versions) {
      const isWhole = !('of' in said) || given.length === itemCount;
      if (isWhole && !given.includes(undefined)) said.dataVersion = digest(given);
    }
  }

  publications(): Publication[] {
    const { run, spec, parts = [run] } = this.claim;
    const { dagId, runId, backfill, partial, partition, span } = run;
    const publications = spec.outlets.map((asset): Publication => {
      const named = this.named.get(asset);
      const partitions = named ? [...named.values()] : parts.map((part) => part.partition);
      const common = {
        asset,
        ...readSaid(asset, this.outlets.get(asset)),
        namedBy: named && partition?.id,
        partitions,
      };
      const own = span || this.single.has(asset) ? this.ownOf(asset, parts) : undefined;
      return {
        dagId,
        runId,
        backfill,
        partial,
        skipped: false,
        repairs: span ? undefined : run.repairs,
        own,
        ...common,
      };
    });
    const single = publications.flatMap(({ own }) => [...(own?.values() ?? [])].map((each) => each?.metadata));
    if (single.length > 1) toJson(single, "The metadata of the task's partitions", LIMITS.partitionMetadataBytes);
    return publications;
  }

  private ownOf(asset: string, parts: readonly RunRecord[]): Publication['own'] {
    return new Map(
      parts.map(({ partition, partial, repairs }) => {
        const said = this.single.get(asset)?.get(String(partition?.key));
        if (said) readSaid(asset, { metadata: { ...this.outlets.get(asset)?.metadata, ...said.metadata } });
        return [partition?.id, { partial, repairs, ...(said && readSaid(asset, said)) }];
      }),
    );
  }

  private ofPartition(asset: string, typed: string): OutletPartition {
    const { run, parts = [run] } = this.claim;
    const keys = parts.flatMap(({ partition }) => partition?.key ?? []);
    const { partitioning } = this.engine.graph.dag(run.dagId);
    const key = keys.includes(typed) || !partitioning ? typed : partitioning.keyOf(partitioning.parse(typed));
    if (!keys.includes(key)) {
      throw new PartiflowError(
        'invalid',
        `${quote(typed)} is not a partition of this run. Give the key of one of the context's "partitions".`,
      );
    }
    const ofAsset = this.single.get(asset) ?? new Map<string, OutletPartition>();
    const said = ofAsset.get(key) ?? { metadata: {} };
    this.single.set(asset, ofAsset.set(key, said));
    return said;
  }

  private readKey(asset: string, key: string): ParsedKey {
    const { graph } = this.engine;
    try {
      return graph.asset(asset).partitioning.read(key);
    } catch (error) {
      const { dagId } = this.claim.run;
      if (!graph.dag(dagId).partitioning?.timeline) throw error;
      throw new PartiflowError(
        'invalid',
        `${messageOf(error)} The keys of ${quote(asset)} are those of the DAG's schedule. To publish any text as a key, give the DAG "schedule: new PartitionedAtRuntime()".`,
      );
    }
  }

  private add(asset: string, keys: readonly string[]): void {
    if (this.claim.run.span) {
      throw new PartiflowError(
        'invalid',
        'A run of several partitions cannot use addPartitions, since nothing would say which of them a key comes from. Remove the call, or the partitionsPerRun of the DAG.',
      );
    }
    const { partitioning } = this.engine.graph.asset(asset);
    const named = new Map(this.named.get(asset));
    const elsewhere = [...this.named].reduce((sum, [id, each]) => sum + (id === asset ? 0 : each.size), 0);
    for (const key of keys) {
      const name = partitioning.nameOf(this.readKey(asset, key));
      if (named.set(name.id, name).size + elsewhere <= LIMITS.keysPerTask) continue;
      throw new PartiflowError(
        'limit',
        `A task can publish ${formatCount(LIMITS.keysPerTask)} keys at most, and adding ${formatCount(keys.length)} to ${quote(asset)} passes that. Split the keys over several tasks or runs.`,
      );
    }
    this.named.set(asset, named);
  }
}

function readSaid(asset: string, said: OutletPartition | undefined): Pick<Publication, 'metadata' | 'dataVersion'> {
  if (!said) return { metadata: {}, dataVersion: undefined };
  const given = said.dataVersion;
  return {
    metadata: toJson({ ...said.metadata }, `The metadata of ${quote(asset)}`, LIMITS.metadataBytes) as JsonObject,
    dataVersion: given === undefined ? given : check(dataVersionSchema, given, `The dataVersion of ${quote(asset)}`),
  };
}

/** Nothing that was built from a withdrawn version is published. */
export function untainted(run: RunRecord, publications: readonly Publication[]): readonly Publication[] {
  if (!run.span) return run.isTainted ? [] : publications;
  return publications.map((each) => ({
    ...each,
    partitions: each.partitions.filter((name) => !isTaintedFor(run, name)),
  }));
}

/** Under `onFailure: 'invalidate'`, commits the withdrawal of the task's outlets along with its failure. */
export function withdrawIfFailed(tx: Transaction, run: RunRecord, { taskId, state, latest, item }: TaskRecord): void {
  const { graph } = tx.engine;
  if (item || (state !== 'failed' && state !== 'upstream_failed') || !graph.hasDag(run.dagId)) return;
  const spec = graph.dag(run.dagId).spec.tasks.find(({ id }) => id === taskId);
  if (!spec?.onFailure) return;
  const cause =
    state === 'failed' ? `failed: ${latest?.error?.message}` : 'could not run, because one before it failed';
  addWithdrawals(tx, run, spec.outlets, { reason: clip(`The task ${quote(spec.id)} ${cause}`, LIMITS.reasonLength) });
}
