// What the tables really hold. Each task copies what its inputs hold, so no record of the engine's is needed to judge one.
import { KEYS, outletsOf, producerOf, type Shape } from './shapes.js';

/** What a write left in one partition of a table. */
interface Content {
  readonly asset: string;
  readonly key: string;
  readonly read: readonly Content[];
  readonly data: Data;
}

/** Shared by the writes that gave the same data. */
interface Data {
  readonly version?: string;
  isInvalidated?: boolean;
  lastRead: readonly Content[];
  /** The inputs that it was last found to agree with: by a write, by a run that skipped or by a person. */
  agreesWith: readonly Content[];
}

type Given = Pick<Content, 'asset' | 'key'> & { readonly version: number };

interface Build {
  readonly read: readonly Content[];
  readonly codeVersion: string;
  /** An input whose rows a reload had deleted. */
  readonly hole?: string;
  /** What a mark took at its word although it was bad. */
  readonly accepted: readonly Content[];
  mix?: string;
}

const placeOf = ({ asset, key }: Pick<Content, 'asset' | 'key'>) => `${asset} ${key}`;

/** Data that was written again may be judged by either write. */
function isBad(content: Content): boolean {
  return content.data.isInvalidated || (content.read.some(isBad) && content.data.lastRead.some(isBad));
}

function mayBeBad({ read, data }: Content): boolean {
  return data.isInvalidated || [...read, ...data.lastRead].some(mayBeBad);
}

export class Tables {
  private readonly contents = new Map<string, Content>();
  private readonly builds = new Map<string, Build>();
  private readonly given = new Map<string, Content>();
  private readonly holes = new Set<string>();
  /** A reload that begins together with a run of its reader is no fault of that run. */
  private earlierHoles = new Set<string>();
  /** The place of each run's partitions, in order. */
  readonly begun: string[] = [];

  constructor(public shapes: readonly Shape[]) {}

  /** `given` names the partitions that `upstream` gave the task for this key. */
  begin({ id: asset, codeVersion }: Shape, key: string, runId: string, given: readonly Given[]) {
    this.begun.push(placeOf({ asset, key }));
    // A run that starts again on the versions that it had goes by what those held.
    const names = given.map((each) => `${runId} ${placeOf(each)} ${each.version}`);
    for (const [index, name] of names.entries())
      if (!this.given.has(name)) this.given.set(name, this.contents.get(placeOf(given[index])));
    const read = [...names.map((name) => this.given.get(name)), ...this.previousOf(asset, key)];
    // A trigger does not wait for the partition before, whatever has become of that.
    const hole = given.map(placeOf).find((place) => this.earlierHoles.has(place));
    this.builds.set(placeOf({ asset, key }), {
      read,
      codeVersion,
      hole,
      accepted: [],
      mix: this.mixIn(asset, key, read),
    });
  }

  /** For a run of several partitions, which has written the one before since it began. */
  follow(asset: string, key: string) {
    const place = placeOf({ asset, key });
    const build = this.builds.get(place);
    const read = [...build.read.filter((each) => producerOf(each.asset) !== asset), ...this.previousOf(asset, key)];
    this.builds.set(place, { ...build, read });
  }

  beginStep() {
    this.earlierHoles = new Set(this.holes);
  }

  deleteRows(asset: string, key: string) {
    this.holes.add(placeOf({ asset, key }));
  }

  write(asset: string, key: string, dataVersion?: string) {
    const place = placeOf({ asset, key });
    const { read: all = [], accepted = [] } = this.buildOf(asset, key) ?? {};
    const read = all.filter((each) => !accepted.includes(each));
    const before = this.contents.get(place);
    // What a run on bad data overwrites is withdrawn with it.
    if (before && read.some(isBad)) before.data.isInvalidated = true;
    const isSame = dataVersion && before?.data.version === dataVersion && ![before, ...read].some(isBad);
    const data = Object.assign(isSame ? before.data : { version: dataVersion }, { lastRead: read, agreesWith: all });
    this.contents.set(place, { asset, key, read, data });
    this.holes.delete(place);
    this.earlierHoles.delete(place);
    this.confirm(asset, key);
  }

  /** The data stays as it is, and is right for what the last build read. */
  confirm(asset: string, key: string) {
    const place = placeOf({ asset, key });
    if (this.contents.has(place)) this.contents.get(place).data.agreesWith = this.buildOf(asset, key)?.read ?? [];
    // Inputs that have once agreed still do, whatever gives the same data later.
    for (const [name, build] of this.builds) build.mix &&= this.mixIn(...name.split(' '), build.read);
  }

