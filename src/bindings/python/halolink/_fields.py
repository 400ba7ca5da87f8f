"""Works out the layout of a field from its arrays."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypedDict

from . import _core
from ._arguments import Flags, Ghosts, Widths, choice, flags, refusal, widths
from ._arrays import Array, Form, dense_strides, has_strides, read, require_writable
from ._domain import Domain
from ._elements import Element
from ._walls import Walls, with_walls

if TYPE_CHECKING:
    from typing_extensions import Unpack


class FieldOptions(TypedDict, total=False):
    """What an array's shape does not say of a field. None stands for the default."""

    ghosts: Ghosts | None
    """The widths that the array has. By default they are read from its shape, as equal pairs."""
    walls: Walls | None
    """Rules for the ghosts beyond walls. By default those are left alone."""
    on_nodes: Flags | None
    """The axes along which values lie between the cells, so that there is one more."""
    shared_planes: str | None
    """For nodes that two ranks hold: "leave", "from_upper", "from_lower" or "sum"."""
    depth: Ghosts | None
    """The ghost layers to fill. By default all."""
    faces_only: bool
    """Leaves the ghosts of edges and corners alone."""
    carry_wall_ghosts: bool
    """Fills the corners at a wall from the neighbour's ghosts beyond that wall."""
    components_where: Callable[[int, tuple[int, ...]], bool] | None
    """Says whether to fill a component in a direction, which has -1, 0 or 1 for each axis."""
    component_axis: int | None
    """For an array with one more index than there are axes: which that is. By default the last."""


class Field:
    """An array with options of its own, for a plan's constructor: `Field(u, on_nodes=(1, 0))`."""

    def __init__(self, array: Array, **options: Unpack[FieldOptions]) -> None:
        self.array = array
        self.options = options

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"Field(<{type(self.array).__name__}>{options})"


def unwrapped(field: Array | Field, defaults: FieldOptions) -> tuple[Array, FieldOptions]:
    if isinstance(field, Field):
        return field.array, defaults | field.options
    return field, defaults


class Storage(NamedTuple):
    """What all arrays of a field have in common."""

    element: Element
    ghosts: Widths
    nodes: tuple[int, ...]
    component_axis: int | None
    components: int


@dataclass(frozen=True)
class Described:
    """A field on this rank. It holds no array."""

    storage: Storage
    forms: list[Form | None]  # For each box. None if that has no cell.
    layout: _core.Layout
    depth: Widths
    writes_shared_planes: bool


def arrays_in(subject: str, argument: Array, boxes: int) -> Sequence[Array]:
    """A field is a list with an array for each box. One array, or None, stands for a short list."""
    arrays = argument if isinstance(argument, list | tuple) else [argument][:boxes]
    if len(arrays) != boxes:
        raise refusal(f"{subject} has {len(arrays)} arrays, but this rank has {boxes} boxes.")
    return arrays


def _without(values: tuple[int, ...], index: int | None) -> tuple[int, ...]:
    return values if index is None else values[:index] + values[index + 1 :]


