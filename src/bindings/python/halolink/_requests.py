"""Sends and receives in flight."""

import atexit
import contextlib
import warnings
import weakref
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from . import _core
from ._messages import Message


class Status(NamedTuple):
    """Describes a message. `count` is in elements."""

    source: int
    tag: int
    count: int  # type: ignore[assignment]


class _Transfer:
    """Keeps the array alive until the message has ended."""

    def __init__(self, native: _core.Request, message: Message, is_send: bool) -> None:
        self.native = native
        self.message: Message | None = message
        self.is_send = is_send
        self.status: Status | None = None

    def complete(self, status: tuple[int, int, int]) -> Status:
        if self.message is not None:
            self.message.write_back()
            self.message = None
        self.status = self.status or Status(*status)
        return self.status

    def test(self) -> Status | None:
        status = self.native.test()
        return None if status is None else self.complete(status)


_dropped: list[_Transfer] = []
"""Those that were pending when their Request ended. The collector must not wait for a peer."""

_sends: weakref.WeakSet[_Transfer] = weakref.WeakSet()


@contextlib.contextmanager
def _warning_of_errors() -> Iterator[None]:
    try:
        yield
    except _core.Error as error:
        warnings.warn(f"a request that nobody waited for failed: {error}", stacklevel=1)


def _test_dropped() -> None:
    with contextlib.suppress(IndexError):  # Another thread has taken the rest.
        for _ in range(len(_dropped)):
            transfer = _dropped.pop(0)
            with _warning_of_errors():
                if transfer.test() is None:
                    _dropped.append(transfer)


@atexit.register
def _complete_sends() -> None:
    """Pending receives are given up, since nothing could read them any more."""
    for transfer in list(_sends):
        with _warning_of_errors():
            transfer.native.wait()


class Request:
    """A send or receive in flight. Leave its array alone until `wait` or `test` gives a status.

    A request that is dropped still completes, and keeps its array alive until then.
    """

    def __init__(self, native: _core.Request, message: Message, is_send: bool) -> None:
        self._transfer = _Transfer(native, message, is_send)
        self._dropped = _dropped  # The module's names may be gone when the interpreter ends.
        if is_send:
            _sends.add(self._transfer)
        _test_dropped()

    def __del__(self) -> None:
        if self.pending:
            self._dropped.append(self._transfer)

    def __repr__(self) -> str:
        kind = "send" if self._transfer.is_send else "receive"
        return f"<halolink.Request: {kind}, {'pending' if self.pending else self._transfer.status}>"

    @property
    def pending(self) -> bool:
        """False once `wait` or `test` has given the status, or raised the message's error."""
        return self._transfer.native.pending()

    def wait(self) -> Status:
        """Blocks until done."""
        return self._transfer.complete(self._transfer.native.wait())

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
    done = _core.wait_any([request._transfer.native for request in requests])
    return None if done is None else (done[0], requests[done[0]]._transfer.complete(done[1]))
