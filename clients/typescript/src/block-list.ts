const blockSize = 512;

/** A list that never changes. A later version shares every block that its splice did not touch. */
export class BlockList<T> {
  readonly #blocks: (readonly T[])[] = [];
  /** `#ends[i]` counts the items of the blocks up to and including `i`. */
  readonly #ends: number[] = [];

  constructor(items: readonly T[] = []) {
    this.#append(items);
  }

  get length(): number {
    return this.#ends.at(-1) ?? 0;
  }

  at(index: number): T {
    const i = search(this.#ends.length, (candidate) => (this.#ends[candidate] as number) > index);
    return this.#blocks[i]?.at(index - (this.#ends[i] as number)) as T;
  }

  /** The index of the first item that satisfies `reached`, which must hold for it and for all later ones. */
  search(reached: (item: T) => boolean): number {
    const i = search(this.#blocks.length, (candidate) => reached(this.#blocks[candidate]?.at(-1) as T));
    const block = this.#blocks[i] as readonly T[];
    return (this.#ends[i] as number) - block.length + search(block.length, (index) => reached(block[index] as T));
  }

  /** Joins what `convert` makes of each block into one array. */
  flatten<U>(convert: (block: readonly T[]) => readonly U[]): U[] {
    return ([] as U[]).concat(...this.#blocks.map(convert));
  }

  /** Removes the items at `deletedAt`, then puts `inserted` at `insertedAt` of the new list. */
  splice(deletedAt: readonly number[], insertedAt: readonly number[], inserted: readonly T[]): BlockList<T> {
    if (
      insertedAt.length !== inserted.length ||
      !ascendBelow(deletedAt, this.length) ||
      !ascendBelow(insertedAt, this.length - deletedAt.length + inserted.length)
    ) {
      throw new RangeError("a delta's positions do not fit the rows");
    }
    if (this.length === 0) return new BlockList(inserted);
    const next = new BlockList<T>();
    const blocks = this.#blocks;
    const ends = this.#ends;
    let deletions = 0;
    let insertions = 0;
    for (let i = 0; i < blocks.length; i++) {
      // The blocks before the next edit are shared, and only their ends move.
      const shift = insertions - deletions;
      const firstEdit = Math.min((deletedAt[deletions] ?? Infinity) + 1, (insertedAt[insertions] ?? Infinity) - shift);
      for (; i < blocks.length && (ends[i] as number) < firstEdit; i++) {
        next.#blocks.push(blocks[i] as readonly T[]);
        next.#ends.push((ends[i] as number) + shift);
      }
      const edited = blocks[i]?.slice();
      if (!edited) break;
      const [end, start] = [ends[i] as number, next.length];
      for (; (deletedAt[deletions] ?? Infinity) < end; deletions++) {
        edited.splice((deletedAt[deletions] as number) - end, 1);
      }
      for (; (insertedAt[insertions] ?? Infinity) - start <= edited.length; insertions++) {
        edited.splice((insertedAt[insertions] as number) - start, 0, inserted[insertions] as T);
      }
      next.#append(edited);
    }
    return next;
  }

  /** Splits a large block and merges a small one, so that both the blocks and their number stay small. */
  #append(block: readonly T[]): void {
    const last = this.#blocks.at(-1);
    const length = this.length + block.length;
    if (block.length > 2 * blockSize) {
      for (let start = 0; start < block.length; start += blockSize) this.#append(block.slice(start, start + blockSize));
    } else if (last && last.length + block.length <= blockSize) {
      this.#blocks.splice(-1, 1, last.concat(block));
      this.#ends.splice(-1, 1, length);
    } else if (block.length > 0) {
      this.#blocks.push(block);
      this.#ends.push(length);
    }
  }
}

/** The first index below `length` that satisfies `reached`, which must hold for all later ones too. */
function search(length: number, reached: (index: number) => boolean): number {
  let low = 0;
  for (let high = length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (reached(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

function ascendBelow(indexes: readonly number[], limit: number): boolean {
  return indexes.every((index, i) => index > (indexes[i - 1] ?? -1) && index < limit);
}
