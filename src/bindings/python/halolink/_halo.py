"""Plans that fill ghosts."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from . import _core
from ._arguments import Ghosts, Widths, choice, flags, integers, refusal, widths
from ._arrays import UNKNOWN_STREAM, Array, View
from ._communicator import operation_of
from ._domain import Domain
from ._fields import Described, Field, FieldOptions, describe
from ._lifetimes import QueuedWork
from ._plan import Plan, take_field
from ._regions import Regions, Slices, split
from ._shortcut import shortcut_after
from ._streams import Stream, handle_of, stream_for

if TYPE_CHECKING:
    from mpi4py import MPI
    from typing_extensions import Unpack


def _split(
    domain: Domain, fields: list[Described], field: int, box: int | None, radius: Ghosts | None
) -> tuple[Slices, list[Slices]]:
    if isinstance(domain._native, _core.IndexMap):
        raise refusal("regions: an IndexMap has no interior. Its `owners()` tell the ghosts.")
    if not 0 <= field < len(fields):
        raise refusal(f"regions: there is no field {field}. The plan has {len(fields)}.")
    extent = domain._extents[domain._box_index("regions", box)]
    reach = fields[field].depth if radius is None else widths("radius", radius, len(extent))
    return split(fields[field], extent, reach)


def _no_deeper(field: Described, limit: Widths) -> Described:
    pairs = zip(field.depth, limit, strict=True)
    return replace(field, depth=tuple((min(a[0], b[0]), min(a[1], b[1])) for a, b in pairs))


class Halo(Plan):
    """A plan for filling the ghosts of some arrays on a `Grid` or an `IndexMap`.

    The type, strides and ghost widths come from the arrays, which are not kept: later calls take
    any that are laid out alike. With several boxes a rank, give a list of arrays for each field.
    The keywords of `FieldOptions` apply to all arrays, and a `Field` gives one its own.

    Building a plan and its calls are collective, and all ranks must make them in the same order.
    `memory` may be "device" or "host", to refuse the other kind of array. With `tune`, the plan
    times its choices and keeps the fastest.
    """

    _native: _core.Halo

    def __init__(
        self,
        grid: Domain,
        *arrays: Array | Field,
        memory: str = "auto",
        tune: bool | None = None,
        **options: Unpack[FieldOptions],
    ) -> None:
        if not isinstance(grid, Domain):
            raise refusal(f"Halo: a {type(grid).__name__} comes first. Pass a Grid or an IndexMap.")
        count = grid.comm._first("Halo", len(arrays))

        def check() -> tuple[_core.Memory, bool | None]:
            if len(arrays) != count:
                raise refusal(f"Halo: {len(arrays)} arrays were given, but {count} on rank 0.")
            tunes = None if tune is None else bool(flags("tune", tune, 1)[0])
            return choice(_core.Memory, "memory", memory), tunes

        choices = grid.comm._together("Halo", check)
        self._domain = grid
        self._fields = [
            describe("Halo", f"array {index}", grid, array, options)
            for index, array in enumerate(arrays)
        ]
        layouts = [field.layout for field in self._fields]
        self._native = _core.Halo.create(grid._native, layouts, *choices)
        self._work = QueuedWork(_core.Marker.of(self._native))
        self._shortcut: _core.Shortcut | None = None
        self._attached: dict[tuple[int, ...], list[View]] = {}  # Shared with the subsets.
        self._regions = self.regions()

    def __repr__(self) -> str:
        types = ", ".join(field.storage.element.name for field in self._fields) or "no field"
        return f"<halolink.Halo of {types}: {self._summary()}>"

    def _take(
        self, caller: str, arrays: Sequence[Array], stream: Stream
    ) -> tuple[list[View], list[int], int]:
        if len(arrays) != len(self._fields):
            raise refusal(
                f"{caller}: {len(arrays)} arrays were given, but the plan has {len(self._fields)} "
                "fields. Pass one for each, and name the rest, as in stream=s."
            )
        given = handle_of(stream)
        views: list[View] = []
        addresses: list[int] = []
        for index, field in enumerate(self._fields):
            take_field(caller, index, field, arrays[index], given, views, addresses)
        return views, addresses, stream_for(caller, views, given)

    def exchange(self, *arrays: Array, stream: Stream = None) -> None:
        """Fills the ghosts, in order on `stream`: by default the arrays' library's current one."""
        given = None if stream is None else handle_of(stream)
        if self._shortcut is not None and self._shortcut.exchange(self._native, arrays, given):
            return
        views, addresses, handle = self._take("exchange", arrays, stream)
        self._native.exchange(addresses, handle)
        self._work.note(views)
        self._shortcut = shortcut_after(arrays, views, self._work)

    @contextmanager
    def exchanging(self, *arrays: Array, stream: Stream = None) -> Iterator[Regions]:
        """An exchange that runs during a `with` block, which must leave the ghosts alone.

            with halo.exchanging(u) as regions:
                update(regions.interior)
            for part in regions.boundary:
                update(part)

        The regions are those of the first array.
        """
        views, addresses, handle = self._take("exchanging", arrays, stream)
        self._native.start(addresses, handle)
        self._work.defer_waits()
        try:
            if any(view.stream == UNKNOWN_STREAM for view in views):
                # The block's work on that stream would not wait for the packing.
                self._domain.comm.synchronize(handle)
            yield self._regions
        finally:
            try:
                self._native.finish()
            finally:
                self._work.resume_waits()
            self._work.note(views)

    def regions(
        self, field: int = 0, *, box: int | None = None, radius: Ghosts | None = None
    ) -> Regions:
        """The interior and boundary of an array. By default a stencil reads all filled ghosts."""
        return Regions(partial(_split, self._domain, self._fields, field, box, radius))

    def accumulate(self, *arrays: Array, op: str | MPI.Op = "sum", stream: Stream = None) -> None:
        """Combines each ghost into the value that it is a copy of, by "sum", "min" or "max"."""
        views, addresses, handle = self._take("accumulate", arrays, stream)
        self._native.accumulate(addresses, operation_of(op), handle)
        self._work.note(views)

    def attach(self, *arrays: Array) -> None:
        """Lets peers write these arrays' ghosts directly. The plan keeps them until `detach`.

        When one rank then exchanges these arrays, all must exchange those that they attached.
        """
        views, addresses, _ = self._domain.comm._together(
            "attach", lambda: self._take("attach", arrays, 0)
        )
        self._native.attach(addresses)
        self._attached[tuple(addresses)] = views

    def detach(self, *arrays: Array) -> None:
        """Undoes `attach`."""
        _, addresses, _ = self._domain.comm._together(
            "detach", lambda: self._take("detach", arrays, 0)
        )
        self._native.detach(addresses)
        self._attached.pop(tuple(addresses), None)

    def subset(self, fields: Sequence[int], depth: Ghosts | None = None) -> Halo:
        """A plan for the fields at these positions, no deeper than `depth`. Local, and cheap."""
        chosen = integers("fields", fields)
        limit = None if depth is None else widths("depth", depth, len(self._domain._periodic))
        part = copy.copy(self)
        part._native = self._native.subset(
            chosen, None if limit is None else _core.Ghosts.of(limit)
        )
        part._fields = [self._fields[index] for index in chosen]
        if limit is not None:
            part._fields = [_no_deeper(field, limit) for field in part._fields]
        part._regions, part._shortcut = part.regions(), None
        return part

    def self_check(self) -> None:
        """Exchanges scratch arrays, and raises on all ranks if a value is wrong. Slow."""
        self._native.self_check()

    def describe(self) -> str:
        """The peers, routes, regions, memory and tuning, as lines for a person to read."""
        return self._native.describe()
