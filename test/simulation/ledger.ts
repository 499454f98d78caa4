// What really happened, seen from the handlers and from every commit. It checks the rules that must hold at all times.
import { createHash } from 'node:crypto';
import type { BackfillTag, Partition } from '../../lib/engine/model/partition.js';
import type { ReadInput, Version } from '../../lib/engine/model/version.js';
import type { Write } from '../../lib/engine/ports.js';
import type {
  BackfillRecord,
  EventRecord,
  Outbox,
  OutboxEntry,
  Receipt,
  RunPartition,
  RunRecord,
  TaskRecord,
} from '../../lib/engine/store/records.js';
import type { UpstreamPartition } from '../../lib/index.js';
import { Approvals } from './approvals.js';
import { Dependencies } from './dependencies.js';
import type { History } from './deploys.js';
import { Lineage, versionOf } from './lineage.js';
import { nameIn } from './model.js';
import { Orders } from './orders.js';
import { faultInStartOfTable } from './side-dags.js';
import type { Process, World } from './world.js';

/** One call of a task's code. */
interface Call {
  readonly id: number;
  readonly dagId: string;
  readonly runId: string;
  readonly taskId: string;
  readonly plan: string;
  /** The ids of the tasks that it follows. */
  readonly after: readonly string[];
  readonly codeVersion: string | undefined;
  readonly process: Process;
  readonly overruns: boolean;
  readonly step: number;
  readonly launch: number;
  readonly params: Record<string, unknown>;
  /** The versions that `upstream` gave it. */
  readonly read: string[];
  /** When it ended, or times out. */
  until: number;
  hasSucceeded: boolean;
}

/** New data in a partition of an asset. */
export interface Publication {
  readonly eventId: string;
  readonly runId: string | null;
  readonly step: number;
  readonly backfill: BackfillTag | null;
  readonly isMark: boolean;
  readonly isByPerson: boolean;
  readonly isSkipped: boolean;
  /** A person accepted data that was there already, which starts no run. */
  readonly isAdopted: boolean;
  /** The versions that its handler read for this partition, or that a mark took for its inputs. */
  readonly read: readonly string[];
  /** Under `dependsOnPast`: what the partition before it held. */
  readonly previous?: Publication;
  /** The task that made it. */
  readonly taskId?: string;
  /** Its run has started again without keeping that task. */
  isRedone?: boolean;
  /** Set once it is delivered. */
  version?: string;
}

/** A run as one of its partitions sees it. One that is ending lets them go one by one. */
export type Part = RunRecord & { readonly partition: RunPartition; readonly isReleased: boolean };

export const isOpen = ({ state }: RunRecord) => state === 'queued' || state === 'running';

/** What no two runs may hold at once. Ticks and triggers without a key go on side by side. */
const placeOf = ({ partition, runId, cause }: Part) => partition.id || (cause === 'asset' ? 'its events' : runId);

