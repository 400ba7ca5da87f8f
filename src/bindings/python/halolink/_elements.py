"""The types of elements, in one form for all array libraries."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._arguments import refusal

_KINDS = {
    "i": _core.ElementKind.signed_integer,
    "u": _core.ElementKind.unsigned_integer,
    "f": _core.ElementKind.real,
    "c": _core.ElementKind.complex,
}


@dataclass(frozen=True, eq=False)
class Element:
    """There is one object for each type, so they compare quickly."""

    name: str
    dtype: np.dtype[Any]  # Plain bytes for a type that NumPy lacks.
    native: _core.Element
    is_number: bool  # Or else the library can only copy it.

    def __reduce__(self) -> tuple[Any, ...]:
        if self.name == str(self.dtype):
            return element_of, (self.dtype,)
        return element_named, (self.name, self.dtype.itemsize)


@cache
def element_of(dtype: np.dtype[Any]) -> Element:
    if dtype.hasobject or dtype.itemsize == 0:
        raise refusal(f"an array of {dtype} cannot be moved as bytes. Use numbers, or records.")
    largest = 16 if dtype.kind == "c" else dtype.itemsize
    is_number = (
        dtype.kind in _KINDS
        and dtype.isnative
        and dtype != np.float16
        and dtype.itemsize <= largest
    )
    kind = _KINDS[dtype.kind] if is_number else _core.ElementKind.opaque
    return Element(str(dtype), dtype, _core.Element(kind, dtype.itemsize), is_number)


@cache
def element_named(name: str, size: int) -> Element:
    """For a name such as `float32` or `bfloat16`."""
    if name in np.sctypeDict:
        return element_of(np.dtype(name))
    return Element(name, np.dtype(f"V{size}"), _core.Element(_core.ElementKind.opaque, size), False)
