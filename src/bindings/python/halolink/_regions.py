"""The parts of an array that can be computed during an exchange, and those that must wait."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, TypeAlias

from ._arguments import Widths
from ._fields import Described

Slices: TypeAlias = tuple[slice, ...]


def split(field: Described, extent: tuple[int, ...], radius: Widths) -> tuple[Slices, list[Slices]]:
    """The interior and the boundary of a box's array."""
    storage = field.storage
    owned, inner = [], []
    for axis, cells in enumerate(extent):
        first = storage.ghosts[axis][0]
        end = first + cells + storage.nodes[axis] if 0 not in extent else first
        # The exchange writes the first and the last node too.
        shared = storage.nodes[axis] if field.writes_shared_planes else 0
        low = min(first + radius[axis][0] + shared, end)
        owned.append(slice(first, end))
        inner.append(slice(low, max(end - radius[axis][1] - shared, low)))
    boundary = [
        [*inner[:axis], side, *owned[axis + 1 :]]
        for axis, (whole, middle) in enumerate(zip(owned, inner, strict=True))
        for side in (slice(whole.start, middle.start), slice(middle.stop, whole.stop))
    ]

    def indexing(slices: list[slice]) -> Slices:
        place = storage.component_axis
        if place is None or place == len(slices):
            return tuple(slices)
        return (*slices[:place], slice(None), *slices[place:])

    parts = [indexing(part) for part in boundary if all(s.start < s.stop for s in part)]
    return indexing(inner), parts


class Regions:
    """The owned values of an array, in slices that index it. It unpacks as `interior, boundary`."""

    def __init__(self, find: Callable[[], tuple[Slices, list[Slices]]]) -> None:
        self._find = find

    @cached_property
    def _found(self) -> tuple[Slices, list[Slices]]:
        return self._find()

    @property
    def interior(self) -> Slices:
        """The values whose stencil reads no ghost."""
        return self._found[0]

    @property
    def boundary(self) -> list[Slices]:
        """The others, in parts that are not empty and do not overlap."""
        return self._found[1]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._found)

    def __repr__(self) -> str:
        return f"Regions(interior={self.interior}, boundary={self.boundary})"