export class Ledger {
  readonly calls: Call[] = [];
  readonly runs = new Map<string, RunRecord>();
  /** The step at which an ending run let each of its partitions go. */
  private readonly released = new Map<string, number>();
  readonly backfills = new Map<string, BackfillRecord>();
  /** By the name of the partition. */
  readonly publications = new Map<string, Publication[]>();
  /** The step at which a run of each partition last started from its first task. */
  readonly freshStarts = new Map<string, number>();
  /** The step at which a run of each partition last succeeded. */
  readonly successes = new Map<string, number>();
  /** By run id: the plan under which it last succeeded, whatever became of a rerun. */
  readonly succeeded = new Map<string, RunRecord['plan']>();
  readonly events: (EventRecord & {
    asset: string;
    name: string;
    versionName: string;
    step: number;
    isNew: boolean;
  })[] = [];
  /** The current one of each asset partition. */
  readonly versions = new Map<string, Version & { asset: string }>();
  readonly lineage = new Lineage(this);
  readonly orders: Orders;
  readonly approvals: Approvals;
  /** The runs in which a task has skipped. */
  readonly skippers = new Set<string>();
  /** The step at which each version was withdrawn. */
  readonly withdrawn = new Map<string, number>();
  /** The names of the partitions that have had a withdrawal. */
  readonly withdrawnCells = new Set<string>();
  /** By run id: the step at which it last failed or was cancelled, after its code had begun. A rerun does not undo that. */
  readonly breaks = new Map<string, number>();
  /** The same after an attempt was claimed. If its process died, the engine cannot know whether its code began. */
  readonly possibleBreaks = new Map<string, number>();
  /** By DAG and id, which a change of zone leaves alone: the partitions that a person has marked as built. A mark that only accepts a deploy publishes nothing. */
  readonly marked = new Set<string>();
  /** By the name of the partition: the step at which a person last adopted it, which vouches for its data. */
  readonly adoptions = new Map<string, number>();
  /** By run id: the step at which its present launch began. */
  readonly launches = new Map<string, number>();
  /** The ids of events that made no new version. */
  readonly unchanged = new Set<string>();
  /** By the name of the partition. */
  private readonly lastBuilds = new Map<string, { dagId: string; id: string; runId: string | null }>();
  /** By DAG, start and segment, which a change of zone leaves alone. */
  private readonly lastBuildIds = new Map<string, string>();
  /** By DAG and build. */
  private readonly builds = new Map<string, readonly ReadInput[]>();
  /** Of each asset partition that a run has promised to publish, by run id. */
  readonly outlets = new Map<string, Outbox>();
  /** The DAGs whose mapper has rejected a key, and the assets with an event that was rejected whole. */
  readonly rejecting = new Set<string>();
  /** Of every commit and its time. */
  readonly history = createHash('sha256');
  /** The pass of its backfill in which each run was made. */
  private readonly passes = new Map<string, number>();
  /** By event id. */
  private readonly undelivered = new Map<string, Publication>();
  /** The ids of events that only accept data which was there already. */
  private readonly adopting = new Set<string>();
  private readonly adoptionIds = new Set<string>();
  /** By build: the step at which it was given its inputs. */
  readonly starts = new Map<string, number>();
  /** By run id: the task with the outlet, while its skip stands. That has left the data whole. */
  private readonly skippedTasks = new Map<string, string>();
  private readonly attempted = new Set<string>();
  private readonly once = new Set<string>();

  constructor(
    private readonly world: World,
    private readonly deploys: History,
  ) {
    this.orders = new Orders(world, this, deploys);
    this.approvals = new Approvals(world, this, deploys);
  }

  beginCall(given: Omit<Call, 'id' | 'step' | 'launch' | 'read' | 'hasSucceeded'>) {
    const { now, step } = this.world;
    this.world.check(now <= given.until, `A handler of ${given.runId} began after its timeout.`);
    const run = this.runs.get(given.runId);
    const rival = this.calls.find(
      (other) =>
        other.until > now &&
        !other.process.isDead &&
        other.dagId === given.dagId &&
        this.placesOf(this.runs.get(other.runId)).some((place) => this.placesOf(run).includes(place)) &&
        (other.runId !== given.runId || other.taskId === given.taskId),
    );
    this.world.check(!rival, `Two handlers at once for ${given.dagId} ${this.placesOf(run)}.`);
    const mixed = this.calls.find(
      (other) => other.runId === run.runId && other.launch === run.launch && other.plan !== given.plan,
    );
    this.world.check(!mixed, `One launch of ${run.runId} ran the tasks of two plans.`);
    const call = {
      ...given,
      id: this.calls.length,
      step,
      launch: run.launch,
      read: [],
      hasSucceeded: false,
    };
    const backfill = this.backfills.get(run.backfill?.id);
    const wanted = (backfill?.dagId === run.dagId && backfill.params?.by) || 'default';
    const got = given.params.by ?? 'default';
    this.world.check(got === wanted, `${run.runId} got the params of ${got}, and not those of ${wanted}.`);
    this.calls.push(call);
    return call;
  }

