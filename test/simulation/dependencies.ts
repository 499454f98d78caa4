// The model's account of diamonds, withdrawals, the previous partition and reference data, from the ledger alone.
import { DAY } from '../../lib/common/time.js';
import type { RunRecord } from '../../lib/engine/store/records.js';
import type { History } from './deploys.js';
import { isOpen, type Ledger, type Part } from './ledger.js';
import { versionOf } from './lineage.js';
import {
  ancestorsOf,
  type Cell,
  cellsOf,
  END,
  FIRST,
  inputsOf,
  nameIn,
  nameOf,
  previousOf,
  snapshotsFor,
  upstreamOf,
  windowOf,
} from './model.js';

/** A partition that has waited for this many goes ahead, so as not to starve. */
const STEADY_RELOADS = 6;
const holdsKey = (run: Part) => isOpen(run) && !run.isReleased;

export class Dependencies {
  constructor(
    private readonly ledger: Ledger,
    private readonly history: History,
  ) {}

  /** A run that nobody asked for by hand starts on nothing that is about to be replaced, as far as was known by `known`. */
  faultInStart(run: Part, known: number) {
    const { ledger, history } = this;
    const node = history.nodes.find(({ id }) => id === run.dagId);
    const isFree = run.cause === 'manual' || run.launch > 1 || !node || history.hasChanged;
    const cell = !isFree && cellsOf(node).find((each) => nameOf(each) === nameIn(run.dagId, run.partition.key));
    if (!cell) return null;
    const before = node.past && previousOf(cell);
    const previous = before && !this.runsOf(before).some(({ runId }) => runId === run.runId) && before;
    if (previous && this.runsOf(previous).some(holdsKey)) return `${nameOf(previous)} has a run open`;
    if (
      previous &&
      !this.runsOf(previous).some(({ runId, isReleased }) => ledger.succeeded.has(runId) || isReleased) &&
      !this.isMarked(previous)
    )
      return `${nameOf(previous)} has never been built`;
    const direct = inputsOf(cell).flatMap(({ members }) => members);
    const read = ledger.inputsOf(run);
    const bad = read.find(({ name }) => ledger.withdrawn.get(name) < known);
    if (bad) return `${bad.name} is withdrawn`;
    const produced = [...direct, ...snapshotsFor(cell)].filter((input) =>
      read.some((each) => each.cell === nameOf(input)),
    );
    const broken = produced.find((input) => this.brokeOffAt(input) < known);
    if (broken) return `the reload of ${nameOf(broken)} broke off`;
    // After several changes in a row it may go ahead, so as not to starve.
    const changes = ancestorsOf(cell)
      .filter(({ node }) => node.edges.length === 0)
      .flatMap((each) => this.eventsOf(each));
    // A mark accepts the inputs that it has, as a trigger does.
    const marks = (ledger.publications.get(nameOf(cell)) ?? []).filter(({ isMark }) => isMark);
    const since = Math.max(ledger.freshStarts.get(nameOf(cell)) ?? 0, ...marks.map(({ step }) => step));
    const reloads = ancestorsOf(cell).flatMap((each) =>
      this.runsOf(each).filter((other) => this.startOf(other) > since),
    );
    const reloading = produced.find((input) => this.isReloading(input, known));
    if (reloading && run.cause !== 'deadline' && reloads.length < STEADY_RELOADS)
      return `the reload of ${nameOf(reloading)} is under way`;
    if (run.cause === 'deadline' || changes.filter(({ step }) => step > since).length > 2) return null;
    for (const middle of direct.filter((input) => read.some((each) => each.cell === nameOf(input)))) {
      for (const { event, runId } of this.runsOf(middle).filter(
        (each) => isOpen(each) && each.event && each.launch === 1,
      )) {
        const seen = read.find((each) => each.cell === nameIn(event.asset, event.partitionKey));
        const passedOn = ledger.lineage.sourcesOf(read.find((each) => each.cell === nameOf(middle)).name, () => true);
        const isOwed =
          !this.publicationsOf(middle).some((each) => each.runId === runId) && !passedOn.includes(seen?.name);
        const isNew = ledger.events.some(
          ({ name, version, step }) => name === seen?.cell && version === event.version && step > since,
        );
        // A newer `latest` version is no change, so nothing waits for it to pass through.
        if (
          [node, middle.node].some(({ reference }) => reference?.kind === 'latest' && reference.from.id === event.asset)
        )
          continue;
        if (isOwed && isNew && seen.version >= event.version)
          return `${nameOf(middle)} has yet to take in version ${event.version} of ${seen.cell}`;
      }
    }
    return null;
  }