  mark(shape: Shape, key: string, isPublished: boolean) {
    const { id: asset, codeVersion } = shape;
    const read = this.followedBy(asset, key);
    // The partition before is withdrawn as a whole, by any of its outlets.
    const partsOf = (input: Content) =>
      input.asset === asset ? outletsOf(shape).flatMap((outlet) => this.contentsOf(outlet, [input.key])) : [input];
    const accepted = read.filter((input) => partsOf(input).some(mayBeBad));
    this.builds.set(placeOf({ asset, key }), { read, codeVersion, accepted });
    for (const outlet of outletsOf(shape)) this[isPublished ? 'write' : 'confirm'](outlet, key);
  }

  invalidate(asset: string, key: string) {
    const content = this.contents.get(placeOf({ asset, key }));
    if (content) content.data.isInvalidated = true;
  }

  /** Why a partition must not be called built, if anything. */
  faultIn(shape: Shape, key: string, atWork: readonly string[]) {
    const { id: asset, codeVersion } = shape;
    const { read, accepted, hole, mix, ...build } = this.buildOf(asset, key);
    // The partition before counts as built again once its run has ended.
    const now = this.followedBy(asset, key).filter(
      (input) => producerOf(input.asset) !== asset || !atWork.includes(input.key),
    );
    // A run on bad data publishes nothing, and only withdraws a version that was good.
    const wasGood = (input: Content) =>
      read.some((each) => placeOf(each) === placeOf(input) && !accepted.includes(each));
    const isKnown = (input: Content) => !mayBeBad(input) || wasGood(input);
    const unread = now.find((input) => isKnown(input) && !read.some(({ data }) => data === input.data));
    const bad = read.find((input) => isBad(input) && !accepted.includes(input));
    if (mix) return `it mixes two versions of ${mix}`;
    if (unread) return `it has not read ${placeOf(unread)}`;
    if (bad) return `it stands on bad data in ${placeOf(bad)}`;
    if (hole) return `it read ${hole} while the rows of that were deleted`;
    const own = outletsOf(shape).flatMap((outlet) => this.contentsOf(outlet, [key]));
    if (own.some((each) => each.data.isInvalidated || this.holes.has(placeOf(each)))) return 'its own data is bad';
    return build.codeVersion !== codeVersion && 'it ran other code';
  }

  private buildOf(asset: string, key: string) {
    return this.builds.get(placeOf({ asset: producerOf(asset), key }));
  }

  private shapeOf(asset: string) {
    return this.shapes.find(({ id }) => id === producerOf(asset));
  }

  private contentsOf(asset: string, keys: readonly string[]) {
    return keys.flatMap((key) => this.contents.get(placeOf({ asset, key })) ?? []);
  }

  private previousOf(asset: string, key: string) {
    const { id, dependsOnPast } = this.shapeOf(asset);
    return dependsOnPast ? this.contentsOf(id, [KEYS[KEYS.indexOf(key) - 1]]) : [];
  }

  /** What a run would read now, less a `latest` input, of which a newer version is no change. */
  private followedBy(asset: string, key: string) {
    const { inputs, reference } = this.shapeOf(asset);
    const day = KEYS.indexOf(key);
    return [
      ...inputs.flatMap((input) =>
        this.contentsOf(
          input.asset,
          input.offsets.map((offset) => KEYS[day + offset]),
        ),
      ),
      ...(reference?.kind === 'asOf' ? this.contentsOf(reference.asset, KEYS.slice(0, day + 1)).slice(-1) : []),
      ...this.previousOf(asset, key),
    ];
  }

  /** Leaves out a `latest` input, and what a deploy has made no input. */
  private stillFollowed(asset: string, key: string, read: readonly Content[]) {
    const places = read.length > 0 ? this.followedBy(asset, key).map(placeOf) : [];
    return read.filter((each) => places.includes(placeOf(each)));
  }

  /** A place that two inputs hold in different versions, both as they were written and as they were last confirmed. */
  private mixIn(asset: string, key: string, read: readonly Content[]) {
    const [asWritten, asConfirmed] = [(each) => each.read, ({ data }) => data.agreesWith].map((readOf) => {
      const sourcesOf = (content: Content): Content[] => [
        content,
        ...this.stillFollowed(content.asset, content.key, readOf(content)).flatMap(sourcesOf),
      ];
      const inputs = this.stillFollowed(asset, key, read).filter((input) => producerOf(input.asset) !== asset);
      const all = inputs.flatMap((input) =>
        [...new Set(sourcesOf(input))].map((each) => ({ place: placeOf(each), data: each.data, via: input.asset })),
      );
      const lacks = (via: string, { place, data }) => {
        const held = all.filter((each) => each.via === via && each.place === place);
        return held.length > 0 && !held.some((each) => each.data === data);
      };
      return all.flatMap((one) =>
        inputs.filter((input) => lacks(input.asset, one)).map((input) => ({ ...one, input })),
      );
    });
    return asWritten.find(({ data, input }) => asConfirmed.some((each) => each.data === data && each.input === input))
      ?.place;
  }
}
