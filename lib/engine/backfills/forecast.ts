// The facts that a consumer's partitions will have once the planned inputs exist. Nothing is written.
import type { Consumer, Edge } from '../../define/graph.js';
import { identityOf } from '../../partitions/mapping/mapping.js';
import type { ParsedKey } from '../../partitions/partitioning.js';
import { readinessOf } from '../model/input-counts.js';
import type { Engine } from '../ports.js';
import { toInput } from '../reconcile/loaders/input-records.js';
import { lookUpInputs } from '../reconcile/loaders/look-up.js';
import { Sources } from '../reconcile/loaders/sources.js';
import { addressOf, changed, type Subject, subjectOf, withAdoption } from '../reconcile/loaders/subject.js';
import { ofAsset, ofDag } from '../store/layout.js';
import { type Range, read, readAll, walk } from '../store/read.js';
import type { SourceRef } from '../store/records.js';

const SUPPOSED = { version: Number.MAX_SAFE_INTEGER, partial: false, skipped: false } as const;

export class Forecast {
  private readonly sources: ReadonlyMap<Edge, Sources>;
  private hasAllStored = false;

  constructor(
    private readonly engine: Engine,
    private readonly dag: Consumer,
  ) {
    this.sources = new Map(dag.edges.map((edge) => [edge, new Sources(edge)]));
  }

  /** Every partition that an input leads to. */
  targets(): ParsedKey[] {
    const all = [...this.sources.values()].flatMap((sources) => sources.targets());
    return [...new Map(all.map((target) => [identityOf(target), target])).values()];
  }

  /** The inputs on which a function mapper failed. Any of them might have fed a partition that is asked for. */
  unmapped(): SourceRef[] {
    const functions = [...this.sources].filter(([edge]) => edge.usesFunction);
    return functions.flatMap(([{ asset }, sources]) => sources.failedIds().map((id) => ({ asset, id })));
  }

  /** Supposes a new version of an input. The edge must be prepared. */
  suppose(edge: Edge, source: ParsedKey): void {
    this.sourcesOf(edge).add(toInput(edge.asset, edge.mapping.from.nameOf(source), SUPPOSED));
  }

  /** Reads the inputs that exist for these targets, or for all if they are not known. */
  async addStoredInputs(targets: readonly ParsedKey[] | null): Promise<void> {
    if (this.hasAllStored) return;
    this.hasAllStored = targets === null;
    for (const [edge, sources] of this.sources) {
      const range = targets ? rangeFor(edge, targets) : {};
      if (!range) continue;
      await edge.prepare();
      for await (const { value } of walk(this.engine, ofAsset(edge.asset).partitions, range))
        sources.add(toInput(edge.asset, value, value));
    }
  }

  /** `hints` are its stored inputs that a look-up could miss. */
  async factsOf(target: ParsedKey): Promise<{ subject: Subject; hints: SourceRef[] }> {
    const { engine, dag } = this;
    const address = addressOf(dag, target);
    const matches = [...this.sources.values()].map((sources) => sources.match(target));
    const counts = matches.map(({ count }) => count);
    const hints = matches
      .filter(({ edge }) => !edge.mapping.exact || edge.usesFunction)
      .flatMap(({ inputs }) => inputs.filter(({ version }) => version !== SUPPOSED.version))
      .map(({ asset, id }) => ({ asset, id }));
    // Its own history matters only where its inputs fall short, or are of another calendar.
    const records = ofDag(dag.id);
    const hasOlder =
      counts.some((count) => count.hasOlder) || [...this.sources.values()].some((each) => each.mayHaveOlder(target));
    const needsHistory = hasOlder || readinessOf(dag, counts) === 'waiting';
    const stored = needsHistory ? await read(engine, records.partitions.at(address.name.id)) : undefined;
    const subject = changed(subjectOf(address, stored), { counts });
    if (!stored || !(stored.hadAllInputs || hasOlder)) return { subject, hints };
    const inputs = await readAll(engine, records.inputs(address.name.id));
    const found = await lookUpInputs(engine, dag, target, stored, inputs, {
      sources: async (edge) => this.sourcesOf(edge),
    });
    return { subject: await withAdoption(engine, changed(subject, found.partition)), hints };
  }

  private sourcesOf(edge: Edge): Sources {
    return this.sources.get(edge) as Sources;
  }
}

/** `null` if none of the targets has an input on this edge. */
function rangeFor({ mapping }: Edge, targets: readonly ParsedKey[]): Range | null {
  const { from, to, exact } = mapping;
  if (targets.length === 0) return null;
  if (!exact || !from.timeline || !to.timeline) return {};
  let [first, last] = [Infinity, -Infinity];
  // Offsets leave holes, so the earliest and latest members may belong to any of the targets.
  for (const target of targets) {
    for (const { source } of mapping.members(target))
      if (source) [first, last] = [Math.min(first, from.timeOf(source)), Math.max(last, from.timeOf(source))];
  }
  if (first > last) return null;
  const range = from.idRange({ first, last: from.timeline.calendar.next(last) });
  return { ...range, from: range.from?.slice(0, 10) };
}
