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

_MANY_USERS = 16
_users: dict[int, tuple["weakref.ref[Array]", list["QueuedWork"]]] = {}  # By the id of an array.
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
        users = _users[key][1] if key in _users else _begin_watch(array, library)
        if len(users) >= _MANY_USERS:  # An array may outlive any number of plans.
            for user in [user for user in users if user.marker.is_reached()]:
                user.watched.discard(key)
                users.remove(user)
        users.append(self)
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


def _begin_watch(array: Array, library: str | None) -> list[QueuedWork]:
    memory = library and (array.data if library == "cupy" else array.untyped_storage())
    key, table = id(array), _users  # The module's names may be gone when the interpreter ends.

    def release(_: object) -> None:
        _, users = table.pop(key)
        for user in users:
            user.watched.discard(key)
        for user in users:
            user._release(memory)

    table[key] = (weakref.ref(array, release), [])
    return table[key][1]