  /** Whenever a handler asks, it gets the versions that were fixed as its run started. */
  noteRead(call: Call, asset: string, partitions: readonly UpstreamPartition[]) {
    const run = this.runs.get(call.runId);
    if (run.launch !== call.launch) return;
    const fixed = this.partsOf(run).flatMap((part) => this.inputsOf(part).filter((input) => input.asset === asset));
    const describe = (all) => String([...new Set(all.map(({ key, version }) => `${key} v${version}`))].sort());
    const newest = fixed.filter(
      ({ id, version }) => !fixed.some((other) => other.id === id && other.version > version),
    );
    this.world.check(
      describe(partitions) === describe(newest),
      `${call.runId} read [${describe(partitions)}] of ${asset}, and its build has [${describe(fixed)}].`,
    );
    call.read.push(...fixed.map(({ name }) => name));
  }

  versionsOf(asset: string) {
    return [...this.versions.values()].filter((each) => each.asset === asset && each.version > 0);
  }

  isRebuild({ dagId, partition }: Part) {
    return this.versions.get(`${dagId} ${partition.id}`)?.version > 0;
  }

  partsOf(run: RunRecord): Part[] {
    return run.partitions.map((partition, index) => ({ ...run, partition, isReleased: index < (run.endedCount ?? 0) }));
  }

  runsOf(name: string) {
    return [...this.runs.values()]
      .filter(({ dagId }) => name.startsWith(`${dagId} `))
      .flatMap((run) => this.partsOf(run))
      .filter(({ dagId, partition }) => nameIn(dagId, partition.key) === name);
  }

  private placesOf(run: RunRecord) {
    return this.partsOf(run).map(placeOf);
  }

  /** The versions that a run was given for one of its partitions. */
  inputsOf({ dagId, partition }: Part) {
    const inputs = this.builds.get(`${dagId} ${partition.buildId}`) ?? [];
    return inputs.map((input) => ({ ...input, name: versionOf(input), cell: nameIn(input.asset, input.key) }));
  }

  /** The same for the last build of a window, be that a run's or a mark's. */
  inputsAt(dagId: string, start: number, segment: string | null) {
    const buildId = this.lastBuildIds.get(`${dagId} ${start} ${segment}`);
    return this.inputsOf({ dagId, partition: { buildId } } as Part);
  }

  /** What a mark or an adoption stands on, if that is the last to have built the partition. */
  inputsOfMark(name: string) {
    const last = this.lastBuilds.get(name);
    return last?.runId === null ? this.standsOn(last.dagId, last.id) : undefined;
  }

  /** A mark that was made on a withdrawn input has accepted that. */
  private standsOn(dagId: string, buildId: string) {
    return (this.builds.get(`${dagId} ${buildId}`) ?? []).filter(({ isAccepted }) => !isAccepted).map(versionOf);
  }

