"""Sends and receives in flight."""

import atexit
import collections
import contextlib
import threading
import warnings
import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import _core
from ._arguments import refusal
from ._messages import Message


class Status(NamedTuple):
    """Describes a message. `count` is in elements."""

    source: int
    tag: int
    count: int  # type: ignore[assignment]


class _Transfer:
    """Keeps the array alive until the message has ended."""

    def __init__(
        self, comm: _core.Communicator, native: _core.Request, message: Message, is_send: bool
    ) -> None:
        self.native = native
        self.message: Message | None = message
        self.is_send = is_send
        self.status: Status | None = None
        self._comm = comm
        self._in_use = threading.Lock()

    @contextlib.contextmanager
    def claimed(self) -> Iterator[_core.Request]:
        if not self._in_use.acquire(blocking=False):
            raise refusal("a request is being waited for already. Do that on one thread, once.")
        try:
            yield self.native
        finally:
            if not self.native.pending():
                self.message = None
            self._in_use.release()

    def complete(self, status: tuple[int, int, int]) -> Status:
        if self.message is not None:
            self.message.deliver(self._comm)
        self.status = self.status or Status(*status)
        return self.status

    def wait(self) -> Status:
        with self.claimed() as native:
            return self.complete(native.wait())

    def test(self) -> Status | None:
        with self.claimed() as native:
            status = native.test()
            return None if status is None else self.complete(status)


_dropped: collections.deque[_Transfer] = collections.deque()
"""Those that were pending when their Request ended. The collector must not wait for a peer."""
_sends: weakref.WeakSet[_Transfer] = weakref.WeakSet()


@contextlib.contextmanager
def _warning_of_errors() -> Iterator[None]:
    try:
        yield
    except _core.Error as error:
        warnings.warn(f"a request that nobody waited for failed: {error}", stacklevel=1)


def _test_dropped() -> None:
    """A few for each new request keep the list short, at a constant cost."""
    with contextlib.suppress(IndexError):
        for _ in range(4):
            transfer = _dropped.popleft()
            with _warning_of_errors():
                if transfer.test() is None:
                    _dropped.append(transfer)


@atexit.register
def _complete_sends() -> None:
    """Pending receives are given up, since nothing could read them any more."""
    for transfer in list(_sends):
        with _warning_of_errors():
            transfer.wait()


class Request:
    """A send or receive in flight. Leave its array alone until `wait` or `test` gives a status.

    A send that is dropped still completes. Wait for each receive.
    """

    def __init__(
        self, comm: _core.Communicator, native: _core.Request, message: Message, is_send: bool
    ) -> None:
        self._transfer = _Transfer(comm, native, message, is_send)
        self._dropped = _dropped  # The module's names may be gone when the interpreter ends.
        if is_send:
            _sends.add(self._transfer)
        _test_dropped()

    def __del__(self) -> None:
        message = self._transfer.message
        if message is None:
            return
        self._dropped.append(self._transfer)
        if message.needs_write_back:
            message.forget_array()  # A write at some later call could replace newer values.
            warnings.warn("a dropped receive leaves its strided array unfilled.", stacklevel=1)

    def __repr__(self) -> str:
        kind = "send" if self._transfer.is_send else "receive"
        return f"<halolink.Request: {kind}, {'pending' if self.pending else self._transfer.status}>"

    @property
    def pending(self) -> bool:
        """False once `wait` or `test` has given the status, or raised the message's error."""
        return self._transfer.message is not None

    def wait(self) -> Status:
        """Blocks until done."""
        return self._transfer.wait()

    def test(self) -> Status | None:
        """Like `wait`, but gives None while the message is pending."""
        return self._transfer.test()


def wait_all(requests: Sequence[Request]) -> list[Status]:
    """Waits for every request. If some fail, it raises the first error after all have ended."""
    try:
        return [request.wait() for request in requests]
    except _core.Error:
        for request in requests:
            if request.pending:
                with contextlib.suppress(_core.Error):
                    request.wait()
        raise


def wait_any(requests: Sequence[Request]) -> tuple[int, Status] | None:
    """Waits for one pending request, and gives its index and status. None if none is pending."""
    with contextlib.ExitStack() as claims:
        done = _core.wait_any([claims.enter_context(r._transfer.claimed()) for r in requests])
        return None if done is None else (done[0], requests[done[0]]._transfer.complete(done[1]))
