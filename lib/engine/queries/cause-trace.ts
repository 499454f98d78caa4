// Follows `decide`'s reasons upstream, from partitions in trouble to what nothing further explains.

import { mapInParallel, memoize, unique, uniqueBy } from '../../common/collections.js';
import { type DagNode, isPartitioned, type PartitionedDag } from '../../define/graph.js';
import { prerequisitesOf } from '../../define/links.js';
import { type Address, addressOfId, isJudgedAsWhole, wholeOf } from '../facts/address.js';
import { Inspector, type Survey } from '../facts/inspector.js';
import { inspecting, loadFacts, withUpstream } from '../facts/load.js';
import { readPartitions } from '../facts/read-members.js';
import { rootOf } from '../facts/root-hold.js';
import { type Scanned, scanOne } from '../facts/scan.js';
import type { CauseKind } from '../model/causes.js';
import { decide, type Verdict } from '../model/decide.js';
import { currentInputs, type Facts, type Surroundings } from '../model/facts.js';
import { type Hold, isPartitionHold } from '../model/holds.js';
import type { Reason } from '../model/reasons.js';
import { isGapOrFault } from '../model/standing.js';
import { type Input, UNKEYED, withdrawalOf } from '../model/version.js';
import type { PartitionSummary, Withdrawal } from '../model/views.js';
import type { Engine } from '../ports.js';
import { ofDag } from '../store/layout.js';
import { read, readEntries } from '../store/read.js';
import { slotsOf } from '../store/runs.js';
import type { Transaction } from '../store/transaction.js';
import { findFailedRun } from './health.js';
import { summarize } from './partitions.js';

/** Under `dependsOnPast`, a chain can be as long as the history. */
const LONGEST_CHAIN = 200;

/** A partition of an asset that a consumer lacks, or cannot trust. `id` and `key` are empty if it has no name. */
export interface Need {
  readonly id: string;
  readonly key: string;
  readonly withdrawal?: Withdrawal;
}

export type Root =
  | { readonly kind: CauseKind; readonly dagId: string; readonly id: string; readonly partition?: PartitionSummary }
  | { readonly kind: CauseKind; readonly asset: string; readonly needs: readonly Need[] };

/** `own` is the root if the partitions that it leads to have none. */
interface Lead {
  readonly addresses: readonly Address[];
  readonly own?: Root;
}

interface Visit {
  readonly leads: readonly Lead[];
  readonly own?: Root;
}

export interface Trace {
  /** Empty if the partition has turned out to be in no trouble. */
  rootsOf(address: Address): readonly Root[];
}

/** With what a listing has read of the partition already. */
export type Start = Address & { readonly scanned?: Scanned };

/** Whether nothing can hold its partitions up, so that one of them speaks for all that are like it. */
export function isSource({ spec }: DagNode): boolean {
  return prerequisitesOf(spec).length === 0 && !spec.dependsOnPast;
}

const nameOf = ({ dag, name }: Address): string => `${dag.id}#${name.id}`;

/** Of the inputs that a partition lacks from one DAG, it follows the first `breadth`, and one of each other sort. */
export async function trace(engine: Engine, survey: Survey, starts: readonly Start[], breadth: number): Promise<Trace> {
  const tracer = new Tracer(engine, survey, breadth);
  const visits = new Map<string, Visit>();
  let next = starts;
  for (let length = 0; length < LONGEST_CHAIN && next.length > 0; length++) {
    const found = await mapInParallel(uniqueBy(next, nameOf), async (address) => {
      const visit = await tracer.visit(address);
      visits.set(nameOf(address), visit);
      return visit.leads.flatMap(({ addresses }) => addresses);
    });
    next = found.flat().filter((address) => !visits.has(nameOf(address)));
  }
  const known = new Map<string, readonly Root[]>();
  const orElse = (roots: Root[], own: Root | undefined): Root[] => (roots.length === 0 && own ? [own] : unique(roots));
  const rootsOf = (address: Address): readonly Root[] => {
    const name = nameOf(address);
    if (!known.has(name)) {
      // Waits that two versions of the graph have left can lead in a circle.
      known.set(name, []);
      const { leads = [], own } = visits.get(name) ?? {};
      const upstream = leads.flatMap((lead) => orElse(lead.addresses.flatMap(rootsOf), lead.own));
      known.set(name, orElse(upstream, own));
    }
    return known.get(name) ?? [];
  };
  return { rootsOf };
}

