// Supposes a backfill's runs, one DAG after another, and asks `decide` about each partition on the facts that the
// earlier runs will have made. Nothing is written to the real store.

import { type DagNode, isPartitioned } from '../../define/graph.js';
import { outletsOf } from '../../define/links.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { type Address, addressOf, wholeOf } from '../facts/address.js';
import { inspecting, loadFacts, weigh } from '../facts/load.js';
import { rootOf } from '../facts/root-hold.js';
import { asSource } from '../facts/targets.js';
import type { Answer } from '../model/decide.js';
import { currentInputs, type Facts } from '../model/facts.js';
import { awaitsPerson, type Hold, isPartitionHold } from '../model/holds.js';
import { type BackfillRequest, blankPartition, type Reprocess, type Request } from '../model/partition.js';
import { joinChanges, UNKEYED } from '../model/version.js';
import type { Engine } from '../ports.js';
import { choicesIn } from '../runs/spans.js';
import { buildIdOf } from '../store/builds.js';
import { newId } from '../store/ids.js';
import { assetPartitionOf, ofAsset, partitionAt, WHOLE } from '../store/layout.js';
import { Transaction } from '../store/transaction.js';
import { supposedStore } from './supposed-store.js';

export interface Candidate {
  readonly id: string;
  readonly parsed: ParsedKey;
  /** It was not asked for, but follows one that was, in the same DAG. */
  readonly isLater?: boolean;
  /** Set if it was asked for under another rule than the backfill's own, or in a later stage. */
  readonly reprocess?: Reprocess;
}

/** The one partition of a DAG without partitions. */
export const WHOLE_DAG: Candidate = { id: WHOLE, parsed: [] };

export function addressOfCandidate(dag: DagNode, { parsed }: Pick<Candidate, 'parsed'>): Address {
  return isPartitioned(dag) ? addressOf(dag, parsed) : wholeOf(dag);
}

export interface Foreseen extends Candidate {
  /** Equal for partitions that can share a run. */
  readonly choices: string;
  /** Set if its visit only leaves it a request, and says how the backfill counts it then. */
  readonly heldAs?: 'blocked' | 'waiting';
}

export class Forecast {
  readonly engine: Engine;
  /** By `dagId#id`: whether the backfill visits it all the same. Remembering them spares following a long chain of waits. */
  private readonly blocked = new Map<string, boolean>();

  constructor(real: Engine) {
    this.engine = { ...real, store: supposedStore(real.store) };
  }

  /** `unneeded` and `waiting` partitions get no run. A partition that does is supposed to have been built. */
  async foresee(
    dag: DagNode,
    candidate: Candidate,
    request: BackfillRequest,
  ): Promise<Foreseen | 'waiting' | 'unneeded'> {
    return inspecting(this.engine, async (tx) => {
      const { facts, verdict } = await weigh(tx, await loadFacts(tx, addressOfCandidate(dag, candidate)), request);
      const { action, holds } = verdict.answers.at(-1) as Answer;
      if (action === 'unready' || action === 'unneeded')
        return action === 'unready' || !verdict.readiness.isReady ? 'waiting' : action;
      const ends = await Promise.all(holds.map((hold) => this.willEnd(tx, hold)));
      const hold = holds[ends.indexOf(false)];
      const supposed = new Transaction(this.engine);
      const isLeft = hold !== undefined && !(request.reprocess === 'all' && this.isVisitedInSpiteOf(hold));
      if (hold) this.blocked.set(`${dag.id}#${facts.name.id}`, !isLeft);
      if (hold) supposeBlocked(supposed, facts, { ...request, reprocess: 'all', isDetached: true }, hold);
      else supposeBuilt(supposed, facts);
      await supposed.commit();
      const heldAs = hold && (awaitsPerson(dag, hold) ? 'waiting' : 'blocked');
      return isLeft ? 'waiting' : { ...candidate, heldAs, choices: choicesIn(currentInputs(facts), dag) };
    });
  }

  private async willEnd(tx: Transaction, hold: Hold): Promise<boolean> {
    if (isPartitionHold(hold) && this.blocked.has(`${hold.dagId}#${hold.id}`)) return false;
    // The visit itself asks for what the DAG runs after.
    if (hold.kind === 'after' && (hold.state === 'unbuilt' || hold.state === 'behind')) return true;
    return (await rootOf(tx, hold)).isMoving;
  }

  /** The visit reports the partition or asks a person, and leaves it a request. The partitions after it need one too. */
  private isVisitedInSpiteOf(hold: Hold): boolean {
    if (hold.kind === 'previous') return this.blocked.get(`${hold.dagId}#${hold.id}`) === true;
    return hold.kind === 'reload' || hold.kind === 'after' || hold.kind === 'approval';
  }
}

function supposeBlocked(tx: Transaction, { dag, name, partition }: Facts, request: Request, hold: Hold): void {
  tx.put(partitionAt(dag.id, name.id), { ...partition, requests: [request], wait: { topics: [], hold } });
}

/** Later than any that is stored. */
const SUPPOSED = {
  version: Number.MAX_SAFE_INTEGER,
  outboxId: '~',
  position: '~',
  partial: false,
  skipped: false,
} as const;

function supposeBuilt(tx: Transaction, facts: Facts): void {
  const { dag, name, parsed, previous } = facts;
  const { graph, clock } = tx.engine;
  const last = {
    id: buildIdOf([name.id], false),
    runId: '',
    since: '',
    codeVersion: dag.spec.codeVersion,
    previous: previous?.partition.generation,
  };
  tx.put(partitionAt(dag.id, name.id), {
    ...blankPartition(name),
    outcome: 'built',
    last,
    built: last,
    generation: last.id,
  });
  const inherited = joinChanges(currentInputs(facts).map(({ changes }) => changes));
  for (const asset of outletsOf(dag.spec)) {
    const { partitioning, consumers } = graph.asset(asset);
    const source = parsed && dag.partitioning && asSource(dag.partitioning, parsed, partitioning);
    if ((parsed && !source) || (consumers.length === 0 && !graph.isWaitedFor(asset))) continue;
    const own = source ? partitioning.nameOf(source) : UNKEYED;
    if (graph.isReferred(asset)) tx.put(ofAsset(asset).head, SUPPOSED.position);
    tx.put(assetPartitionOf(asset, own.id), { ...own, ...SUPPOSED, changes: { ...inherited, [asset]: newId(clock) } });
    if (source && own.start === null) tx.put(ofAsset(asset).order.at(`~${own.id}`), own.id);
  }
}
