"""A list that never changes, whose later versions share most of it."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, pairwise
from typing import Generic, TypeVar

T = TypeVar("T")

_BLOCK_SIZE = 1024


class BlockList(Generic[T]):
    __slots__ = ("_blocks", "_starts")

    def __init__(self, blocks: Iterable[Sequence[T]] = ()) -> None:
        # Large blocks are split and small ones merged, so that both the blocks and their number stay small.
        self._blocks: list[Sequence[T]] = []
        for block in blocks:
            if len(block) > 2 * _BLOCK_SIZE:
                self._blocks += (block[start : start + _BLOCK_SIZE] for start in range(0, len(block), _BLOCK_SIZE))
            elif self._blocks and len(self._blocks[-1]) + len(block) <= _BLOCK_SIZE:
                self._blocks[-1] = [*self._blocks[-1], *block]
            elif block:
                self._blocks.append(block)
        self._starts = list(accumulate(map(len, self._blocks), initial=0))

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[T]:
        return chain.from_iterable(self._blocks)

    def __getitem__(self, index: int) -> T:
        block = bisect_right(self._starts, index) - 1
        return self._blocks[block][index - self._starts[block]]

    def splice(self, deleted_at: Sequence[int], inserted_at: Sequence[int], inserted: Sequence[T]) -> "BlockList[T]":
        """Remove the items at `deleted_at`, then put `inserted` at `inserted_at` of the new list."""
        length = len(self) - len(deleted_at) + len(inserted)
        if not (_ascend_below(deleted_at, len(self)) and _ascend_below(inserted_at, length)):
            raise ValueError("a delta's positions do not fit the rows")
        blocks = list(self._blocks) or [[]]
        edited: dict[int, list[T]] = {}

        def edit(block: int) -> list[T]:
            if block not in edited:
                blocks[block] = edited[block] = list(blocks[block])
            return edited[block]

        for index in reversed(deleted_at):
            block = bisect_right(self._starts, index) - 1
            del edit(block)[index - self._starts[block]]
        block = start = 0
        for index, item in zip(inserted_at, inserted, strict=True):
            while index > start + len(blocks[block]):
                start += len(blocks[block])
                block += 1
            edit(block).insert(index - start, item)
        return BlockList(blocks)


def _ascend_below(indexes: Sequence[int], limit: int) -> bool:
    return all(first < second for first, second in pairwise((-1, *indexes, limit)))