  /** Under `dependsOnPast`: the data of the partition before, as this one's run found it. */
  publicationBefore(run: Part) {
    const node = this.history.nodes.find(({ id }) => id === run.dagId);
    const own = nameIn(run.dagId, run.partition.key);
    const cell = node?.past && this.history.isSteady(node) && cellsOf(node).find((each) => nameOf(each) === own);
    const previous = cell && previousOf(cell);
    const found =
      previous &&
      this.publicationsOf(previous).findLast(({ step, runId }) => runId === run.runId || step <= this.startOf(run));
    return found && !found.isSkipped ? found : undefined;
  }

  /** For a partition that is said to be built or partial, by this run or by a mark. */
  faultInClaim(cell: Cell, run: Part | undefined) {
    const { ledger, history } = this;
    const { node } = cell;
    if (this.isWithdrawn(cell)) return 'its own version is withdrawn';
    if (!run) return null;
    const inputs = ledger.inputsOf(run);
    const bad = ledger.lineage.badAmong(inputs.map(({ name }) => name));
    if (bad) return `it stands on ${bad}, which is withdrawn`;
    const previous = node.past && history.isSteady(node) && previousOf(cell);
    if (previous && !this.isSkipped(previous)) {
      const rebuilt = ledger.successes.get(nameOf(previous));
      const isInSameRun = this.runsOf(previous).findLast(({ state }) => state === 'success')?.runId === run.runId;
      if (!isInSameRun && rebuilt > ledger.freshStarts.get(nameOf(cell)))
        return `${nameOf(previous)} has been built since`;
    }
    // Inputs that agreed as the run read them still do, whatever has given the same data since.
    const mix = history.isSteady(node) && this.mixIn(cell, run, this.startOf(run)) && this.mixIn(cell, run);
    if (mix) return mix;
    const right = node.reference?.kind === 'asOf' && this.snapshotFor(cell);
    const isRight = !right || inputs.some(({ name }) => name === versionOf(this.newest(right)));
    return !isRight && `it did not read the newest version of ${nameOf(right)}`;
  }

  /** Two of its inputs that go back to different versions of one partition. */
  private mixIn(cell: Cell, run: Part, at = Infinity) {
    const { ledger, history } = this;
    const assetOf = (version: string) => version.split(' ')[0];
    const placeOf = (version: string) => version.slice(0, version.lastIndexOf(' '));
    // A newer `latest` version is no change.
    const follows = (reader: string, input: string) => {
      const { reference } = history.nodes.find(({ id }) => id === assetOf(reader));
      return reference?.kind !== 'latest' || reference.from.id !== assetOf(input);
    };
    // A run that skipped has dealt with the change.
    if (ancestorsOf(cell).some((each) => this.hasSkipped(each))) return null;
    const sources = ledger
      .inputsOf(run)
      .filter(({ name }) => follows(run.dagId, name))
      .flatMap(({ name, asset }) => ledger.lineage.sourcesOf(name, follows, at).map((source) => ({ asset, source })));
    for (const { asset, source } of sources) {
      const other = sources.find(
        (each) => each.asset !== asset && each.source !== source && placeOf(each.source) === placeOf(source),
      );
      if (other) return `it mixes ${source} from ${asset} with ${other.source} from ${other.asset}`;
    }
    return null;
  }

  hasSkipped(cell: Cell) {
    return this.runsOf(cell).some(({ runId }) => this.ledger.succeeded.has(runId) && this.ledger.skippers.has(runId));
  }

