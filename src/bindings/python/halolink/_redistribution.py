"""Plans that copy a field from one split of a grid to another."""

from . import _core
from ._arguments import choice, refusal
from ._arrays import Array, View
from ._domain import Domain
from ._fields import Field, describe
from ._lifetimes import QueuedWork
from ._plan import Plan, take_field
from ._streams import Stream, handle_of, stream_for


class Redistribution(Plan):
    """A plan that copies owned cells between two grids of the same cells and communicator.

    The layouts come from the arrays, as for a `Halo`, and may differ in ghosts and memory order.
    A rank that owns nothing on one side passes None there. Its calls are collective.
    """

    _native: _core.Redistribution

    def __init__(
        self,
        from_grid: Domain,
        source: Array | Field,
        to_grid: Domain,
        target: Array | Field,
        *,
        memory: str = "auto",
    ) -> None:
        caller = "Redistribution"
        start, end = getattr(from_grid, "_native", None), getattr(to_grid, "_native", None)
        if not isinstance(start, _core.Grid) or not isinstance(end, _core.Grid):
            raise refusal(f"{caller}: pass a Grid and its array, then another Grid and its array.")
        self._source = describe(caller, "the source", from_grid, source, {}, writes=False)
        self._target = describe(caller, "the target", to_grid, target, {})

        def check() -> _core.Memory:
            held, wanted = self._source.storage.element, self._target.storage.element
            if held is not wanted:
                raise refusal(f"{caller}: the source holds {held.name}, the target {wanted.name}.")
            return choice(_core.Memory, "memory", memory)

        kinds = from_grid.comm._together(caller, check)
        self._native = _core.Redistribution.create(
            start, self._source.layout, end, self._target.layout, kinds
        )
        self._work = QueuedWork(_core.Marker.of(self._native))

    def __repr__(self) -> str:
        held = self._source.storage.element.name
        return f"<halolink.Redistribution of {held}: {self._summary()}>"

    def copy(self, source: Array, target: Array, *, stream: Stream = None) -> None:
        """Copies each owned cell to the cell with the same global index. It writes no ghost."""
        given = handle_of(stream)
        views: list[View] = []
        sources: list[int] = []
        targets: list[int] = []
        take_field("copy", "the source", self._source, source, given, views, sources, writes=False)
        take_field("copy", "the target", self._target, target, given, views, targets)
        handle = stream_for("copy", views, given)
        self._native.copy(sources, targets, handle)
        self._work.note(views)
