"""Structured grids."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from mpi4py import MPI
from numpy.typing import NDArray

from . import _core
from ._arguments import Flags, Ghosts, choice, flags, integers, refusal, widths
from ._arrays import Array
from ._communicator import Communicator, communicator_for
from ._domain import Domain
from ._fields import Field, FieldOptions, describe, unwrapped
from ._redistribution import Redistribution
from ._regions import Slices
from ._streams import Stream

if TYPE_CHECKING:
    from typing_extensions import Unpack

Box = Sequence[slice | range | tuple[int, int]]
"""For each axis, the first cell and the one after the last, as in `numpy.s_[0:8, 16:32]`."""


def _ranges_of(box: Box, cells: tuple[int, ...]) -> list[tuple[int, int]]:
    sides = [box] if isinstance(box, slice | range) else box
    if len(sides) != len(cells):
        raise refusal(f"the box {box} does not have the grid's {len(cells)} axes.")
    ranges = []
    for side, length in zip(sides, cells, strict=True):
        ends: Any = side
        if isinstance(side, slice | range) and side.step in (None, 1):
            ends = (side.start or 0, length if side.stop is None else side.stop)
        if isinstance(ends, slice | range) or len(ends := integers("a box", ends)) != 2:
            raise refusal(f"the box {box} needs a slice without a step, or a pair, for each axis.")
        ranges.append(ends)
    return ranges


class Grid(Domain):
    """A grid of 1 to 4 axes, of which each rank owns a box. Axis 0 is an array's first index.

    This splits `cells` with the smallest surface between the ranks. `blocks` fixes the number of
    boxes along the axes where it is not 0. All ways of building a grid are collective.
    """

    _native: _core.Grid
    cells: tuple[int, ...]
    """The cells of the whole grid along each axis."""
    boxes: list[Slices]
    """This rank's boxes, as slices of the whole grid."""

    def __init__(
        self,
        comm: MPI.Comm | Communicator,
        cells: int | Sequence[int],
        periodic: Flags = False,
        *,
        blocks: Sequence[int] = (),
    ) -> None:
        def arguments() -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
            sizes = integers("cells", cells)
            return sizes, flags("periodic", periodic, len(sizes)), integers("blocks", blocks)

        ours = communicator_for("Grid", comm)
        self._hold(ours, _core.Grid.split(ours._native, *ours._together("Grid", arguments)))

    def _hold(self, comm: Communicator, native: _core.Grid) -> Grid:
        self.comm = comm
        self._native = native
        self.cells, self._periodic = zip(*native.axes(), strict=True)
        self._uneven_shapes = set()
        self.boxes = [tuple(slice(*side) for side in box) for box in native.boxes()]
        self._extents = [tuple(side.stop - side.start for side in box) for box in self.boxes]
        return self

    @classmethod
    def adopt(
        cls,
        comm: MPI.Comm | Communicator,
        offset: int | Sequence[int],
        extent: int | Sequence[int],
        periodic: Flags = False,
    ) -> Grid:
        """Keeps your own split: each rank gives the first cell and the size of its box."""

        def arguments() -> tuple[Sequence[int], Sequence[int], Sequence[int]]:
            sizes = integers("extent", extent)
            return integers("offset", offset), sizes, flags("periodic", periodic, len(sizes))

        ours = communicator_for("Grid.adopt", comm)
        native = _core.Grid.adopt(ours._native, *ours._together("Grid.adopt", arguments))
        return cls.__new__(cls)._hold(ours, native)

    @classmethod
    def adopt_cartesian(cls, comm: MPI.Comm | Communicator, extent: int | Sequence[int]) -> Grid:
        """`adopt` for a Cartesian communicator, which supplies the offsets and periodic axes."""
        ours = communicator_for("Grid.adopt_cartesian", comm)
        sizes = ours._together("Grid.adopt_cartesian", lambda: integers("extent", extent))
        return cls.__new__(cls)._hold(ours, _core.Grid.adopt_cartesian(ours._native, sizes))

    @classmethod
    def adopt_boxes(
        cls,
        comm: MPI.Comm | Communicator,
        cells: int | Sequence[int],
        boxes: Sequence[Box],
        periodic: Flags = False,
    ) -> Grid:
        """Each rank gives any number of boxes. Ghosts that face cells in no box are left alone."""

        def arguments() -> tuple[Sequence[int], list[list[tuple[int, int]]], Sequence[int]]:
            sizes = integers("cells", cells)
            ranges = [_ranges_of(box, sizes) for box in boxes]
            return sizes, ranges, flags("periodic", periodic, len(sizes))

        ours = communicator_for("Grid.adopt_boxes", comm)
        checked = ours._together("Grid.adopt_boxes", arguments)
        return cls.__new__(cls)._hold(ours, _core.Grid.adopt_boxes(ours._native, *checked))

    def __repr__(self) -> str:
        owned = f"{len(self.boxes)} boxes"
        if len(self.boxes) == 1:
            owned = f"[{', '.join(f'{side.start}:{side.stop}' for side in self.boxes[0])}]"
        return (
            f"<halolink.Grid of {self.cells} cells, periodic {self.periodic}: "
            f"rank {self.comm.rank} of {self.comm.size} owns {owned}>"
        )

    @property
    def periodic(self) -> tuple[bool, ...]:
        """For each axis, whether its ends are joined."""
        return self._periodic

    @property
    def offset(self) -> tuple[int, ...]:
        """The global index of this rank's first cell. With several boxes, use `boxes`."""
        return tuple(side.start for side in self.boxes[self._box_index("offset", None)])

    @property
    def extent(self) -> tuple[int, ...]:
        """The cells that this rank owns along each axis."""
        return self._extents[self._box_index("extent", None)]

    def shape(
        self, ghosts: Ghosts = 0, *, on_nodes: Flags = False, box: int | None = None
    ) -> tuple[int, ...]:
        """The shape of an array for this rank's values and their ghosts."""
        owned = self.owned(ghosts, on_nodes=on_nodes, box=box)
        pairs = widths("ghosts", ghosts, len(owned))
        shape = tuple(side.stop + high for side, (_, high) in zip(owned, pairs, strict=True))
        if any(low != high for low, high in pairs):
            self._uneven_shapes.add(shape)
        return shape

    def owned(
        self, ghosts: Ghosts = 0, *, on_nodes: Flags = False, box: int | None = None
    ) -> Slices:
        """The slices of such an array that hold this rank's own values."""
        extent = self._extents[self._box_index("Grid", box)]
        pairs = widths("ghosts", ghosts, len(extent))
        nodes = flags("on_nodes", on_nodes, len(extent))
        sides = zip(pairs, extent, nodes, strict=True)
        return tuple(slice(low, low + cells + node) for (low, _), cells, node in sides)

    def beyond_wall(
        self,
        axis: int,
        side: str,
        ghosts: Ghosts,
        *,
        on_nodes: Flags = False,
        box: int | None = None,
    ) -> Slices:
        """The slices of such an array that lie beyond the "low" or "high" wall of `axis`."""
        pairs = widths("ghosts", ghosts, len(self.cells))
        nodes = flags("on_nodes", on_nodes, len(self.cells))
        end = choice(_core.Side, "side", side)
        index = self._box_index("beyond_wall", box)
        slices = []
        for along, (start, stop) in enumerate(
            self._native.beyond_wall(axis, end, _core.Ghosts.of(pairs), index)
        ):
            # The last node comes before the ghosts above, and after those below.
            is_after = nodes[along] * (along == axis and end is _core.Side.high)
            longer = is_after if along == axis else nodes[along]
            slices.append(
                slice(pairs[along][0] + start + is_after, pairs[along][0] + stop + longer)
            )
        return tuple(slices)

    def _on_root(self, caller: str, root: int) -> Grid:
        first = self.comm._first(caller, root)

        def check() -> None:
            if root != first:
                raise refusal(f"{caller}: `root` is {root}, but {first} on rank 0.")
            if root not in range(self.comm.size):
                raise refusal(f"{caller}: `root` is {root}. Use 0 to {self.comm.size - 1}.")

        self.comm._together(caller, check)
        whole = [[(0, cells) for cells in self.cells]] if self.comm.rank == root else []
        return Grid.adopt_boxes(self.comm, self.cells, whole, self.periodic)

    def gather(
        self, array: Array, root: int = 0, *, stream: Stream = None, **options: Unpack[FieldOptions]
    ) -> NDArray[Any] | None:
        """All ranks' owned values as one NumPy array on `root`, and None elsewhere. Collective.

        Holes are 0. It builds a plan each time, so in a loop use a `Redistribution`.
        """
        array, options = unwrapped(array, options)
        storage = describe("gather", "the array", self, array, options, writes=False).storage
        if storage.element.name != str(storage.element.dtype):
            raise refusal(f"gather: NumPy has no {storage.element.name}. Convert the array first.")
        on_root = self._on_root("gather", root)

        def allocate() -> NDArray[Any] | None:
            if not on_root.boxes:
                return None
            shape = list(on_root.shape(on_nodes=[bool(node) for node in storage.nodes]))
            if storage.component_axis is not None:
                shape.insert(storage.component_axis, storage.components)
            return np.zeros(shape, storage.element.dtype)

        whole = self.comm._together("gather", allocate)
        plan = Redistribution(self, Field(array, **options), on_root, _dense(whole, options))
        plan.copy(array, whole, stream=stream)
        return whole

    def scatter(
        self,
        whole: Array,
        array: Array,
        root: int = 0,
        *,
        stream: Stream = None,
        **options: Unpack[FieldOptions],
    ) -> None:
        """The reverse: fills the owned values of `array` from `whole`, which only `root` needs."""
        array, options = unwrapped(array, options)
        on_root = self._on_root("scatter", root)
        plan = Redistribution(on_root, _dense(whole, options), self, Field(array, **options))
        plan.copy(whole, array, stream=stream)


def _dense(whole: Array, options: FieldOptions) -> Field:
    axis = options.get("component_axis")
    return Field(whole, ghosts=0, on_nodes=options.get("on_nodes"), component_axis=axis)
