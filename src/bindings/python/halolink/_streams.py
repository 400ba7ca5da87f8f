"""Chooses the stream of a call."""

from collections.abc import Sequence
from typing import Any, TypeAlias

from ._arguments import refusal
from ._arrays import UNKNOWN_STREAM, View

Stream: TypeAlias = Any
"""One of CuPy or PyTorch, an object with `__cuda_stream__`, or a `cudaStream_t` as an integer."""


def handle_of(stream: Stream) -> int | None:
    if stream is None:
        return None
    handle = stream
    if hasattr(stream, "ptr"):
        handle = stream.ptr
    elif hasattr(stream, "cuda_stream"):
        handle = stream.cuda_stream
    elif hasattr(stream, "__cuda_stream__"):
        handle = stream.__cuda_stream__()[1]
    if not isinstance(handle, int) or handle < 0:
        raise refusal(f"`stream` is {stream!r}. Pass a stream of CuPy or PyTorch, or its handle.")
    return handle


def stream_for(caller: str, views: Sequence[View], given: int | None) -> int:
    """The stream that was given, or else the one that the device arrays' libraries are using."""
    if given is not None:
        return given
    found = None
    for view in views:
        if view.stream is None or view.stream in (found, UNKNOWN_STREAM):
            continue
        if found is not None and {found, view.stream} != {0, 1}:  # Both name the legacy stream.
            raise refusal(
                f"{caller}: the arrays' libraries are using different streams. Make one stream "
                "current in both, or order their work yourself and pass `stream`."
            )
        found = view.stream
    return found or 0
