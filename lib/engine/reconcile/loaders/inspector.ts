import { mapInBatches, mapInParallel } from '../../../common/collections.js';
import { digest } from '../../../common/digest.js';
import { compareText } from '../../../common/text.js';
import { isConsumer, type PartitionedDag } from '../../../define/graph.js';
import type { Bounds } from '../../../partitions/time/timeline.js';
import type { Verdict } from '../../model/decide.js';
import { isTrouble } from '../../model/partition.js';
import type { Engine } from '../../ports.js';
import { ofDag } from '../../store/layout.js';
import { read, readAll } from '../../store/read.js';
import type { PartitionRange } from '../../store/records.js';
import { slotsOf } from '../../store/runs.js';
import { type Awaited, findAwaited } from './awaited.js';
import { dueBounds } from './due.js';
import { type FoundInputs, lookUpInputs } from './look-up.js';
import type { Scanned } from './scan.js';
import { hasAdoptedHistory, stampOf } from './stamps.js';
import { addressOf, mayBeAdopted, type Subject, subjectOf, verdictOn } from './subject.js';

const AT_ONCE = 100;

export interface Inspected extends Scanned {
  readonly subject: Subject;
  readonly verdict: Verdict;
  /** Its record, and its place in the index of troubles, tell the truth without a look at its inputs. */
  readonly isReliable: boolean;
}

interface Context {
  readonly due: Bounds;
  readonly isPaused: boolean;
  readonly stamp: string | null;
  /** `null` while nothing that is found can be remembered. */
  readonly cacheKey: string | null;
  readonly unchecked: readonly PartitionRange[] | null;
}

/** Loads the facts of one DAG's partitions, and writes nothing. */
export class Inspector {
  private adoption: Promise<boolean> | undefined;
  private awaitedKeys: Promise<Awaited> | undefined;

  private constructor(
    readonly engine: Engine,
    readonly dag: PartitionedDag,
    readonly context: Context,
  ) {}

  static async open(engine: Engine, dag: PartitionedDag): Promise<Inspector> {
    const records = ofDag(dag.id);
    const now = engine.clock.now();
    const [marks, slots, cache, stamp] = await Promise.all([
      read(engine, records.watermarks),
      read(engine, records.slots),
      read(engine, records.unchecked),
      stampOf(engine, dag),
    ]);
    const cacheKey = stamp && digest([stamp, marks?.deployedAt]);
    return new Inspector(engine, dag, {
      due: dueBounds(engine.graph, dag, marks?.deployedAt ?? now, now),
      isPaused: slotsOf(dag, slots).paused,
      stamp,
      cacheKey,
      unchecked: cache?.key === cacheKey ? cache.ranges : null,
    });
  }

  awaited(): Promise<Awaited> {
    this.awaitedKeys ??= findAwaited(this.engine, this.dag);
    return this.awaitedKeys;
  }

  /** `pick` chooses which of each batch are given. */
  inspectAll(
    partitions: AsyncIterable<Scanned> | Iterable<Scanned>,
    most: number = AT_ONCE,
    pick?: (inspected: Inspected[]) => Promise<Inspected[]>,
  ): AsyncGenerator<Inspected> {
    return mapInBatches(partitions, Math.min(most, AT_ONCE), (batch) =>
      mapInParallel(batch, (each) => this.inspect(each)).then(pick),
    );
  }

  /** Looks its inputs up only if a deploy, or a mapper that failed, has put its record in doubt. */
  async inspect(scanned: Scanned): Promise<Inspected> {
    const { id, parsed, stored, coveredIn } = scanned;
    const asStored = await this.subjectFor(scanned);
    const claimed = verdictOn(this.engine, asStored);
    const subject = this.isInDoubt(scanned, claimed) ? (await this.lookUp(scanned)).subject : asStored;
    const verdict = subject === asStored ? claimed : verdictOn(this.engine, subject);
    const isListed = !isTrouble(verdict.state) || isTrouble(stored?.savedState);
    return { id, parsed, stored, coveredIn, subject, verdict, isReliable: isListed && verdict.state === claimed.state };
  }

  /** Its facts from the assets themselves, whatever is stored. */
  async lookUp(scanned: Scanned): Promise<{ subject: Subject; found: FoundInputs }> {
    const { engine, dag } = this;
    const { id, parsed, stored } = scanned;
    const { partition } = subjectOf(addressOf(dag, parsed), stored);
    const hasRecords = stored && (dag.edges.length > 0 || stored.counts.length > 0 || stored.hasLostInputs);
    const records = hasRecords ? await readAll(engine, ofDag(dag.id).inputs(id)) : [];
    const found = await lookUpInputs(engine, dag, parsed, partition, records);
    return {
      found,
      subject: await this.subjectFor({
        ...scanned,
        stored: { ...found.partition, taint: partition.taint ?? found.taint },
      }),
    };
  }

  /** Where a partition lies in a range of the cache. */
  positionOf({ id, parsed }: Pick<Scanned, 'id' | 'parsed'>): number | string {
    return this.dag.partitioning.timeline ? this.dag.partitioning.timeOf(parsed) : id;
  }

  isUnchecked(scanned: Pick<Scanned, 'id' | 'parsed'>): boolean {
    const position = this.positionOf(scanned);
    const compare = (end: number | string): number =>
      typeof end === 'number' ? Number(position) - end : compareText(String(position), end);
    const isIn = ({ from, to }: PartitionRange): boolean =>
      (from === null || compare(from) >= 0) && (to === null || compare(to) <= 0);
    return this.context.unchecked?.some(isIn) ?? true;
  }

  private isInDoubt(scanned: Scanned, { state, reasons }: Verdict): boolean {
    const { stored } = scanned;
    if (!stored || !(state === 'built' || (isTrouble(state) && state !== 'failed'))) return false;
    // The mapper may work again, with no deploy to say so.
    if (stored.mappingFailure) return true;
    const isCurrent = isConsumer(this.dag)
      ? stored.stamp !== null && stored.stamp === this.context.stamp
      : stored.counts.length === 0;
    const isStaleAnyway = reasons.some(({ kind }) => kind === 'window-changed' || kind === 'code-changed');
    return !isCurrent && !isStaleAnyway && this.isUnchecked(scanned);
  }

  private async subjectFor({ id, parsed, stored, coveredIn }: Scanned): Promise<Subject> {
    const { due, isPaused } = this.context;
    const plain = subjectOf(addressOf(this.dag, parsed), stored);
    const { dag, name, partition } = plain;
    const isEarly = name.start !== null && name.start < due.first && partition.savedState === null;
    const isAwaited = isEarly && (await this.awaited()).has(id);
    const mayAdopt = coveredIn === 1 || mayBeAdopted(plain);
    if (mayAdopt) this.adoption ??= hasAdoptedHistory(this.engine, dag);
    const isAdopted = mayAdopt && (await this.adoption);
    return { dag, parsed, name, partition, due, isPaused, isAwaited, isAdopted, isCovered: coveredIn !== undefined };
  }
}
