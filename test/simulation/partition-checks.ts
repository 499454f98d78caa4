// Sets what the engine says of one partition against the ledger and the model.

import type { Operations } from '../../lib/engine/model/operations.js';
import type { Explanation, InputVersion } from '../../lib/engine/model/views.js';
import { ofStage } from '../../lib/engine/store/layout.js';
import { readAll } from '../../lib/engine/store/read.js';
import type { Cloud } from './cloud.js';
import { Dependencies } from './dependencies.js';
import type { History } from './deploys.js';
import type { Ledger, Part } from './ledger.js';
import { versionOf } from './lineage.js';
import {
  type Cell,
  cellsOf,
  DEPLOYED,
  hasInputs,
  inputsOf,
  isFunction,
  keyOf,
  nameIn,
  nameOf,
  snapshotsFor,
  upstreamOf,
  windowOf,
} from './model.js';

export class PartitionChecks {
  private readonly operations: Operations;
  readonly dependencies: Dependencies;

  constructor(
    private readonly cloud: Cloud,
    private readonly ledger: Ledger,
    private readonly history: History,
  ) {
    this.operations = cloud.operations;
    this.dependencies = new Dependencies(ledger, history);
  }

  /** Each depth takes in the one before it. */
  async faultIn(cell: Cell, depth: 'claims' | 'progress' | 'repair') {
    const explanation = await this.operations.explain(cell.node.id, keyOf(cell));
    const { state, reason } = explanation;
    const fault =
      (depth === 'repair' && (await this.faultAfterRepair(cell, explanation))) ||
      ((state === 'queued' || state === 'running') && 'nothing is at work') ||
      (reason.includes('about to start') && 'nothing starts it') ||
      ((state === 'built' || state === 'partial') && (await this.faultInClaim(cell, explanation))) ||
      // A deploy starts no run, and a rejected key waits for a person, so these hold only where there was neither.
      (depth !== 'claims' &&
        this.isUndisturbed(cell) &&
        ((await this.faultInProgress(cell, explanation)) || (await this.faultInAlert(cell, explanation))));
    return fault && `${nameOf(cell)} is ${state}, but ${fault}. (${reason})`;
  }

  private isUndisturbed({ node }: Cell) {
    return (
      this.history.isSteady(node) &&
      ![node, ...node.edges.map(({ from }) => from)].some(({ id }) => this.ledger.rejecting.has(id))
    );
  }

  private async faultAfterRepair(cell: Cell, { state, reason }: Explanation) {
    // A run on mixed versions has to end stale, and an input that cannot be rebuilt leaves no other kind.
    if (reason.startsWith('It ran on mixed'))
      for (const each of await this.staleAncestorsOf(cell)) if (!(await this.canRun(each))) return null;
    const isFine = state === 'built' || state === 'partial' || state === 'skipped';
    return !isFine && (await this.canRun(cell)) && 'it was repaired';
  }

  /** Whatever was deployed: this window was built, by one plan, from input versions that are still the newest. */
  private async faultInClaim(cell: Cell, explanation: Explanation) {
    const { ledger } = this;
    const { runId, items } = await this.operations.lineage(cell.node.id, keyOf(cell));
    const { start, end } = windowOf(cell);
    const parts = runId === null ? [] : ledger.partsOf(ledger.runs.get(runId));
    const run = parts.find(({ partition }) => partition.start === start && partition.end === end);
    if (runId !== null && !run) return 'its run had another window';
    const fault = this.dependencies.faultInClaim(cell, run) || this.faultInInputs(cell, explanation, items, run);
    if (fault) return fault;
    if (!run) return !/^It was (marked|adopted)/.test(explanation.reason) && 'no run built it';
    if (!ledger.outlets.has(runId)) return 'it published nothing';
    const { tasks } = (run.isTakenBack && ledger.succeeded.get(runId)) || run.plan;
    const calls = tasks.map(({ id }) =>
      ledger.calls.findLast((call) => call.runId === runId && call.taskId === id && call.hasSucceeded),
    );
    if (calls.includes(undefined)) return 'some of its tasks never succeeded';
    const early = calls.find(({ after, id }) => calls.some((other) => after.includes(other.taskId) && other.id > id));
    if (early) return `${early.taskId} was not repeated after a task that it follows`;
    if (calls.some(({ codeVersion }) => codeVersion !== cell.node.codeVersion)) return 'it ran other code';
    const madeAt = ledger.inputsOf(run).map(({ name }) => ledger.events.find((each) => each.versionName === name).step);
    return (
      calls.some((call) => madeAt.some((step) => call.step < step)) && 'a task of it began before its newest input'
    );
  }

