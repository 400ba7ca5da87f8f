"""What plans need to know of a grid or an index map."""

from . import _core
from ._arguments import refusal
from ._communicator import Communicator


class Domain:
    """An index map counts as one box along one axis."""

    comm: Communicator
    """The communicator that it was built on."""
    _native: _core.Grid | _core.IndexMap
    _extents: list[tuple[int, ...]]  # Of each of this rank's boxes.
    _periodic: tuple[bool, ...]
    _uneven_shapes: set[tuple[int, ...]]  # Known to have been made for ghosts that differ by side.

    def _box_index(self, caller: str, box: int | None) -> int:
        count = len(self._extents)
        if count == 0:
            raise refusal(f"{caller}: this rank has no box.")
        if box is None and count != 1:
            raise refusal(f"{caller}: this rank has {count} boxes. Name one with `box`.")
        if box is not None and not -count <= box < count:
            raise refusal(f"{caller}: there is no box {box}. This rank has {count}.")
        return (box or 0) % count