class Tracer {
  private readonly inspectorOf: (dag: PartitionedDag) => Promise<Inspector>;

  constructor(
    private readonly engine: Engine,
    survey: Survey,
    private readonly breadth: number,
  ) {
    this.inspectorOf = memoize((dag: PartitionedDag) => Inspector.open(engine, dag, survey), Infinity);
  }

  async visit(address: Start): Promise<Visit> {
    const { engine } = this;
    const { dag, parsed, name } = address;
    if (!parsed) {
      const kind = await this.kindOfKeyless(dag);
      if (kind) return { leads: [], own: { kind, dagId: dag.id, id: '' } };
      if (!isJudgedAsWhole(dag)) return { leads: [] };
    }
    const surroundings = await this.surroundingsOf(address);
    return inspecting(engine, async (tx) => {
      const known = await loadFacts(tx, address, surroundings);
      const isAtRest = !known.partition.active && known.partition.outcome !== 'failed';
      const facts = isAtRest ? await withUpstream(tx, known) : known;
      const verdict = decide(facts, engine.clock.now());
      const kind = kindOf(facts, verdict);
      if (!kind) return { leads: [] };
      const partition = parsed ? summarize({ name, ...verdict }) : undefined;
      const leads = isAtRest ? await Promise.all(verdict.reasons.map((each) => this.follow(tx, facts, each))) : [];
      return { leads: leads.flat(), own: { kind, dagId: dag.id, id: name.id, partition } };
    });
  }

  private async surroundingsOf({ dag, parsed, scanned: known }: Start): Promise<Surroundings> {
    if (!parsed || !isPartitioned(dag)) return {};
    const [inspector, scanned] = await Promise.all([this.inspectorOf(dag), known ?? scanOne(this.engine, dag, parsed)]);
    return inspector.surroundingsOf(scanned);
  }

  /** Runs without a key leave no trace on a partition until they end. */
  private async kindOfKeyless(dag: DagNode): Promise<CauseKind | null> {
    const { slots, queue } = ofDag(dag.id);
    const [stored, queued] = await Promise.all([read(this.engine, slots), readEntries(this.engine, queue, {}, 1)]);
    const { paused, running } = slotsOf(dag, stored);
    if (running.length > 0) return 'running';
    if (queued.length > 0) return paused ? 'paused' : 'running';
    return (await findFailedRun(this.engine, dag)) && 'failed';
  }

  private async follow(tx: Transaction, facts: Facts, reason: Reason): Promise<Lead[]> {
    switch (reason.kind) {
      case 'input-missing': {
        const match = facts.matches.find(({ edge }) => edge.asset === reason.asset);
        const from = match?.edge.mapping.from;
        const needs = match?.missing.map(({ source }) => (source && from ? from.nameOf(source) : UNKEYED)) ?? [];
        return [await this.leadTo(tx, reason.asset, 'missing', needs)];
      }
      case 'input-withdrawn':
      case 'built-from-withdrawn':
        return this.leadsToInputs(tx, facts, 'withdrawn', (input) => withdrawalOf(input) !== null);
      case 'partial':
        return this.leadsToInputs(tx, facts, 'partial', ({ partial }) => partial);
      case 'held':
        return this.leadsOfHold(tx, facts, reason.hold);
      case 'mixed':
        return reason.lagging ? this.leadsOfHold(tx, facts, reason.lagging) : [];
      default:
        return [];
    }
  }

