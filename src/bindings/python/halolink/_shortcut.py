"""The quick way through a call whose device arrays are laid out as those of an earlier one were."""

import sys
from collections.abc import Callable, Sequence
from operator import attrgetter

from ._arrays import Array, View, library_of
from ._lifetimes import QueuedWork


def _peek_at_tensor(tensor: Array) -> tuple[object, object, object, int, Array]:
    flags = (tensor.get_device(), tensor.requires_grad, tensor.is_conj(), tensor.is_neg())
    return (tensor.dtype, flags), tensor.shape, tensor.stride(), tensor.data_ptr(), tensor._base


class Shortcut:
    """Compares each array's type, shape and strides in its own library's terms."""

    current_stream: Callable[[], int]
    _peek: Callable[[Array], tuple[object, object, object, int, Array]]

    def __init__(self, arrays: Sequence[Array], work: QueuedWork) -> None:
        kind: type = type(arrays[0])
        if library_of(kind) == "cupy":
            cupy_stream = sys.modules["cupy"].cuda.get_current_stream
            self.current_stream = lambda: cupy_stream().ptr
            self._peek = attrgetter("dtype", "shape", "strides", "data.ptr", "base")
        else:
            torch_stream, device = sys.modules["torch"].cuda.current_stream, arrays[0].get_device()
            self.current_stream = lambda: torch_stream(device).cuda_stream
            self._peek = _peek_at_tensor
        self._kind = kind
        self._forms = [self._peek(array)[:3] for array in arrays]
        self._work = work

    @staticmethod
    def after(
        arrays: Sequence[Array], views: Sequence[View], work: QueuedWork
    ) -> "Shortcut | None":
        """For arrays that have passed all checks, if they are all of CuPy or all of PyTorch."""
        kinds: set[type] = set(map(type, arrays))
        if len(kinds) != 1 or library_of(kinds.pop()) not in ("cupy", "torch"):
            return None
        if len(views) != len(arrays) or any(view.stream is None for view in views):
            return None
        if any(getattr(array, "requires_grad", False) for array in arrays):
            return None
        return Shortcut(arrays, work)

    def addresses(self, arrays: Sequence[Array]) -> list[int] | None:
        """None if the arrays need the whole check."""
        if len(arrays) != len(self._forms):
            return None
        addresses: list[int] = []
        for array in arrays:
            if type(array) is not self._kind:
                return None
            dtype, shape, strides, address, base = self._peek(array)
            if (dtype, shape, strides) != self._forms[len(addresses)]:
                return None
            if id(array if base is None else base) not in self._work.watched:
                self._work.watch(array)
            addresses.append(address)
        return addresses
