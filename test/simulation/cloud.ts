// The engine's ports as unreliable services. Each call of a function is a process of its own, which can die.
import { PartiflowError } from '../../lib/common/errors.js';
import { DAY, MINUTE, SECOND } from '../../lib/common/time.js';
import type { Dag } from '../../lib/define/dag.js';
import { loadDefinitions } from '../../lib/define/load.js';
import { createEngine, UPDATE_WINDOW } from '../../lib/engine/api/engine.js';
import { createOperations } from '../../lib/engine/api/operations.js';
import { handleSignal } from '../../lib/engine/api/signals.js';
import { type BusEvent, isSignal, type Notice } from '../../lib/engine/model/bus-events.js';
import type { Operations } from '../../lib/engine/model/operations.js';
import type { Engine, Ports, RangeQuery, Store } from '../../lib/engine/ports.js';
import { answeringInFirstIds, withFirstIds } from './names.js';
import { StateMachines } from './state-machines.js';
import { InjectedError, type Process, type World } from './world.js';

export const RETENTION = DAY;
const SETTINGS = { retention: RETENTION, updateWindow: UPDATE_WINDOW, dispatch: handleSignal };
type Work<Result> = (engine: Engine, process: Process) => Promise<Result>;

/** The last page of an outbox fails on behalf of an earlier one that met an injected fault. */
const isRelayed = (message: string) => message.includes('Part of the outbox');

export class Cloud {
  readonly notices: Notice[] = [];
  readonly machines: StateMachines;
  private readonly versions: Engine[] = [];
  /** Those of the observer. */
  operations: Operations;
  deployedAt = -Infinity;

  constructor(
    private readonly world: World,
    private readonly store: Store,
    /** Makes each call of a lane count as many, so that a few items use up an execution's history. */
    hasShortHistory = false,
  ) {
    this.machines = new StateMachines(world, this, hasShortHistory);
  }

  /** Has no faults and takes no time, for the checks. */
  get observer() {
    return this.versions.at(-1);
  }

  /** The first ids of the DAGs that are deployed. */
  get dagIds() {
    return this.observer.graph.dags.map(({ id }) => withFirstIds(id));
  }

  /** For a minute afterwards, a call may still reach the version before. `codeDigest` is the same for the same code. */
  deploy(dags: readonly Dag[], codeDigest: string) {
    const { world, store } = this;
    const { manifest, code } = loadDefinitions(dags, codeDigest);
    const clock = { now: () => world.now, random: () => world.random.next() };
    // The observer's signals are lost, which leaves their work to the sweeper.
    const ports = { store, executor: {}, bus: { publish: async () => {} }, clock } as Ports;
    this.deployedAt = this.versions.length > 0 ? world.now : -Infinity;
    this.versions.push(createEngine({ manifest, loadCode: async () => code, ports, ...SETTINGS }));
    this.operations = answeringInFirstIds(world, this.observer.graph, createOperations(this.observer));
  }

  /** The version that a call, or a state machine that starts now, gets. */
  pickVersion() {
    const { world } = this;
    return this.versions.at(world.now < this.deployedAt + MINUTE && world.random.chance(0.5) ? -2 : -1);
  }

  /** Resolves to `undefined` if the process died or gave up. */
  invoke<Result>(work: Work<Result>) {
    const { world } = this;
    const process = { isDead: false, isBlocked: false, deadline: Infinity, firstStep: world.step };
    return new Promise<Result | undefined>((resolve) => {
      const die = () => {
        process.isDead = true;
        resolve(undefined);
      };
      const giveUp = (error: Error) => {
        const isExpected =
          error instanceof InjectedError || error instanceof PartiflowError || isRelayed(error.message);
        world.check(isExpected, `A function threw ${error.stack}`);
        die();
      };
      // The processes of a version share its compiled graph, as warm functions do.
      const { graph } = this.pickVersion();
      const given = {
        ...SETTINGS,
        manifest: graph.manifest,
        loadCode: () => graph.loadCode(),
        ports: this.portsOf(process, die),
      };
      const begin = () => work({ ...createEngine(given), graph }, process).then(resolve, giveUp);
      world.after(world.random.between(0, 200), begin, process);
    });
  }

