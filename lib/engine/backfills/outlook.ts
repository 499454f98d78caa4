// Which of a stage's partitions will be free to run, once the earlier stages and its own earlier partitions have.
import { mapInParallel } from '../../common/collections.js';
import { isConsumer, type PartitionedDag } from '../../define/graph.js';
import type { ReferenceNode } from '../../define/references.js';
import type { ParsedKey, PartitionName } from '../../partitions/partitioning.js';
import { type Hold, isPartitionHold } from '../model/holds.js';
import { hasRun, isBusy, type Request } from '../model/partition.js';
import type { Engine } from '../ports.js';
import { canBeHeld, withHolds } from '../reconcile/loaders/holds.js';
import { adjacentKey, isMarkedSkipped, neighbourOf } from '../reconcile/loaders/neighbours.js';
import { chooseVersion, isCandidate, readersAsOf } from '../reconcile/loaders/references.js';
import { rootOf } from '../reconcile/loaders/root-hold.js';
import { addressOf, changed, type Subject, subjectOf, verdictOn } from '../reconcile/loaders/subject.js';
import { ofDag } from '../store/layout.js';
import { walk } from '../store/read.js';
import { Transaction } from '../store/transaction.js';

export interface Candidate {
  readonly id: string;
  readonly parsed: ParsedKey;
  /** It needs a run only if the one before it has one. */
  readonly isLater?: boolean;
}

export interface Prospect extends Candidate {
  /** Its inputs as they will be; `null` if they will not be enough. */
  readonly counts: Subject['partition']['counts'] | null;
  readonly isAsked: boolean;
}

/** The candidates have been picked for needing a run, so only their readiness is left to weigh. */
export const IF_READY: Request = {
  cause: 'backfill',
  backfill: { id: '', downstream: true },
  reprocess: 'all',
  isRetry: false,
};

export class Outlook {
  /** Never committed. It reads each record once. */
  private readonly tx: Transaction;
  /** By DAG id, and then by partition id, in order. */
  private readonly planned = new Map<string, Map<string, PartitionName>>();

  constructor(private readonly engine: Engine) {
    this.tx = new Transaction(engine);
  }

  /** Under `dependsOnPast`, the partitions that a run of one of these could lead on to. */
  async *laterOnes(dag: PartitionedDag, candidates: ReadonlyMap<string, Candidate>): AsyncGenerator<Candidate> {
    const { partitioning } = dag;
    const [after] = dag.spec.dependsOnPast ? [...candidates.keys()].sort() : [];
    if (after === undefined) return;
    const segments = new Set([...candidates.values()].map(({ parsed }) => partitioning.segmentOf(parsed)));
    for await (const { sk: id, value } of walk(this.engine, ofDag(dag.id).partitions, { after })) {
      const follows = segments.has(value.segment) && (hasRun(value) || isBusy(value)) && !isMarkedSkipped(value);
      const parsed = follows && !candidates.has(id) && partitioning.parseId(id);
      if (parsed) yield { id, parsed, isLater: true };
    }
  }

  /** The partitions whose `asOf` choice the planned runs will change. */
  async *readers(dag: PartitionedDag): AsyncGenerator<Candidate> {
    if (!isConsumer(dag)) return;
    for (const reference of dag.references.filter(({ kind }) => kind === 'asOf')) {
      const reached = new Map<string | null, number>();
      for (const source of this.sourcesOf(reference)) {
        if (Number(source.start) <= (reached.get(source.segment) ?? -Infinity)) continue;
        for await (const { sk: id, value } of readersAsOf(this.engine, dag, reference, source)) {
          reached.set(source.segment, Number(value.start));
          const parsed = dag.partitioning.parseId(id);
          if (parsed && (value.basis?.edges.includes(reference.fingerprint) || isBusy(value))) yield { id, parsed };
        }
      }
    }
  }

  /** Plans those that will run, and returns them with the number that will be left waiting. They must be in order. */
  async plan<Each extends Prospect>(dag: PartitionedDag, prospects: readonly Each[]): Promise<[Each[], number]> {
    const planned = new Map<string, PartitionName>();
    this.planned.set(dag.id, planned);
    const mayWait = canBeHeld(this.engine.graph, dag);
    const looks = mayWait ? await mapInParallel(prospects, (each) => this.lookAt(dag, each)) : [];
    const considered = new Set(prospects.map(({ id }) => id));
    const runs: Each[] = [];
    let waiting = 0;
    for (const [index, prospect] of prospects.entries()) {
      const { previousId = '', holds = [] } = looks[index] ?? {};
      if (prospect.isLater && !planned.has(previousId)) continue;
      let isFree = prospect.counts !== null;
      for (const hold of holds) {
        const isOwn = hold.kind === 'previous' && considered.has(hold.id) && !planned.has(hold.id);
        isFree &&= await this.willEnd(dag, prospect, hold, isOwn && looks[index - 1]?.holds[0]?.kind === 'previous');
      }
      if (isFree) planned.set(prospect.id, dag.partitioning.nameOf(prospect.parsed));
      if (isFree) runs.push(prospect);
      else waiting++;
    }
    return [runs, waiting];
  }

