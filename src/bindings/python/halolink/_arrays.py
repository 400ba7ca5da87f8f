"""Finds where an array's elements lie, and on which stream its library works, with no copy."""

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Final, NamedTuple, TypeAlias

import numpy as np

from . import _core
from ._arguments import refusal
from ._elements import Element, element_named, element_of

Array: TypeAlias = Any
"""Of CuPy, PyTorch or NumPy, or with DLPack, the CUDA array interface or the buffer protocol."""
Form: TypeAlias = tuple[Element, tuple[int, ...], tuple[int, ...]]
"""The element, the shape, and the strides in bytes."""

UNKNOWN_STREAM: Final = -1


class View(NamedTuple):
    array: Array
    address: int
    form: Form
    is_readonly: bool
    stream: int | None  # None for a host array.


def dense_strides(itemsize: int, shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    """`order` has the indices of `shape`, fastest first."""
    strides = [0] * len(shape)
    for index in order:
        strides[index] = itemsize
        itemsize *= shape[index]
    return tuple(strides)


def has_strides(form: Form, strides: Sequence[int]) -> bool:
    """Ignores the strides that lead to no element, in which libraries differ."""
    _, shape, own = form
    return 0 in shape or all(n == 1 or a == b for n, a, b in zip(shape, own, strides, strict=True))


def c_strides(itemsize: int, shape: Sequence[int]) -> tuple[int, ...]:
    return dense_strides(itemsize, shape, range(len(shape))[::-1])


# Each reader takes the stream that the call was given, if any.


def _read_numpy(array: Array, stream: int | None) -> View:
    is_scalar = isinstance(array, np.generic)
    if is_scalar:
        array = np.array(array)  # A scalar's interface points into a temporary.
    address, is_readonly = array.__array_interface__["data"]
    form = (element_of(array.dtype), array.shape, array.strides)
    return View(array, address, form, is_readonly or is_scalar, None)


def _read_buffer(array: Array, stream: int | None) -> View:
    try:
        buffer = memoryview(array)
    except TypeError:
        raise refusal(
            f"a {type(array).__name__} is not an array. Pass one of CuPy, PyTorch or NumPy, or one "
            "with DLPack, the CUDA array interface or the buffer protocol."
        ) from None
    return _read_numpy(np.asarray(buffer), stream)


def _read_cupy(array: Array, stream: int | None) -> View:
    if stream is None:
        stream = sys.modules["cupy"].cuda.get_current_stream().ptr
    form = (element_of(array.dtype), array.shape, array.strides)
    return View(array, array.data.ptr, form, False, stream)


@cache
def _torch_element(dtype: Any) -> Element:
    return element_named(str(dtype).removeprefix("torch."), dtype.itemsize)


def _read_torch(array: Array, stream: int | None) -> View:
    torch = sys.modules["torch"]
    is_cuda = array.is_cuda
    if array.layout != torch.strided or not (is_cuda or array.is_cpu):
        raise refusal(f"a tensor is {array.layout} on {array.device}. Pass a dense one.")
    if array.is_conj() or array.is_neg():
        raise refusal("a tensor is a lazy conjugate or negation. Pass its resolve_conj().")
    if not is_cuda:
        stream = None
    elif stream is None:
        stream = torch.cuda.current_stream(array.get_device()).cuda_stream
    size = array.element_size()
    strides = tuple([stride * size for stride in array.stride()])
    form = (_torch_element(array.dtype), tuple(array.shape), strides)
    # Autograd would not see the write, and would give wrong gradients.
    is_readonly = array.requires_grad and torch.is_grad_enabled()
    return View(array, array.data_ptr(), form, is_readonly, stream)


def _read_cuda_interface(array: Array, stream: int | None) -> View:
    interface = array.__cuda_array_interface__
    if interface.get("mask") is not None:
        raise refusal("an array has a mask. Pass its data.")
    is_record = interface["typestr"][1] == "V" and "descr" in interface
    element = element_of(np.dtype(interface["descr" if is_record else "typestr"]))
    shape = tuple(interface["shape"])
    strides = tuple(interface.get("strides") or c_strides(element.dtype.itemsize, shape))
    address, is_readonly = interface["data"]
    if stream is None:
        stream = interface.get("stream") or UNKNOWN_STREAM
    return View(array, address or 0, (element, shape, strides), is_readonly, stream)


_DLPACK_TYPES = {0: "int", 1: "uint", 2: "float", 4: "bfloat", 5: "complex"}
_DLPACK_BOOL = 6
_DLPACK_ON_HOST = (1, 3)  # Pageable and pinned.
_DLPACK_ON_CUDA = (2, 13)  # Device and managed.
_DLPACK_LEGACY_STREAM = 1


def _read_dlpack(array: Array, stream: int | None) -> View:
    device = array.__dlpack_device__()[0]
    if device not in _DLPACK_ON_HOST + _DLPACK_ON_CUDA:
        raise refusal(f"an array is on DLPack's device type {device}. Use the host or CUDA.")
    on_host = device in _DLPACK_ON_HOST
    ordering = {} if on_host else {"stream": stream or _DLPACK_LEGACY_STREAM}
    try:
        capsule = array.__dlpack__(**ordering, max_version=(1, 0), copy=False)
    except TypeError:  # The protocol asks consumers to fall back so for producers before 1.0.
        capsule = array.__dlpack__(**ordering)
    address, code, bits, shape, strides, is_readonly = _core.read_dlpack(capsule)
    if bits % 8 != 0:
        raise refusal(f"an array's elements have {bits} bits. Use a type of whole bytes.")
    name = "bool" if code == _DLPACK_BOOL else f"{_DLPACK_TYPES.get(code, f'code {code}, ')}{bits}"
    size = bits // 8
    form = (element_named(name, size), tuple(shape), tuple(stride * size for stride in strides))
    known = UNKNOWN_STREAM if stream is None else stream
    return View(array, address, form, is_readonly, None if on_host else known)


def _read_by_protocol(array: Array, stream: int | None) -> View:
    if hasattr(array, "__cuda_array_interface__"):
        return _read_cuda_interface(array, stream)
    return (_read_dlpack if hasattr(array, "__dlpack__") else _read_buffer)(array, stream)


@cache
def library_of(kind: type) -> str | None:
    """`cupy`, `torch` or `numpy` for their arrays. This imports none of them."""
    for module, name in (("cupy", "ndarray"), ("torch", "Tensor"), ("numpy", "ndarray")):
        if module in sys.modules and issubclass(kind, getattr(sys.modules[module], name)):
            return module
    return "numpy" if issubclass(kind, np.generic) else None


@cache
def reader_for(kind: type) -> Callable[[Array, int | None], View]:
    readers = {"cupy": _read_cupy, "torch": _read_torch, "numpy": _read_numpy}
    return readers.get(library_of(kind) or "", _read_by_protocol)


def read(array: Array, stream: int | None = None) -> View:
    kind: type = type(array)
    return reader_for(kind)(array, stream)


def require_writable(subject: str, view: View) -> None:
    if view.is_readonly:
        is_tensor = getattr(view.array, "requires_grad", False)
        remedy = "It requires a gradient, so pass its detach()" if is_tensor else "Pass another"
        raise refusal(f"{subject} is read-only, but the call writes to it. {remedy}.")