  /** Whether it has a cause to wait although its inputs exist. `stateOf` gives the state of another partition. */
  async mayWait(cell: Cell, stateOf: (cell: Cell) => Promise<string>): Promise<boolean> {
    const { node } = cell;
    const direct = inputsOf(cell).flatMap(({ members }) => members);
    if (direct.some((input) => this.isWithdrawn(input))) return true;
    if (
      [...direct, this.snapshotFor(cell)].some(
        (input) => input && this.brokeOffAt(input, this.ledger.possibleBreaks) < Infinity,
      )
    )
      return true;
    if (node.reference && (!this.snapshotFor(cell) || this.isWithdrawn(this.snapshotFor(cell)))) return true;
    // Another time zone may have built a window that lies beyond today's last.
    const beyond = node.reference?.kind === 'latest' ? this.ledger.versionsOf(node.reference.from.id) : [];
    const end = node.reference && windowOf(cellsOf(node.reference.from).at(-1)).end;
    if (beyond.some((each) => each.start >= end && this.ledger.withdrawn.has(versionOf(each)))) return true;
    for (let previous = node.past && previousOf(cell); previous; previous = previousOf(previous)) {
      const state = await stateOf(previous);
      const isTainted = this.isTainted(previous);
      if (
        this.isWithdrawn(previous) ||
        this.hasSkippedOverBadData(previous) ||
        this.holdsWithdrawnWindow(previous) ||
        (isTainted && state === 'stale') ||
        ['failed', 'missing', 'waiting'].includes(state)
      )
        return true;
      if (state !== 'built' && (await this.mayWait(previous, stateOf))) return true;
    }
    for (const above of upstreamOf(cell).filter(
      (each) => each.node.edges.length > 0 || (each.node.past && each.node.source !== 'outside'),
    )) {
      const state = await stateOf(above);
      const isHeld = state !== 'built' && (await this.mayWait(above, stateOf));
      if (state === 'failed' || isHeld) return true;
    }
    return false;
  }

  /** It is stale, and will stay so until a person acts. */
  isLeftStale(cell: Cell) {
    const { past } = cell.node;
    const earlier = cellsOf(cell.node).filter(({ start, segment }) => start < cell.start && segment === cell.segment);
    const isByOrder = earlier.some((each) =>
      this.runsOf(each).some(({ backfill, runId }) => backfill || this.ledger.orders.leavesOut(runId, cell.node.id)),
    );
    if (this.isWithdrawn(cell) || this.hasSkippedOverBadData(cell)) return true;
    return past === 'mark-stale' || (past !== null && isByOrder);
  }

  /** A person has declined it, and it has neither run nor had a new input since. */
  isDeclined(cell: Cell) {
    const at = this.ledger.approvals.declines.get(nameOf(cell));
    const events = inputsOf(cell).flatMap(({ members }) => members.flatMap((input) => this.eventsOf(input)));
    const since = [this.ledger.freshStarts.get(nameOf(cell)), ...events.map(({ isNew, step }) => isNew && step)];
    return at !== undefined && !since.some((step) => step > at);
  }

  hasBeenWithdrawn(cell: Cell) {
    return this.ledger.withdrawnCells.has(nameOf(cell));
  }

  isWithdrawn(cell: Cell) {
    const newest = this.newest(cell);
    return newest !== undefined && this.ledger.withdrawn.has(versionOf(newest));
  }

  /** It was withdrawn before it had any version, and a run has skipped. */
  hasSkippedOverBadData(cell: Cell) {
    const { start } = windowOf(cell);
    const isOwn = (each) => each.asset === cell.node.id && each.start === start && each.segment === cell.segment;
    return [...this.ledger.versions.values()].find(isOwn)?.version === 0 && this.hasSkipped(cell);
  }

  /** It has no data of its own, and what another time zone built for part of its window is withdrawn. */
  private holdsWithdrawnWindow(cell: Cell) {
    const { start, end } = windowOf(cell);
    const overlaps = (each) => each.segment === cell.segment && each.start < end && each.end > start;
    const versions = this.newest(cell) ? [] : this.ledger.versionsOf(cell.node.id).filter(overlaps);
    return versions.some((each) => this.ledger.withdrawn.has(versionOf(each)));
  }