  /** A run takes consecutive partitions of one segment that read the same snapshots. They must be in order. */
  async countRuns(dag: PartitionedDag, planned: readonly Candidate[]): Promise<number> {
    const { partitioning, spec } = dag;
    if (!spec.partitionsPerRun) return planned.length;
    const choices = await mapInParallel(planned, async ({ parsed }) => String(await this.snapshotsOf(dag, parsed)));
    const open = new Map<string | null, { next: string; choice: string | undefined; size: number }>();
    let runs = 0;
    for (const [index, { parsed }] of planned.entries()) {
      const [segment, choice] = [partitioning.segmentOf(parsed), choices[index]];
      const run = open.get(segment);
      const joins = run?.next === String(parsed) && run.choice === choice && run.size < spec.partitionsPerRun;
      open.set(segment, { next: String(adjacentKey(dag, parsed, 1)), choice, size: joins ? run.size + 1 : 1 });
      if (!joins) runs++;
    }
    return runs;
  }

  /** The start of what each `asOf` will choose. */
  private snapshotsOf(dag: PartitionedDag, parsed: ParsedKey): Promise<number[]> {
    const name = dag.partitioning.nameOf(parsed);
    const startOf = async (reference: ReferenceNode): Promise<number> => {
      const planned = this.sourcesOf(reference).findLast((source) => isCandidate(reference, source, name));
      const stored = await chooseVersion(this.engine, reference, name);
      return Math.max(planned?.start ?? -Infinity, stored?.start ?? -Infinity);
    };
    return Promise.all(dag.references.filter(({ kind }) => kind === 'asOf').map(startOf));
  }

  private async lookAt(
    dag: PartitionedDag,
    { id, parsed, counts, isAsked }: Prospect,
  ): Promise<{ previousId?: string; holds: readonly Hold[] }> {
    const { tx } = this;
    const previous = dag.spec.dependsOnPast ? await neighbourOf(tx, dag, parsed, -1) : null;
    if (counts === null) return { previousId: previous?.name.id, holds: [] };
    const subject = subjectOf(addressOf(dag, parsed), await tx.get(ofDag(dag.id).partitions.at(id)));
    const held = await withHolds(tx, changed(subject, { counts, patience: null }), !isAsked);
    const { holds } = verdictOn(this.engine, { ...held, request: IF_READY });
    return { previousId: previous?.name.id, holds };
  }

  /** `isChained` is for a wait behind one that is known to wait itself, which spares following a long chain. */
  private async willEnd(dag: PartitionedDag, { parsed }: Candidate, hold: Hold, isChained: boolean): Promise<boolean> {
    if (hold.kind === 'reference') return this.willHaveVersion(dag, parsed, hold.asset);
    const isPlanned = (each: Hold): boolean => isPartitionHold(each) && !!this.planned.get(each.dagId)?.has(each.id);
    if (!isPartitionHold(hold) || isPlanned(hold)) return true;
    if (isChained) return false;
    const root = await rootOf(this.tx, hold);
    return root.isMoving || isPlanned(root.hold);
  }

  private async willHaveVersion(dag: PartitionedDag, parsed: ParsedKey, asset: string): Promise<boolean> {
    const reference = dag.references.find((each) => each.asset === asset) as ReferenceNode;
    const name = dag.partitioning.nameOf(parsed);
    const best = this.sourcesOf(reference).findLast((source) => isCandidate(reference, source, name));
    const stored = best && (await chooseVersion(this.engine, reference, name));
    return best !== undefined && (best.start ?? Infinity) >= (stored?.start ?? -Infinity);
  }

  private sourcesOf({ asset }: ReferenceNode): PartitionName[] {
    const { producers } = this.engine.graph.asset(asset);
    const sources = this.sources.get(asset) ?? producers.flatMap((id) => [...(this.planned.get(id)?.values() ?? [])]);
    this.sources.set(asset, producers.length > 1 ? sources.sort((a, b) => Number(a.start) - Number(b.start)) : sources);
    return sources;
  }

  /** By asset. All its producers are planned before a DAG that reads it is. */
  private readonly sources = new Map<string, PartitionName[]>();
}
