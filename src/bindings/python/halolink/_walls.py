"""Rules that fill the ghosts beyond a wall."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arguments import choice, integers, refusal
from ._elements import Element, element_of


@dataclass(frozen=True, repr=False)
class Wall:
    """A rule for the ghosts beyond a wall, which is an end of an axis that is not periodic."""

    kind: str
    value: Any = 0
    shift: int = 0

    @staticmethod
    def mirror() -> "Wall":
        """A ghost takes its mirror image: numpy.pad's "symmetric" on cells, "reflect" on nodes."""
        return Wall("mirror")

    @staticmethod
    def odd(value: complex = 0) -> "Wall":
        """A ghost takes `2 * value` minus its mirror image, so the field is `value` at the wall."""
        return Wall("odd", value)

    @staticmethod
    def edge() -> "Wall":
        """A ghost takes the nearest owned value."""
        return Wall("edge")

    @staticmethod
    def constant(value: Any = 0) -> "Wall":
        """A ghost takes `value`."""
        return Wall("constant", value)

    def shifted(self, cells: int) -> "Wall":
        """For `mirror` and `odd`: takes each image this many cells further from the wall."""
        return replace(self, shift=cells)

    def __repr__(self) -> str:
        value = repr(self.value) if self.kind in ("odd", "constant") else ""
        return f"Wall.{self.kind}({value})" + (f".shifted({self.shift})" if self.shift else "")


Walls: TypeAlias = Wall | Mapping[Any, Wall]
"""One rule for every wall, or rules by `axis`, `(axis, side)` or `(axis, side, component)`."""


def _encoded(wall: Wall, element: Element) -> tuple[_core.Element, bytes]:
    value = np.asarray(wall.value)
    if not element.is_number and element.name == str(element.dtype):
        with np.errstate(all="ignore"):
            given, value = value, np.asarray(wall.value, element.dtype)
        if value.dtype.kind in "biufc" and not np.allclose(value, given, rtol=1e-3, equal_nan=True):
            raise refusal(f"{element.name} cannot hold the value of {wall!r}.")
    if value.ndim != 0:
        raise refusal(f"the value of {wall!r} is an array. Give one number.")
    if element.is_number and value.dtype in (np.bool_, np.float16):
        value = value.astype(float)
    return element_of(value.dtype).native, value.tobytes()


def with_walls(
    layout: _core.Layout, walls: Walls, element: Element, periodic: Sequence[bool]
) -> _core.Layout:
    if isinstance(walls, Wall):
        walls = {axis: walls for axis, wraps in enumerate(periodic) if not wraps}
    if not isinstance(walls, Mapping) or not all(isinstance(w, Wall) for w in walls.values()):
        raise refusal(f"`walls` is {walls!r}. Give a Wall, or a mapping from axes to Walls.")
    for key, wall in walls.items():
        parts = key if isinstance(key, tuple) else (key,)
        if not 1 <= len(parts) <= 3:
            raise refusal(f"`walls` has the key {key!r}. Use (axis, side, component), or a start.")
        (axis,) = integers("an axis in walls", parts[0])
        layout = layout.with_wall(
            axis + len(periodic) if -len(periodic) <= axis < 0 else axis,
            choice(_core.Side, "side", parts[1] if len(parts) > 1 else "both"),
            choice(_core.WallKind, "kind", wall.kind),
            *_encoded(wall, element),
            wall.shift,
            integers("a component in walls", parts[2:]),
        )
    return layout
