"""A list that never changes, whose later versions share most of it."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain
from operator import itemgetter, lt
from typing import Generic, TypeVar

T = TypeVar("T")

_BLOCK_SIZE = 1024
_FIRST = itemgetter(0)


class BlockList(Generic[T]):
    __slots__ = ("_blocks", "_starts")

    def __init__(self, blocks: list[Sequence[T]]) -> None:
        """Take blocks as they are. None may be empty."""
        self._blocks = blocks
        self._starts = list(accumulate(map(len, blocks), initial=0))

    @staticmethod
    def of(*parts: Sequence[T]) -> "BlockList[T]":
        return BlockList(_balanced(parts))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._blocks)

    def __getitem__(self, index: int) -> T:
        block = bisect_right(self._starts, index) - 1
        return self._blocks[block][index - self._starts[block]]

    def locate(self: "BlockList[int]", item: int) -> int:
        """Return the index of an item of an ascending list."""
        block = bisect_right(self._blocks, item, key=_FIRST) - 1
        return self._starts[block] + bisect_left(self._blocks[block], item)

    def splice(self, deleted_at: Sequence[int], inserted_at: Sequence[int], inserted: Sequence[T]) -> "BlockList[T]":
        """Remove the items at `deleted_at`, then put `inserted` at `inserted_at` of the new list."""
        count, starts = len(inserted), self._starts
        if not (
            len(inserted_at) == count
            and _ascend_below(deleted_at, starts[-1])
            and _ascend_below(inserted_at, starts[-1] - len(deleted_at) + count)
        ):
            raise ValueError("a delta's positions do not fit the rows")
        blocks = list(self._blocks) or ([[]] if count else [])
        edited: dict[int, list[T]] = {}

        left = len(deleted_at)
        while left:
            block = bisect_right(starts, deleted_at[left - 1]) - 1
            items = blocks[block] = edited[block] = list(blocks[block])
            start = starts[block]
            while left and deleted_at[left - 1] >= start:
                left -= 1
                del items[deleted_at[left] - start]

        done = 0
        while done < count:
            # The item follows this many of those that were kept, which gives its index in the old list.
            kept = inserted_at[done] - done
            old_index = kept + bisect_right(range(len(deleted_at)), kept, key=lambda i: deleted_at[i] - i)
            block = min(bisect_right(starts, old_index), len(blocks)) - 1
            items = blocks[block] = edited[block] = edited.get(block) or list(blocks[block])
            start = starts[block] - bisect_left(deleted_at, starts[block]) + done
            while done < count and inserted_at[done] - start <= len(items):
                items.insert(inserted_at[done] - start, inserted[done])
                done += 1

        for block in sorted(edited, reverse=True):
            around = slice(max(block - 1, 0), block + 2)
            blocks[around] = _balanced(blocks[around])
        return BlockList(blocks)


def _balanced(blocks: Iterable[Sequence[T]]) -> list[Sequence[T]]:
    """Split large blocks and merge small ones, so that both the blocks and their number stay small."""
    balanced: list[Sequence[T]] = []
    for block in blocks:
        size = len(block)
        if size > 2 * _BLOCK_SIZE:
            balanced += (block[start : start + _BLOCK_SIZE] for start in range(0, size, _BLOCK_SIZE))
        elif size and balanced and len(balanced[-1]) + size <= _BLOCK_SIZE:
            balanced[-1] = [*balanced[-1], *block]
        elif size:
            balanced.append(block)
    return balanced


def _ascend_below(indexes: Sequence[int], limit: int) -> bool:
    return all(map(lt, (-1, *indexes), (*indexes, limit)))
