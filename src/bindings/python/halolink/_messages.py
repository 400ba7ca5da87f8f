"""The arrays of sends, receives and reductions, whose elements travel in C order."""

import math
from functools import lru_cache

import numpy as np

from . import _core
from ._arguments import refusal
from ._arrays import Array, Form, c_strides, has_strides, library_of, read, require_writable


@lru_cache(maxsize=256)
def _count_and_order(form: Form) -> tuple[int, bool]:
    element, shape, _ = form
    if not element.dtype.isnative:  # It would match any type, and arrive with its bytes swapped.
        raise refusal(f"an array of {element.name} is in another byte order. Convert it first.")
    return math.prod(shape), has_strides(form, c_strides(element.dtype.itemsize, shape))


class Message:
    """An array in C order. Any other passes through a scratch array, which its library fills.

    Sending memory as it lies would scramble a message between ranks whose orders differ.
    """

    def __init__(self, caller: str, array: Array, stream: int | None, writes: bool) -> None:
        self.view = read(array, stream)
        self._original = None
        if writes:
            require_writable(f"{caller}: the array", self.view)
        self.element = self.view.form[0].native
        self.count, is_in_c_order = _count_and_order(self.view.form)
        if is_in_c_order:
            return
        array = self.view.array
        kind: type = type(array)
        library = library_of(kind)
        if library is None and self.view.stream is None:
            array, library = np.from_dlpack(array), "numpy"
        if library is None or read(array).stream != self.view.stream:
            raise refusal(
                f"{caller}: the array is not contiguous in C order. Pass one that is, or one of "
                "CuPy or PyTorch on its current stream."
            )
        self.view = read(array.contiguous() if library == "torch" else array.copy("C"), stream)
        self._original = array if writes else None

    def addressed(self, peer: int, tag: int) -> tuple[int, int, _core.Element, int, int]:
        return (self.view.address, self.count, self.element, peer, tag)

    @property
    def needs_write_back(self) -> bool:
        return self._original is not None

    def forget_array(self) -> None:
        self._original = None

    def write_back(self) -> None:
        if self._original is not None:
            self._original[...] = self.view.array

    def deliver(self, comm: _core.Communicator) -> None:
        """`write_back` for a receive, whose data every stream must then see."""
        self.write_back()
        if self._original is not None and self.view.stream is not None:
            comm.synchronize(read(self._original).stream or 0)
