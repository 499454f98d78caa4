import { compareText } from '../../common/text.js';
import { type Collection, ofStage, placeOf, type Ref, WHOLE } from '../store/layout.js';
import type { BackfillRecord, TodoEntry } from '../store/records.js';
import type { Transaction } from '../store/transaction.js';

const ITEMS_AT_ONCE = 16;

export interface Visit extends TodoEntry {
  /** The plan counted on a run for it. */
  readonly isPlanned: boolean;
}

interface List {
  readonly collection: Collection<readonly TodoEntry[]>;
  readonly sortKeys: readonly string[];
}

/** The next partitions of one stage, in order, each once although both the plan and an event may have listed it. */
export class TodoList {
  private constructor(
    private readonly tx: Transaction,
    private readonly lists: readonly [todo: List, expected: List],
    private readonly dagId: string,
    private readonly reverse: boolean,
    private readonly isFirstStage: boolean,
  ) {}

  static async open(
    tx: Transaction,
    { id, reverse, stage }: BackfillRecord,
    dagId: string,
    room: number,
  ): Promise<TodoList> {
    const { todo, expected } = ofStage(id, dagId);
    const upTo = async (to?: string): Promise<TodoList> => {
      const list = async (collection: List['collection'], count: number): Promise<List> => ({
        collection,
        sortKeys: await tx.readKeys(collection, { to, reverse }, count),
      });
      const lists = await Promise.all([list(todo, stage === 0 ? 1 : Math.min(room, ITEMS_AT_ONCE)), list(expected, 1)]);
      return new TodoList(tx, lists, dagId, reverse, stage === 0);
    };
    // An unmapped input may list a partition that is planned anyway, so those go first in either direction.
    const unmapped = reverse ? await upTo(WHOLE) : null;
    return unmapped?.isEmpty === false ? unmapped : upTo();
  }

  get isEmpty(): boolean {
    return this.lists.every(({ sortKeys }) => sortKeys.length === 0);
  }

  /** The ids that are likely to come next, for reading ahead. */
  async upcoming(count: number): Promise<string[]> {
    const [todo] = this.lists;
    const items = await Promise.all(todo.sortKeys.map((sk) => this.entriesAt(todo, sk)));
    return items
      .flat()
      .slice(0, count)
      .map(({ id }) => id);
  }

  /** `null` once a list that was read has run out, since more of it may come first. */
  async peek(): Promise<{ entry: Visit; remove(): void } | null> {
    const heads = await Promise.all(this.lists.map((list) => this.headOf(list)));
    if (heads.some((head, index) => !head && this.lists[index]?.sortKeys.length)) return null;
    const placeIn = (id: string): string => placeOf(this.tx.engine.graph, this.dagId, id);
    const ids = heads.flatMap((head) => head?.entries[0]?.id ?? []).sort((a, b) => compareText(placeIn(a), placeIn(b)));
    const id = ids.at(this.reverse ? -1 : 0);
    if (id === undefined) return null;
    const [todo, expected] = heads.map((head) => (head?.entries[0]?.id === id ? head : null));
    const remove = (): void => {
      for (const { ref, entries } of [todo ?? [], expected ?? []].flat()) {
        const rest = entries.slice(1);
        if (rest.length > 0) this.tx.put(ref, this.reverse ? rest.reverse() : rest);
        else this.tx.delete(ref);
      }
    };
    const isPlanned = this.isFirstStage ? todo?.ref.sk !== placeIn(id) || !todo.entries[0]?.isLater : Boolean(expected);
    return { entry: { id, isPlanned, ...todo?.entries[0], ...expected?.entries[0] }, remove };
  }

  private async headOf(list: List): Promise<{ ref: Ref<readonly TodoEntry[]>; entries: TodoEntry[] } | null> {
    for (const sk of list.sortKeys) {
      const entries = await this.entriesAt(list, sk);
      if (entries.length > 0) return { ref: list.collection.at(sk), entries };
    }
    return null;
  }

  private async entriesAt({ collection }: List, sk: string): Promise<TodoEntry[]> {
    const entries = (await this.tx.get(collection.at(sk))) ?? [];
    return this.reverse ? entries.toReversed() : [...entries];
  }
}