  hadWithdrawnInput(cell: Cell) {
    return inputsOf(cell)
      .flatMap(({ members }) => members)
      .some((input) => this.eventsOf(input).some(({ versionName }) => this.ledger.withdrawn.has(versionName)));
  }

  /** Its last run or mark read withdrawn data, or followed a partition that had. */
  private isTainted(cell: Cell, by = Infinity): boolean {
    const { ledger } = this;
    const last = this.runsOf(cell).findLast((run) => this.startOf(run) <= by);
    const previous = cell.node.past && previousOf(cell);
    if (by === Infinity && ledger.inputsOfMark(nameOf(cell))?.some((name) => ledger.withdrawn.has(name))) return true;
    if (!last) return false;
    if (ledger.inputsOf(last).some(({ name }) => ledger.withdrawn.has(name))) return true;
    if (!previous) return false;
    const followsBad = this.isWithdrawn(previous) || ledger.withdrawn.has(this.publicationBefore(last)?.version);
    return followsBad || this.isTainted(previous, this.startOf(last));
  }

  /** The step at which a run that had begun to rewrite its data ended unfinished, unless it has had new data since. */
  private brokeOffAt(cell: Cell, breaks = this.ledger.breaks) {
    const publications = this.publicationsOf(cell);
    const broken = this.runsOf(cell).filter(
      ({ runId }) =>
        breaks.get(runId) > (this.ledger.adoptions.get(nameOf(cell)) ?? 0) &&
        !publications.some((each) => each.step >= breaks.get(runId)),
    );
    return cell.node.isAtomic || !this.newest(cell)
      ? Infinity
      : Math.min(...broken.map(({ runId }) => breaks.get(runId)));
  }

  /** A run that began before `known` is rewriting its data. */
  private isReloading(cell: Cell, known: number) {
    const isRewriting = (run: Part) => {
      const own = this.publicationsOf(cell).filter(({ runId }) => runId === run.runId);
      if (run.launch === 1) return this.startOf(run) < known && own.length === 0;
      const isPlainRerun = run.partitions.length === 1 && !run.restarts;
      return (
        isPlainRerun &&
        this.ledger.launches.get(run.runId) < known &&
        own.length > 0 &&
        own.every(({ isRedone }) => isRedone)
      );
    };
    return (
      !cell.node.isAtomic &&
      this.runsOf(cell).some((run) => run.state === 'running' && !run.isReleased && isRewriting(run))
    );
  }

  private startOf({ dagId, partition }: Part) {
    return this.ledger.starts.get(`${dagId} ${partition.buildId}`);
  }

  private publicationsOf(cell: Cell) {
    return this.ledger.publications.get(nameOf(cell)) ?? [];
  }

  private snapshotFor(cell: Cell) {
    return snapshotsFor(cell).findLast((each) => this.newest(each) && !this.newest(each).skipped);
  }

  /** A version that was built for another window is none of this partition's. */
  newest(cell: Cell) {
    const { start, end: usualEnd } = windowOf(cell);
    // An outside asset's cron has only the evening, so its last window lasts until the next.
    const end =
      cell.node.source === 'outside' && cell.start + cell.node.grain === END
        ? usualEnd + DAY - (END - FIRST)
        : usualEnd;
    return this.ledger
      .versionsOf(cell.node.id)
      .find((each) => each.start === start && each.end === end && each.segment === cell.segment);
  }

  private eventsOf(cell: Cell) {
    const own = nameOf(cell);
    return this.ledger.events.filter(({ name }) => name === own);
  }

  /** In the order in which they ended. A run that was queued early can take a partition on after a later run of it. */
  private runsOf(cell: Cell) {
    const endOf = ({ endedAt }: RunRecord) => endedAt ?? Number.MAX_SAFE_INTEGER;
    return this.ledger.runsOf(nameOf(cell)).toSorted((one, other) => endOf(one) - endOf(other));
  }

  private isMarked(cell: Cell) {
    return this.ledger.adoptions.has(nameOf(cell)) || this.publicationsOf(cell).some(({ isByPerson }) => isByPerson);
  }

  private isSkipped(cell: Cell) {
    return this.ledger.publications.get(nameOf(cell))?.at(-1).isSkipped;
  }
}
