"""Keeps arrays allocated while work on them is queued.

A memory pool knows only the stream on which it allocated an array. So the end of an array waits for
halolink's work on it, as cudaFree does. To keep dead arrays until their work is done, in place of
that, would let a loop that makes a new array in each step run out of memory.
"""

import _thread
import weakref
from collections.abc import Sequence

from . import _core
from ._arrays import UNKNOWN_STREAM, Array, View, library_of

_watches: dict[int, "weakref.ref[Array]"] = {}
_never_freed: list[object] = []


class QueuedWork:
    """The calls of one plan, or the reductions of one communicator. These run in order."""

    def __init__(self, marker: _core.Marker) -> None:
        self.marker = marker
        """It is reached when the latest call is done."""
        self.watched: set[int] = set()
        """The ids of the arrays that `watch` has been given, while those live."""
        self._deferred: list[object] | None = None

    def note(self, views: Sequence[View]) -> None:
        """Call it after work on `views` has been queued."""
        must_wait = False
        for view in views:
            # Later work on an unknown stream can be ordered only by the host.
            if view.stream is not None:
                must_wait |= view.stream == UNKNOWN_STREAM or not self.watch(view.array)
        if must_wait:
            self.marker.wait()

    def watch(self, array: Array) -> bool:
        """Returns False if the array's end cannot be seen."""
        kind: type = type(array)
        library = library_of(kind)
        # A view may end at once, while the array that it is cut from lives on.
        base = array.base if library == "cupy" else array._base if library == "torch" else None
        if base is not None:
            array = base
        key = id(array)
        if key in self.watched:
            return True
        if library is None and not kind.__weakrefoffset__:
            return False
        memory = library and (array.data if library == "cupy" else array.untyped_storage())
        watches = _watches  # The module's names may be gone when the interpreter ends.

        def release(watch: "weakref.ref[Array]") -> None:
            del watches[id(watch)]
            self.watched.discard(key)
            self._release(memory)

        watch = weakref.ref(array, release)
        watches[id(watch)] = watch
        self.watched.add(key)
        return True

    def _release(self, memory: object) -> None:
        if self._deferred is not None and memory is not None:
            self._deferred.append(memory)
            return
        try:
            self.marker.wait()
        except KeyboardInterrupt:  # Python would ignore it in a weak reference's callback.
            _never_freed.append(memory)
            _thread.interrupt_main()

    def defer_waits(self) -> None:
        """For a call that is started: a peer may need more of this rank before it joins."""
        self._deferred = []

    def resume_waits(self) -> None:
        deferred, self._deferred = self._deferred, None
        if deferred:
            self._release(deferred)