  noteCommit(writes: readonly Write[]) {
    const started: Part[] = [];
    const receipts: [string, string, Receipt][] = [];
    for (const write of writes) {
      if (write.kind !== 'put') continue;
      const { pk, sk, data } = write.item;
      const owner = pk.split('#')[1];
      this.history.update(`${this.world.now} ${pk} ${sk} ${write.item.version}`);
      const value = () => JSON.parse(data).value;
      if (pk.endsWith('#runs')) started.push(...this.noteRun(value()));
      else if (pk.endsWith('#builds')) this.builds.set(`${owner} ${/([^#\p{Cc}]+)#0$/u.exec(sk)[1]}`, value().inputs);
      else if (pk.endsWith('#receipts')) receipts.push([owner, sk.slice(sk.indexOf('#') + 1), value()]);
      else if (/^asset#.*#partitions$/.test(pk) || (pk.startsWith('asset#') && sk === 'unkeyed'))
        this.noteVersion(owner, value());
      else if (pk.endsWith('#partitions') || sk === 'unkeyed') this.notePartition(owner, value());
      else if (pk.includes('#tasks#')) this.noteTask(pk.split('#')[3], value());
      else if (pk === 'shared#adoptions') this.adoptionIds.add(sk);
      else if (pk === 'shared#backfills') this.backfills.set(sk, value());
      else if (pk === 'shared#rejections') this.rejecting.add(value().dagId ?? value().asset);
      else if (pk.endsWith('#events')) this.noteEvent(owner, value());
      else if (pk.endsWith('#due') && write.expected === undefined && value().work.kind === 'outbox')
        this.noteOutbox(value().work);
    }
    for (const receipt of receipts) this.noteReceipt(...receipt);
    if (writes.some(({ key }) => key.pk.endsWith('#runs'))) this.checkCaps();
    for (const run of started) {
      const name = nameIn(run.dagId, run.partition.key);
      const fault = new Dependencies(this, this.deploys).faultInStart(run, this.world.current.firstStep);
      this.world.check(!fault, `A run of ${name} started, but ${fault}.`);
      this.approvals.noteStart(run);
      this.freshStarts.set(name, this.world.step);
    }
  }

  private noteTask(runId: string, { taskId, state, latest }: TaskRecord) {
    if (latest) this.attempted.add(runId);
    if (state === 'skipped' && latest?.state === 'skipped') this.skippedTasks.set(runId, taskId);
  }

  private notePartition(dagId: string, { id, key, start, segment, built, last, approval }: Partition) {
    if (last?.adoptionId && last.id !== this.lastBuilds.get(nameIn(dagId, key))?.id) {
      this.lineage.noteAdoption(`${dagId} ${id}`, () => this.standsOn(dagId, last.id), this.world.step);
      this.adoptions.set(nameIn(dagId, key), this.world.step);
    }
    if (last) this.lastBuilds.set(nameIn(dagId, key), { dagId, ...last });
    if (last) this.lastBuildIds.set(`${dagId} ${start} ${segment}`, last.id);
    if (built?.runId === null) this.marked.add(`${dagId} ${id}`);
    if (approval?.state === 'declined') this.approvals.noteDecline(nameIn(dagId, key), approval.by.reason);
  }

  private noteVersion(asset: string, stored: Version) {
    this.versions.set(`${asset} ${stored.id}`, { ...stored, asset });
    for (const { version } of stored.withdrawals ?? []) {
      const name = versionOf({ asset, id: stored.id, version });
      if (!this.withdrawn.has(name)) this.withdrawn.set(name, this.world.step);
      this.withdrawnCells.add(nameIn(asset, stored.key));
    }
  }

  private noteReceipt(asset: string, eventId: string, receipt: Receipt) {
    const { partitionId, version, isUnchanged, withdrawal, outboxId } = receipt;
    const id = partitionId ?? '';
    if (this.adoptionIds.has(outboxId)) this.noteAdopted(eventId, this.versions.get(`${asset} ${id}`));
    const publication = this.undelivered.get(eventId);
    this.undelivered.delete(eventId);
    if (isUnchanged || withdrawal === 'own') this.unchanged.add(eventId);
    // The engine lists no event for adopted data, but it is a version like any other.
    else if (this.adopting.has(eventId)) {
      const partitionKey = this.versions.get(`${asset} ${id}`).key;
      this.noteEvent(asset, { id: eventId, partitionId, partitionKey, version } as EventRecord);
    }
    // A run on withdrawn data publishes nothing: it withdraws the version that it found, unless that has no data.
    if (
      publication &&
      withdrawal !== 'own' &&
      version > 0 &&
      !(isUnchanged && this.versions.get(`${asset} ${id}`).skipped)
    )
      this.lineage.noteDelivery(publication, { asset, id, version }, this.world.step);
  }

  /** An adoption publishes at once. What its version stands on is set against the model as the partition is checked. */
  private noteAdopted(eventId: string, { asset, key, stoodOn, outboxId }: Version & { asset: string }) {
    const name = nameIn(asset, key);
    const read = this.standsOn(stoodOn?.dagId, stoodOn?.buildId);
    const facts = { backfill: null, isMark: true, isByPerson: true, isSkipped: false, isAdopted: true };
    const publication = { ...facts, eventId, runId: null, step: this.world.step, read };
    const others = (this.publications.get(name) ?? []).filter((each) => each.eventId !== eventId);
    this.publications.set(name, [...others, publication]);
    this.adopting.add(eventId);
    if (this.adoptionIds.has(outboxId)) this.undelivered.set(eventId, publication);
  }

  /** Returns the partitions for which it has just been given inputs. */
  private noteRun(run: RunRecord) {
    const { world } = this;
    const { runId, dagId, launch, state } = run;
    const parts = this.partsOf(run);
    const what = `${dagId} ${placeOf(parts[0])}`;
    const before = this.runs.get(runId);
    world.check(!before || isOpen(before) || before.launch < launch, `The ended run of ${what} was written again.`);
    const isNew = ({ partition }: Part) => !before?.partitions.some(({ buildId }) => buildId === partition.buildId);
    const started = parts.filter((part) => part.partition.buildId !== undefined && isNew(part));
    if (started.length > 0 && launch === 1 && run.cause === 'schedule')
      this.onlyOnce(
        `The tick of ${what} at ${run.runAt}, after ${this.runsOfOtherWindows(parts[0])} other windows, ran`,
      );
    if (!before && run.backfill) this.passes.set(runId, this.backfills.get(run.backfill.id).pass);
    const hasBegun = before?.partitions.length < parts.length && this.calls.some((call) => call.runId === runId);
    world.check(!hasBegun, `${runId} took a partition after it began.`);
    for (const { key } of before?.launch < launch ? run.partitions : [])
      for (const each of this.publications.get(nameIn(dagId, key)) ?? [])
        each.isRedone ||= each.runId === runId && !run.kept.includes(each.taskId);
    if (before?.launch < launch && !run.kept.includes(this.skippedTasks.get(runId))) this.skippedTasks.delete(runId);
    this.orders.noteRun(run, before);
    for (const part of started) this.noteStart(part);
    const causes = this.publications.get(run.event && nameIn(run.event.asset, run.event.partitionKey ?? '')) ?? [];
    const isForbidden = causes.some((each) => each.runId === run.event.runId && each.backfill?.downstream === false);
    world.check(!isForbidden, `A backfill that was to go no further started ${what}.`);
    for (const { partition, isReleased } of parts) {
      const name = `${runId} ${launch} ${partition.id}`;
      if (isReleased && !this.released.has(name)) this.released.set(name, world.step);
      if (state === 'success') this.successes.set(nameIn(dagId, partition.key), this.released.get(name) ?? world.step);
    }
    const hasPublished = () =>
      this.publications
        .get(nameIn(dagId, run.partitions[0].key))
        ?.some((each) => each.runId === runId && !each.isRedone);
    const isUnfinished =
      before?.state === 'running' && (state === 'failed' || state === 'cancelled') && !hasPublished();
    if (isUnfinished && this.attempted.has(runId) && !this.skippedTasks.has(runId)) {
      this.possibleBreaks.set(runId, world.step);
      if (this.calls.some((call) => call.runId === runId)) this.breaks.set(runId, world.step);
    }
    if (state === 'running' && before?.state !== 'running') this.launches.set(runId, world.step);
    if (state === 'success') this.succeeded.set(runId, run.plan);
    this.runs.set(runId, run);
    return started.filter(({ partition }) => partition.id !== '');
  }

  /** After one of these, the partition no longer holds what its tick built. */
  private runsOfOtherWindows(run: Part) {
    return [...this.runs.values()]
      .flatMap((other) => this.partsOf(other))
      .filter((other) => other.dagId === run.dagId && placeOf(other) === placeOf(run) && other.startedAt !== null)
      .filter(({ partition }) => partition.start !== run.partition.start).length;
  }

  private noteStart(run: Part) {
    this.starts.set(`${run.dagId} ${run.partition.buildId}`, this.world.step);
    this.orders.noteStart(run);
    const fault = faultInStartOfTable(run, this);
    this.world.check(!fault, `A run of ${run.dagId} started, but ${fault}.`);
    // Under dependsOnPast, a live change behind it can send a backfill over the same partitions again.
    if (!run.backfill || run.isDetached || this.deploys.formsOf({ id: run.dagId }).some(({ past }) => past)) return;
    if (run.launch > 1) return;
    this.onlyOnce(
      `Pass ${this.passes.get(run.runId)} of the backfill ${run.backfill.id} ran ${run.dagId} ${placeOf(run)}`,
    );
  }

  private noteEvent(asset: string, event: EventRecord) {
    this.onlyOnce(`The event ${event.id} of ${asset} by ${event.dagId} was published`);
    const isNew = !this.events.some(
      (other) => other.asset === asset && other.partitionId === event.partitionId && other.version >= event.version,
    );
    this.events.push({
      ...event,
      asset,
      name: nameIn(asset, event.partitionKey ?? ''),
      versionName: versionOf({ asset, id: event.partitionId ?? '', version: event.version }),
      step: this.world.step,
      isNew,
    });
  }

  private noteOutbox(outbox: Outbox) {
    const { asset, runId, metadata, skipped, entries } = outbox;
    if (outbox.cause) return;
    if (runId !== null && !skipped) {
      const call = this.calls[metadata.call as number];
      const run = this.runs.get(runId);
      this.onlyOnce(`The outlet of ${asset} in launch ${call.launch} of ${runId} committed`);
      this.world.check(call.hasSucceeded && !call.overruns, `An attempt of ${runId} committed after its timeout.`);
      const isOpen =
        run.state === 'running' && (run.stopping ?? 'restarting') === 'restarting' && run.launch === call.launch;
      this.world.check(isOpen, `An attempt of ${runId} committed after its run was stopped.`);
      this.outlets.set(runId, outbox);
    }
    for (const entry of entries) this.notePublication(outbox, entry);
  }

  private notePublication(outbox: Outbox, { eventId, partition, stoodOn }: OutboxEntry) {
    const { asset, dagId, runId, backfill, skipped, metadata } = outbox;
    const name = nameIn(asset, partition?.key ?? '');
    const parts = runId === null || skipped ? [] : this.partsOf(this.runs.get(runId));
    const part = parts.find((each) => each.partition.id === partition?.id) ?? parts[0];
    const given = part ? this.inputsOf(part).map((input) => input.name) : [];
    const publication = {
      read: part
        ? this.calls[metadata.call as number].read.filter((each) => given.includes(each))
        : skipped
          ? []
          : this.standsOn(dagId, stoodOn?.buildId),
      previous: part && new Dependencies(this, this.deploys).publicationBefore(part),
      taskId: part && this.calls[metadata.call as number].taskId,
      eventId,
      runId,
      step: this.world.step,
      backfill,
      isMark: dagId !== null && runId === null && !skipped,
      isByPerson: dagId !== null && runId === null,
      isSkipped: skipped,
      isAdopted: outbox.isAdoption === true,
    };
    if (publication.isByPerson && !publication.isAdopted) this.approvals.noteMark(dagId, name, skipped);
    // A replay has the id of the event that was rejected.
    const others = (this.publications.get(name) ?? []).filter((each) => each.eventId !== eventId);
    this.publications.set(name, [...others, publication]);
    // An adoption leaves the data as it was.
    if (outbox.isAdoption) this.adopting.add(eventId);
    else this.undelivered.set(eventId, publication);
  }

  private checkCaps() {
    const { world } = this;
    const active = [...this.runs.values()].filter(isOpen);
    for (const { id, maxActiveRuns } of this.deploys.nodes) {
      const running = active.filter((run) => run.dagId === id && run.state === 'running');
      // A rerun that is gathering has yet to take its further partitions back.
      const keys = running
        .flatMap((run) => this.partsOf(run).slice(0, run.isGathering && run.launch > 1 ? 1 : undefined))
        .filter(({ isReleased }) => !isReleased)
        .map(placeOf);
      world.check(running.length <= maxActiveRuns, `${id} passed its cap of ${maxActiveRuns} runs.`);
      world.check(new Set(keys).size === keys.length, `A key of ${id} has two runs at once: ${keys}.`);
    }
    for (const { id, maxActiveRuns } of this.backfills.values()) {
      const count = active.filter(({ backfill, isDetached }) => backfill?.id === id && !isDetached).length;
      world.check(count <= maxActiveRuns, `The backfill ${id} passed its cap of ${maxActiveRuns} runs.`);
    }
  }

  private onlyOnce(what: string) {
    this.world.check(!this.once.has(what), `${what} twice.`);
    this.once.add(what);
  }
}