  /** A person's call. */
  command<Result>(work: (operations: Operations) => Promise<Result>) {
    return this.invoke((engine) => work(createOperations(engine)));
  }

  /** As a rule or the bus calls a function: perhaps never, late or twice. */
  deliver(kind: 'event' | 'tick', work: Work<unknown>) {
    const { world } = this;
    if (world.strikes(`lost ${kind}`, 0.08)) return;
    const delay = () => (world.strikes(`delayed ${kind}`, 0.1) ? world.random.between(SECOND, 25 * MINUTE) : 0);
    world.after(delay(), () => this.invoke(work));
    if (world.strikes(`repeated ${kind}`, 0.15)) world.after(delay(), () => this.invoke(work));
  }

  private portsOf(process: Process, die: () => void): Ports {
    const { world, store, machines } = this;
    const { random } = world;
    const latency = () => {
      if (world.strikes('stalled call', 0.002)) return random.between(SECOND, 4 * MINUTE);
      return random.between(1, random.chance(0.1) ? 400 : 20);
    };
    const crash = () => {
      die();
      return new Promise<never>(() => {});
    };
    /** Other processes may move both before the call takes effect and before its reply comes. */
    async function call<Reply>(effect: () => Promise<Reply> | Reply, isCommit = false) {
      const rate = isCommit ? 0.01 : 0.001;
      await world.sleep(latency(), process);
      if (world.strikes(isCommit ? 'crash before a commit' : 'crash at another call', rate)) return crash();
      if (world.strikes('throttling', 0.005)) throw new InjectedError('throttled');
      const reply = await effect();
      if (world.strikes(isCommit ? 'crash after a commit' : 'crash at another call', rate)) return crash();
      await world.sleep(latency(), process);
      if (world.strikes('lost reply', isCommit ? 0.02 : 0.003)) throw new InjectedError('reply lost');
      return reply;
    }
    return {
      store: {
        get: (key) => call(() => store.get(key)),
        range: (query) => call(() => this.range(query)),
        commit: (writes) => call(() => !world.strikes('conflict', 0.05) && store.commit(writes), true),
      },
      bus: { publish: (events) => call(() => this.publish(events)) },
      executor: {
        start: (execution) => call(() => machines.start(execution)),
        status: (execution) => call(() => machines.status(execution)),
        stop: (execution) => call(() => machines.stop(execution)),
        wake: (token) => call(() => machines.wake(token)),
      },
      clock: {
        now: () => world.now,
        random: () => random.next(),
        backOff: (millis) => world.sleep(Math.ceil(millis), process),
        setTimer(millis, callback) {
          let isCancelled = false;
          process.deadline = world.now + millis;
          world.after(millis, () => isCancelled || process.isBlocked || callback(), process);
          return () => {
            isCancelled = true;
          };
        },
      },
      log: ({ event, message, fields }) =>
        world.check(
          event !== 'work-deferred' || message.includes('injected: ') || isRelayed(message),
          `Deferred by ${fields?.stack}`,
        ),
    };
  }

  private range(query: RangeQuery) {
    if (!this.world.strikes('short page', 0.1)) return this.store.range(query);
    const isEmpty = query.after !== undefined && this.world.random.chance(0.5);
    return isEmpty ? { items: [], cursor: query.after } : this.store.range({ ...query, limit: 1 });
  }

  private publish(events: readonly BusEvent[]) {
    for (const event of events) {
      if (isSignal(event)) this.deliver('event', (engine) => handleSignal(engine, event));
      else if (event.type !== 'Asset Shared') this.notices.push(event);
    }
  }
}