  /** `shown` is its lineage. */
  private faultInInputs(cell: Cell, { state }: Explanation, shown: InputVersion[], run: Part | undefined) {
    const { reference } = cell.node;
    const read = run
      ? this.ledger.inputsOf(run)
      : this.ledger.inputsAt(cell.node.id, windowOf(cell).start, cell.segment);
    const describe = ({ asset, key, version }) => `${asset} ${key} v${version}`;
    if (String(read.map(describe).sort()) !== String(shown.map(describe).sort()))
      return 'its lineage is not what it read';
    const mapped = read.filter(({ asset }) => asset !== reference?.from.id).map(versionOf);
    const current = (input: Cell) => this.exists(input) && versionOf(this.dependencies.newest(input));
    const edges = inputsOf(cell);
    const stranger = mapped.find((each) => !edges.some(({ members }) => members.map(current).includes(each)));
    if (stranger) return `it read ${stranger}, which is no input or has a newer version`;
    const owed = edges.flatMap(({ members }) => members);
    const unread = owed.map(current).find((each) => each && !mapped.includes(each));
    if (unread) return `it did not read ${unread}`;
    const isWhole =
      hasInputs(cell, 'whole', (input) => mapped.includes(current(input))) &&
      (!reference || mapped.length < read.length);
    const rightState = isWhole && !read.some(({ partial }) => partial) ? 'built' : 'partial';
    // A mark declares that it had all that it needs.
    const wasMarked = !run || (!isWhole && this.ledger.marked.has(`${cell.node.id} ${run.partition.id}`));
    return state !== rightState && !wasMarked && `its inputs make it ${rightState}`;
  }

  /** What should have run by itself has. */
  private async faultInProgress(cell: Cell, explanation: Explanation) {
    const { state, reason } = explanation;
    if (state === 'built' || state === 'partial' || reason.startsWith('It was marked')) return null;
    if (state === 'failed') return this.faultInFailure(cell);
    if (state === 'skipped' && this.dependencies.hasSkippedOverBadData(cell)) return 'it has left bad data in place';
    if (state === 'skipped') return !this.dependencies.hasSkipped(cell) && 'no run of it skipped';
    if (this.dependencies.isDeclined(cell) || (await this.mayWait(cell))) return null;
    if (state === 'stale' && this.dependencies.isLeftStale(cell)) return null;
    // Running again would only mix the versions again.
    if (reason.startsWith('It ran on mixed') && (await this.staleAncestorsOf(cell)).length > 0) return null;
    if (cell.node.source === 'catchup' || (cell.node.source === 'cron' && cell.node.past)) return 'its DAG catches up';
    if (cell.node.source === 'cron') return cell.start === cellsOf(cell.node).at(-1).start && 'it was the newest tick';
    if (state !== 'stale' && !this.isReady(cell)) return this.faultInWaiting(cell, explanation);
    const isByChoice = state === 'stale' && cell.node.onLateData === 'mark-stale';
    return isByChoice || !this.isReady(cell) || (await this.isLeftOut(cell)) ? null : 'its inputs are there';
  }

  private async staleAncestorsOf(cell: Cell) {
    const all = upstreamOf(cell).filter(({ node }) => node.source !== 'outside');
    const explained = await Promise.all(all.map((each) => this.operations.explain(each.node.id, keyOf(each))));
    return all.filter((_, index) => explained[index].state === 'stale');
  }

  private async faultInFailure(cell: Cell) {
    const runs = this.ledger.runsOf(nameOf(cell));
    if (runs.some(({ state }) => state === 'cancelled')) return null;
    if (!runs.some(({ state }) => state === 'failed')) return 'no run of it failed';
    const publications = inputsOf(cell).flatMap(({ members }) =>
      members.flatMap((input) => this.publicationsOf(nameOf(input))),
    );
    // Under `mark-stale`, an input that came before a rerun found the partition built.
    const reruns =
      cell.node.onLateData === 'mark-stale' ? runs.map(({ runId }) => this.ledger.launches.get(runId) ?? 0) : [];
    const since = Math.max(this.ledger.freshStarts.get(nameOf(cell)), ...reruns);
    const hasNewInput = publications.some(({ step }) => step > since);
    const isDue =
      hasNewInput && !this.dependencies.isDeclined(cell) && (await this.canRun(cell)) && !(await this.isLeftOut(cell));
    return isDue ? 'an input has changed since' : null;
  }

