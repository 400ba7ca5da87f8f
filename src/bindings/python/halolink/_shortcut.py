"""The quick way through an exchange whose arrays are laid out as those of an earlier one were."""

import sys
from collections.abc import Sequence
from functools import partial
from operator import attrgetter

from . import _core
from ._arrays import Array, View, library_of
from ._lifetimes import QueuedWork


def _peek_at_tensor(tensor: Array) -> tuple[object, object, object, int, Array]:
    flags = (tensor.get_device(), tensor.requires_grad, tensor.is_conj(), tensor.is_neg())
    return (tensor.dtype, flags), tensor.shape, tensor.stride(), tensor.data_ptr(), tensor._base


def shortcut_after(
    arrays: Sequence[Array], views: Sequence[View], work: QueuedWork
) -> _core.Shortcut | None:
    """For device arrays that have passed all checks, if they are all of CuPy or all of PyTorch."""
    kinds: set[type] = set(map(type, arrays))
    library = library_of(kinds.pop()) if len(kinds) == 1 else None
    if library not in ("cupy", "torch") or len(views) != len(arrays):
        return None
    if any(view.stream is None or getattr(view.array, "requires_grad", False) for view in views):
        return None
    cuda = sys.modules[library].cuda
    if library == "cupy":
        peek = attrgetter("dtype", "shape", "strides", "data.ptr", "base")
        return _core.Shortcut(arrays, peek, cuda.get_current_stream, "ptr", work)
    current = partial(cuda.current_stream, arrays[0].get_device())
    return _core.Shortcut(arrays, _peek_at_tensor, current, "cuda_stream", work)
