// What each version stood on, from what handlers read and what was then published. It uses none of the engine's indexes.
import type { Ledger, Publication } from './ledger.js';

interface VersionName {
  readonly asset: string;
  readonly id: string;
  readonly version: number;
}

interface Agreement {
  readonly step: number;
  readonly inputs: () => readonly string[];
}

/** By id, since a deploy can give one key to another partition. */
export const versionOf = ({ asset, id, version }: VersionName) => `${asset} ${id} v${version}`;

export class Lineage {
  /** The publication whose data each version holds. */
  private readonly contents = new Map<string, Publication>();
  /** By asset and id: the last publication to have been written, of those that have been delivered. */
  private readonly newest = new Map<string, Publication>();

  /** By version: the inputs that it has been found to agree with, by a run that gave the same data or by a person. */
  private readonly agreements = new Map<string, Agreement[]>();
  /** By asset and id. One also speaks for a publication that is still on its way. */
  private readonly adoptions = new Map<string, Agreement>();

  constructor(private readonly ledger: Ledger) {}

  /** One that is delivered late has been overwritten, so the version that it makes holds the later one's data. */
  noteDelivery(publication: Publication, name: VersionName, step: number) {
    const place = `${name.asset} ${name.id}`;
    const newest = this.newest.get(place);
    // An adoption writes no data.
    if (!(newest?.step > publication.step) || newest.isAdopted) this.newest.set(place, publication);
    const content = this.newest.get(place);
    if (content === publication) publication.version = versionOf(name);
    this.contents.set(versionOf(name), content);
    const adoption = this.adoptions.get(place);
    this.noteAgreement(name, adoption?.step > content.step ? adoption.inputs : () => content.read, step);
  }

  /** An adoption is taken at its word for what is mixed. What is withdrawn still goes by what the data was made from. */
  noteAdoption(place: string, inputs: () => readonly string[], step: number) {
    const kept = this.ledger.versions.get(place);
    if (kept) this.noteAgreement(kept, inputs, step);
    this.adoptions.set(place, { step, inputs });
  }

  private noteAgreement(name: VersionName, inputs: () => readonly string[], step: number) {
    this.agreements.set(versionOf(name), [...(this.agreements.get(versionOf(name)) ?? []), { step, inputs }]);
  }

  /** A withdrawn version that it stands on, at any depth. */
  badUnder(version: string, seen = new Set<string>()): string | undefined {
    const { read = [], previous } = this.contents.get(version) ?? {};
    return this.badAmong(previous?.version ? [...read, previous.version] : read, seen);
  }

  badAmong(versions: readonly string[], seen = new Set<string>()) {
    for (const version of versions.filter((each) => seen.size < seen.add(each).size)) {
      const bad = this.ledger.withdrawn.has(version) ? version : this.badUnder(version, seen);
      if (bad) return bad;
    }
    return undefined;
  }

  /** It and all that it was built from, by the inputs that `follows` accepts, as far as was known at a step. */
  sourcesOf(version: string, follows: (reader: string, input: string) => boolean, at = Infinity): string[] {
    const all =
      this.agreements
        .get(version)
        ?.findLast(({ step }) => step <= at)
        ?.inputs() ?? [];
    const read = all.filter((input) => follows(version, input));
    return [version, ...read.flatMap((input) => this.sourcesOf(input, follows, at))];
  }

  /** Once the work is done, whatever stands on a withdrawn version is withdrawn too. */
  faults() {
    return [...this.ledger.versions.values()].flatMap((current) => {
      const version = versionOf(current);
      const bad = !current.skipped && !this.ledger.withdrawn.has(version) && this.badUnder(version);
      return bad ? `${version} stands on ${bad}, and is not withdrawn.` : [];
    });
  }
}