def _infer(
    subject: str, domain: Domain, form: Form, extent: tuple[int, ...], options: FieldOptions
) -> Storage:
    element, shape, _ = form
    axes = len(extent)
    if len(shape) not in (axes, axes + 1):
        raise refusal(
            f"{subject} has the shape {shape}, but there are {axes} axes. Give it an index for "
            "each, and one more if it has components."
        )
    named = options.get("component_axis")
    place = -1 if named is None else named
    if not -axes - 1 <= place <= axes:
        raise refusal(f"`component_axis` is {place}. Use 0 to {axes}, or -1 for the last.")
    component_axis = place % len(shape) if len(shape) > axes else None
    on_nodes, given = options.get("on_nodes"), options.get("ghosts")
    nodes = flags("on_nodes", False if on_nodes is None else on_nodes, axes)
    stated = None if given is None else widths("ghosts", given, axes)
    lengths = _without(shape, component_axis)
    if stated is None and lengths in domain._uneven_shapes:
        raise refusal(f"{subject} has a shape that was made for uneven ghosts. Give `ghosts`.")
    hint = (
        "" if component_axis is None else " If its components are not last, give `component_axis`."
    )
    ghosts = []
    for axis, length in enumerate(lengths):
        spare = length - extent[axis] - nodes[axis]
        pair = (spare // 2, spare // 2) if stated is None else stated[axis]
        ghosts.append(pair)
        if spare >= 0 and sum(pair) == spare:
            continue
        facts = f"{subject} has {length} elements along axis {axis}, for {extent[axis]}"
        if isinstance(domain._native, _core.IndexMap):
            raise refusal(f"{facts} entries, ghosts included.{hint}")
        if spare == sum(pair) + 1 and spare > 0 and not nodes[axis]:
            raise refusal(
                f"{facts} cells. That could mean values on nodes, or wider ghosts on one side. Say "
                f"which, with `on_nodes`, or with a pair (below, above) in `ghosts`.{hint}"
            )
        around = "" if stated is None else f" and ghosts {pair}"
        raise refusal(f"{facts} cells{' on nodes' * nodes[axis]}{around}.{hint}")
    if any(low != high for low, high in ghosts):
        domain._uneven_shapes.add(lengths)
    components = 1 if component_axis is None else shape[component_axis]
    return Storage(element, tuple(ghosts), nodes, component_axis, components)


def _read_field(
    subject: str, domain: Domain, array: Array, options: FieldOptions, writes: bool
) -> tuple[Storage | None, list[Form | None]]:
    if unknown := options.keys() - FieldOptions.__optional_keys__:
        known = ", ".join(sorted(FieldOptions.__optional_keys__))
        raise refusal(f"{subject}: there is no option `{min(unknown)}`. Use {known}.")
    if isinstance(domain._native, _core.IndexMap):
        options = {**options, "ghosts": 0}
    storage = None
    forms: list[Form | None] = []
    arrays = arrays_in(subject, array, len(domain._extents))
    for each, extent in zip(arrays, domain._extents, strict=True):
        if 0 in extent:
            forms.append(None)
            continue
        view = read(each)
        if writes:
            require_writable(subject, view)
        own = _infer(subject, domain, view.form, extent, options)
        if storage not in (None, own):
            raise refusal(f"{subject}: its boxes differ in type, ghosts or components.")
        storage = own
        forms.append(view.form)
    return storage, forms


def _with_strides(
    subject: str, layout: _core.Layout, storage: Storage, forms: list[Form]
) -> _core.Layout:
    size, place = storage.element.dtype.itemsize, storage.component_axis
    for _, shape, strides in forms:
        if any(n > 1 and (step < 0 or step % size) for n, step in zip(shape, strides, strict=True)):
            raise refusal(
                f"{subject} has the strides {strides}. They must be whole elements of {size} "
                "bytes, and not negative, as those of a reversed view are."
            )
    if forms and all(has_strides(form, forms[0][2]) for form in forms):
        steps = tuple(abs(stride) // size for stride in forms[0][2])
        layout = layout.with_components(storage.components, False)
        return layout.with_strides(_without(steps, place), 1 if place is None else steps[place])
    # Boxes of different sizes share an order of the indices, in place of strides.
    components = () if place is None else (place,)
    indices = _without(tuple(range(len(storage.nodes) + len(components))), place)
    for axes in (indices[::-1], indices):
        for is_planar, order in ((False, components + axes), (True, axes + components)):
            if all(has_strides(form, dense_strides(size, form[1], order)) for form in forms):
                layout = layout.with_components(storage.components, is_planar)
                return layout if axes is indices else layout.last_axis_fastest()
    raise refusal(f"{subject}: its boxes must all be dense in one order, or have the same strides.")


def _describe(
    subject: str, domain: Domain, storage: Storage, forms: list[Form | None], options: FieldOptions
) -> Described:
    axes = len(storage.nodes)
    layout = domain._native.layout(storage.element.native, _core.Ghosts.of(storage.ghosts))
    layout = _with_strides(subject, layout, storage, [form for form in forms if form is not None])
    shared = choice(_core.SharedPlanes, "shared_planes", options.get("shared_planes") or "leave")
    if any(storage.nodes):
        layout = layout.on_nodes(storage.nodes, shared)
    depth = storage.ghosts
    if (given := options.get("depth")) is not None:
        depth = widths("depth", given, axes)
        layout = layout.with_depth(_core.Ghosts.of(depth))
    if options.get("faces_only"):
        layout = layout.faces_only()
    if options.get("carry_wall_ghosts"):
        layout = layout.carrying_wall_ghosts()
    if (wanted := options.get("components_where")) is not None:
        layout = layout.with_components_where(lambda c, to: bool(wanted(c, tuple(to[:axes]))))
    if (walls := options.get("walls")) is not None:
        layout = with_walls(layout, walls, storage.element, domain._periodic)
    return Described(storage, forms, layout, depth, shared != _core.SharedPlanes.leave)


def describe(
    caller: str,
    subject: str,
    domain: Domain,
    field: Array | Field,
    defaults: FieldOptions,
    writes: bool = True,
) -> Described:
    """Collective. A rank that owns no cell learns the type and the ghosts from one that does."""
    array, options = unwrapped(field, defaults)
    comm, subject = domain.comm, f"{caller}: {subject}"
    own, forms = comm._together(
        caller, lambda: _read_field(subject, domain, array, options, writes)
    )
    first = comm._first(caller, own)
    if first is None:
        raise refusal(f"{subject} has no cell on any rank, so its layout cannot be known.")

    def finish() -> Described:
        # The library tells the types that it only copies apart by their size alone.
        if own is not None and own.element is not first.element:
            raise refusal(
                f"{subject} holds {own.element.name}, but {first.element.name} on a lower rank."
            )
        return _describe(subject, domain, own or first, forms, options)

    return comm._together(caller, finish)