  private leadsToInputs(
    tx: Transaction,
    facts: Facts,
    kind: CauseKind,
    isBad: (input: Input) => boolean,
  ): Promise<Lead[]> {
    const bad = currentInputs(facts).filter(isBad);
    const needOf = (input: Input): Need => ({ ...input, withdrawal: withdrawalOf(input) ?? undefined });
    return Promise.all(
      unique(bad.map(({ asset }) => asset)).map((asset) =>
        this.leadTo(tx, asset, kind, bad.filter((input) => input.asset === asset).map(needOf)),
      ),
    );
  }

  private async leadsOfHold(tx: Transaction, facts: Facts, first: Hold): Promise<Lead[]> {
    const { graph } = this.engine;
    if (first.kind === 'reference') {
      if (!first.withdrawal) return [await this.leadTo(tx, first.asset, 'missing', [])];
      return this.leadsToInputs(tx, facts, 'withdrawn', (input) => input.asset === first.asset);
    }
    // Each partition of a long chain waits for the one before, and `rootOf` reads those in pages.
    const { hold: last } = first.kind === 'previous' ? await rootOf(tx, first) : { hold: first };
    const hold = isPartitionHold(last) ? last : first;
    const address = isPartitionHold(hold) && graph.hasDag(hold.dagId) && addressOfId(graph.dag(hold.dagId), hold.id);
    return address ? [{ addresses: [address] }] : [];
  }

  /** Leads to the partitions that publish the keys or, where a DAG's partitions are not the asset's, to that DAG. */
  private async leadTo(tx: Transaction, asset: string, kind: CauseKind, needs: readonly Need[]): Promise<Lead> {
    const producers = this.engine.graph.asset(asset).producers.map((id) => this.engine.graph.dag(id));
    const ids = needs.flatMap(({ id }) => id || []);
    const isMaker = (dag: DagNode): boolean =>
      ids.length > 0 && isPartitioned(dag) && dag.spec.schedule.kind !== 'runtime-partitioned';
    const lists = await mapInParallel(producers, async (dag): Promise<Address[]> => {
      const stored = await readPartitions(tx, dag, isPartitioned(dag) ? ids : []);
      const sortOf = (id: string): string => {
        const { active, outcome, requests = [] } = stored.get(id) ?? {};
        return `${active?.started} ${outcome} ${requests.length > 0}`;
      };
      const own = isMaker(dag) ? ids : [...stored.keys()];
      const followed = unique([...own.slice(0, isSource(dag) ? 0 : this.breadth), ...uniqueBy(own, sortOf)]);
      const whole = isMaker(dag) ? [] : [wholeOf(dag)];
      return [...followed.flatMap((id) => addressOfId(dag, id) ?? []), ...whole];
    });
    return { addresses: lists.flat(), own: producers.some(isMaker) ? undefined : { kind, asset, needs } };
  }
}

/** What a partition is a cause of, if nothing upstream is. `null` if it is in no trouble, and keeps nothing waiting. */
function kindOf({ dag, partition }: Facts, verdict: Verdict): CauseKind | null {
  const { state, reasons } = verdict;
  const has = (test: (reason: Reason) => boolean): boolean => reasons.some(test);
  if (has((reason) => reason.kind === 'paused' || (reason.kind === 'tick-missed' && reason.isPaused))) return 'paused';
  if (has((reason) => reason.kind === 'held' && reason.hold.kind === 'approval')) return 'approval';
  if (state === 'queued' || state === 'running') return 'running';
  if (state === 'failed') return state;
  if (state === 'skipped') return has((reason) => reason.kind === 'skipped' && reason.how === 'run') ? state : null;
  const isMoving = has(
    (reason) =>
      reason.kind === 'released' ||
      (reason.kind === 'held' && (reason.hold.kind === 'event' || reason.hold.kind === 'backfill')),
  );
  if (isMoving) return 'running';
  if (state === 'built') return partition.requests.length > 0 ? 'waiting' : null;
  return isGapOrFault(verdict) && (dag.partitioning || state !== 'missing') ? state : null;
}
