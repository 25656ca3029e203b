"""A base for results that are read as a sequence of their parts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Sequence
from typing import TypeVar, overload

Item = TypeVar("Item")


class SequenceOf(Sequence[Item]):
    """Subclasses give `_items`."""

    @property
    @abstractmethod
    def _items(self) -> Sequence[Item]: ...

    def __len__(self) -> int:
        return len(self._items)

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Item]: ...
    def __getitem__(self, index: int | slice) -> Item | Sequence[Item]:
        return self._items[index]
