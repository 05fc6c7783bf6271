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
    const next = new BlockList<T>();
    let end = 0;
    let deletions = 0;
    let insertions = 0;
    const toDelete = () => deletedAt[deletions] ?? Infinity;
    const toInsert = () => (insertedAt[insertions] ?? Infinity) - next.length;
    for (const block of this.length > 0 ? this.#blocks : [[]]) {
      end += block.length;
      if (toDelete() >= end && toInsert() > block.length) {
        next.#append(block);
        continue;
      }
      const edited = [...block];
      for (; toDelete() < end; deletions++) edited.splice(toDelete() - end, 1);
      for (; toInsert() <= edited.length; insertions++) edited.splice(toInsert(), 0, inserted[insertions] as T);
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
export function search(length: number, reached: (index: number) => boolean): number {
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
