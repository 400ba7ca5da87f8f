"""The quick way through a call whose device arrays are laid out as those of an earlier one were."""

import sys
from collections.abc import Callable, Sequence
from operator import attrgetter, methodcaller

from ._arrays import Array, View, library_of
from ._lifetimes import QueuedWork


def _form_of_tensor(tensor: Array) -> object:
    flags = (tensor.requires_grad, tensor.is_conj(), tensor.is_neg())
    return tensor.dtype, tensor.shape, tensor.stride(), tensor.get_device(), flags


class Shortcut:
    """Compares each array's type, shape and strides in its own library's terms."""

    current_stream: Callable[[], int]
    _form: Callable[[Array], object]
    _address: Callable[[Array], int]

    def __init__(self, arrays: Sequence[Array], work: QueuedWork) -> None:
        kind: type = type(arrays[0])
        self._kind = kind
        if library_of(kind) == "cupy":
            cupy_stream = sys.modules["cupy"].cuda.get_current_stream
            self.current_stream = lambda: cupy_stream().ptr
            self._form = attrgetter("dtype", "shape", "strides")
            self._address, self._base = attrgetter("data.ptr"), attrgetter("base")
        else:
            torch_stream, device = sys.modules["torch"].cuda.current_stream, arrays[0].get_device()
            self.current_stream = lambda: torch_stream(device).cuda_stream
            self._form = _form_of_tensor
            self._address, self._base = methodcaller("data_ptr"), attrgetter("_base")
        self._forms = [self._form(array) for array in arrays]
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
        addresses = []
        for array, form in zip(arrays, self._forms):  # noqa: B905 - The keyword is slow.
            if type(array) is not self._kind or self._form(array) != form:
                return None
            base = self._base(array)
            if id(array if base is None else base) not in self._work.watched:
                self._work.watch(array)
            addresses.append(self._address(array))
        return addresses
