"""The arrays of sends, receives and reductions, whose elements travel in C order."""

import math

import numpy as np

from . import _core
from ._arguments import refusal
from ._arrays import Array, c_strides, has_strides, library_of, read, require_writable


class Message:
    """An array in C order. Any other passes through a scratch array, which its library fills.

    Sending memory as it lies would scramble a message between ranks whose orders differ.
    """

    def __init__(self, caller: str, array: Array, stream: int | None, writes: bool) -> None:
        self.view = read(array, stream)
        self._original = None
        if writes:
            require_writable(f"{caller}: the array", self.view)
        self._element, shape, _ = self.view.form
        self.count = math.prod(shape)
        if has_strides(self.view.form, c_strides(self._element.dtype.itemsize, shape)):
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

    @property
    def element(self) -> _core.Element:
        return self._element.native

    def addressed(self, peer: int, tag: int) -> tuple[int, int, _core.Element, int, int]:
        return (self.view.address, self.count, self.element, peer, tag)

    def write_back(self) -> None:
        if self._original is not None:
            self._original[...] = self.view.array