  private async faultInAlert(cell: Cell, { state, key }: Explanation) {
    const { node } = cell;
    const isOpen = (await this.operations.alerts({ dagId: node.id })).items.some(
      ({ partitionKey }) => partitionKey === key,
    );
    if (state === 'built' || state === 'skipped') return isOpen && 'its alert is still open';
    const isUntouched = state === 'missing' || state === 'waiting';
    if (!isUntouched || node.deadline === null || windowOf(cell).end <= DEPLOYED) return null;
    // A deadline runs nothing on a withdrawn input, and a backfill that mends it later may be told to go no further.
    const isLeftAlone =
      this.ledger.approvals.declines.has(nameOf(cell)) ||
      (this.dependencies.hadWithdrawnInput(cell) && (await this.isLeftOut(cell)));
    return node.deadline === 'run' && !isLeftAlone && !(await this.mayWait(cell))
      ? 'its deadline should have run it'
      : !isOpen && 'it has no alert';
  }

  private async faultInWaiting(cell: Cell, { missing, blockedBy }: Explanation) {
    // A function cannot say what it lacks.
    const edges = inputsOf(cell).filter(
      ({ via, members, whole }) => !isFunction(via) && members.filter((input) => this.exists(input)).length < whole,
    );
    const absent = edges.flatMap(({ members }) => members).filter((input) => !this.exists(input));
    const named = missing.map(({ asset, key }) => nameIn(asset, key));
    if (String(named.sort()) !== String(absent.map(nameOf).sort()))
      return `it names [${named}] as missing, and [${absent.map(nameOf)}] are`;
    for (const input of absent.filter(({ node }) => node.source !== 'outside')) {
      const { state } = await this.operations.explain(input.node.id, keyOf(input));
      if (state === 'failed' && !blockedBy.some(({ dagId, key }) => nameIn(dagId, key) === nameOf(input)))
        return `it does not say that ${nameOf(input)} blocks it`;
    }
    return null;
  }

  /** A backfill may leave a dependent alone, if it was told to or says so. So may a trigger, and an adoption always does. */
  private async isLeftOut(cell: Cell) {
    const { items } = await this.operations.lineage(cell.node.id, keyOf(cell));
    const seen = new Map(items.map(({ asset, key, version }) => [nameIn(asset, key), version]));
    const unseen = inputsOf(cell)
      .flatMap(({ members }) => members)
      .concat(snapshotsFor(cell))
      .flatMap((input) => {
        const publications = this.publicationsOf(nameOf(input));
        return seen.get(nameOf(input)) === publications.length ? this.repeatsSinceForcedRun(cell, input) : publications;
      });
    if (unseen.some(({ runId, isAdopted }) => isAdopted || this.ledger.orders.mayLeaveOut(runId, cell.node)))
      return true;
    for (const { id, downstream } of unseen.flatMap(({ backfill }) => backfill ?? [])) {
      if (!downstream || this.ledger.backfills.get(id).state === 'cancelled') return true;
      if (this.ledger.runsOf(nameOf(cell)).some((run) => run.backfill?.id === id && run.state === 'cancelled'))
        return true;
      const notes = await readAll(this.cloud.observer, ofStage(id, cell.node.id).notes);
      if (notes.some(({ key, state }) => state === 'blocked' && nameIn(cell.node.id, key) === nameOf(cell)))
        return true;
    }
    return false;
  }

  /** A run that did not wait may have met a reload, and then even the same data is new to it. */
  private repeatsSinceForcedRun(cell: Cell, input: Cell) {
    const { ledger } = this;
    const isForced = ({ cause, launch }: Part) => cause === 'manual' || cause === 'deadline' || launch > 1;
    const since = ledger.runsOf(nameOf(cell)).some(isForced) ? ledger.freshStarts.get(nameOf(cell)) : Infinity;
    return (ledger.publications.get(nameOf(input)) ?? []).filter(({ step }) => step > since);
  }

  private publicationsOf(name: string) {
    const { publications, events } = this.ledger;
    return (publications.get(name) ?? []).filter(({ eventId }) =>
      events.some(({ id, isNew }) => isNew && id === eventId),
    );
  }

  private mayWait(cell: Cell) {
    return this.dependencies.mayWait(cell, async (each) => {
      const { state, reason } = await this.operations.explain(each.node.id, keyOf(each));
      // One that a blocked backfill has asked for stays built until it can run again.
      return state === 'built' && reason.includes('It waits') ? 'asked for' : state;
    });
  }

  private async canRun(cell: Cell) {
    return this.isReady(cell) && !(await this.mayWait(cell));
  }

  private isReady(cell: Cell) {
    return hasInputs(cell, 'enough', (input) => this.exists(input));
  }

  private exists(cell: Cell) {
    return this.dependencies.newest(cell) !== undefined;
  }
}
