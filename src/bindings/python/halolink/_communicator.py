"""Communicators: routes, send and receive, and the reduction."""

import pickle
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from mpi4py import MPI
from numpy.typing import DTypeLike

from . import _core
from ._arguments import choice, refusal, settings
from ._arrays import Array
from ._lifetimes import QueuedWork
from ._messages import Message
from ._requests import Request, Status
from ._streams import Stream, handle_of, stream_for

_Result = TypeVar("_Result")
_NUMBERS = (int, float, complex, np.number)


class CudaAwareness(NamedTuple):
    """Whether this rank hands device pointers to MPI, and on what evidence."""

    aware: bool
    reason: str


class RouteChoice(NamedTuple):
    """The route to a peer, and the reason against each better one."""

    route: str
    passed_over: dict[str, str]


def operation_of(op: str | MPI.Op) -> _core.Op:
    if isinstance(op, MPI.Op):
        known = {"sum": MPI.SUM, "min": MPI.MIN, "max": MPI.MAX}
        op = next((name for name, each in known.items() if each == op), repr(op))
    return choice(_core.Op, "op", op)


def handle_of_comm(caller: str, comm: object) -> int:
    if not isinstance(comm, MPI.Intracomm) or comm == MPI.COMM_NULL:
        raise refusal(f"{caller}: `comm` is {comm!r}. Pass an intracommunicator of mpi4py.")
    if not _core.mpi_is_running():
        raise refusal(f"{caller}: MPI is not running. Call this between MPI.Init and MPI.Finalize.")
    return comm.py2f()


class Communicator:
    """The ranks of an mpi4py communicator, with a route to each. Building one is collective.

    It uses the current GPU, if any. Each keyword is a setting such as `timeout=30`,
    `routes=["ipc", "staged"]` or `staging="1GB"`, and overrides its `HALOLINK_*` variable.
    Messages follow MPI's rules for matching, and never match those of mpi4py.
    """

    def __init__(self, comm: "MPI.Comm | Communicator", **options: object) -> None:
        self._mpi: MPI.Comm = comm._mpi if isinstance(comm, Communicator) else comm
        handle = handle_of_comm("Communicator", self._mpi)
        self._native = _core.Communicator.create(handle, settings(options))
        self._reductions = QueuedWork(_core.Marker.on(self._native))
        self.rank: int = self._native.rank()
        self.size: int = self._native.size()
        self.device: int | None = self._native.device()
        """The CUDA ordinal of this rank's GPU, or None if it serves host arrays only."""

    def __repr__(self) -> str:
        place = "on the host" if self.device is None else f"on GPU {self.device}"
        return f"<halolink.Communicator: rank {self.rank} of {self.size}, {place}>"

    @property
    def cuda_awareness(self) -> CudaAwareness:
        """Whether this rank hands device pointers to MPI, and why."""
        return CudaAwareness(*self._native.cuda_awareness())

    def route(self, peer: int, traffic: str = "send") -> RouteChoice:
        """The route to `peer` for "send" or "halo" of device arrays, or for "host" arrays."""
        return RouteChoice(*self._native.route(peer, choice(_core.Traffic, "traffic", traffic)))

    def send(self, array: Array, dest: int, tag: int = 0, *, stream: Stream = None) -> None:
        """Returns when `array` may be reused. It may block until the message is matched."""
        message, handle = _prepare("send", array, stream, writes=False)
        self._native.send(message.addressed(dest, tag), handle)

    def recv(
        self,
        array: Array,
        source: int = MPI.ANY_SOURCE,
        tag: int = MPI.ANY_TAG,
        *,
        stream: Stream = None,
    ) -> Status:
        """Fills the start of `array`. A longer message, or one of another type, is an error."""
        message, handle = _prepare("recv", array, stream, writes=True)
        status = self._native.recv(message.addressed(source, tag), handle)
        message.deliver(self._native)
        return Status(*status)

    def isend(self, array: Array, dest: int, tag: int = 0, *, stream: Stream = None) -> Request:
        """Begins a `send`."""
        message, handle = _prepare("isend", array, stream, writes=False)
        posted = self._native.post(True, message.addressed(dest, tag), handle)
        return Request(self._native, posted, message, True)

    def irecv(
        self,
        array: Array,
        source: int = MPI.ANY_SOURCE,
        tag: int = MPI.ANY_TAG,
        *,
        stream: Stream = None,
    ) -> Request:
        """Begins a `recv`."""
        message, handle = _prepare("irecv", array, stream, writes=True)
        posted = self._native.post(False, message.addressed(source, tag), handle)
        return Request(self._native, posted, message, False)

    def sendrecv(
        self,
        sent: Array,
        dest: int,
        received: Array,
        source: int = MPI.ANY_SOURCE,
        *,
        send_tag: int = 0,
        recv_tag: int = MPI.ANY_TAG,
        stream: Stream = None,
    ) -> Status:
        """Sends and receives at once. The arrays must not overlap."""
        given = handle_of(stream)
        out = Message("sendrecv", sent, given, writes=False)
        into = Message("sendrecv", received, given, writes=True)
        handle = stream_for("sendrecv", [out.view, into.view], given)
        status = self._native.sendrecv(
            out.addressed(dest, send_tag), into.addressed(source, recv_tag), handle
        )
        into.deliver(self._native)
        return Status(*status)

    def probe(
        self, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, dtype: DTypeLike = np.uint8
    ) -> Status:
        """Waits for a message, and describes it in elements of `dtype` without receiving it."""
        status = self._native.probe(source, tag, np.dtype(dtype).itemsize or 1, True)
        assert status is not None
        return Status(*status)

    def iprobe(
        self, source: int = MPI.ANY_SOURCE, tag: int = MPI.ANY_TAG, dtype: DTypeLike = np.uint8
    ) -> Status | None:
        """Like `probe`, but gives None if no such message has arrived."""
        status = self._native.probe(source, tag, np.dtype(dtype).itemsize or 1, False)
        return None if status is None else Status(*status)

    def allreduce(self, array: Array, op: str | MPI.Op = "sum", *, stream: Stream = None) -> Any:
        """Combines all ranks' `array` in place, by "sum", "min" or "max", and returns it.

        For a plain number it returns the result. Every rank gets the same bits. Collective.
        """
        if isinstance(array, (bool, np.bool_)):
            count = self.allreduce(int(array), op)
            return count if operation_of(op) is _core.Op.sum else bool(count)
        if isinstance(array, _NUMBERS):
            result = self.allreduce(np.array(array), op)
            return result[()] if isinstance(array, np.number) else result.item()
        message, handle = _prepare("allreduce", array, stream, writes=True)
        operation = operation_of(op)
        view = message.view
        self._native.allreduce(view.address, message.count, message.element, operation, handle)
        if view.stream is not None:
            self._reductions.marker.record(handle)
            self._reductions.note([view])
        message.write_back()
        return array

    @property
    def allreduce_is_capturable(self) -> bool:
        """Whether this rank can capture `allreduce` of device arrays in a CUDA graph."""
        return self._native.allreduce_is_capturable()

    def synchronize(self, stream: Stream) -> None:
        """Waits for `stream`, and keeps messages moving meanwhile. Use it to wait for a graph."""
        self._native.synchronize(handle_of(stream) or 0)

    def _together(self, caller: str, step: Callable[[], _Result]) -> _Result:
        """Runs `step`, which must be local. If it raises on any rank, this raises on all."""
        call = f"the checks of {caller}"  # Ranks compare the names of their set-up calls.
        try:
            result = step()
        except Exception as error:
            cause = str(error).removeprefix(_core.message_prefix()) or type(error).__name__
            self._native.first_message(call, cause.encode(errors="replace"))
            raise
        rank, message = self._native.first_message(call, b"")
        if message:
            raise refusal(f"{caller} failed on rank {rank}: {message.decode()}")
        return result

    def _first(self, caller: str, value: _Result | None) -> _Result | None:
        """Collective. The value of the lowest rank that has one."""
        own = b"" if value is None else pickle.dumps(value)
        _, message = self._native.first_message(f"the comparison of {caller}'s arrays", own)
        return pickle.loads(message) if message else None


def _prepare(caller: str, array: Array, stream: Stream, writes: bool) -> tuple[Message, int]:
    given = handle_of(stream)
    message = Message(caller, array, given, writes)
    return message, stream_for(caller, [message.view], given)


@cache
def _keyval() -> int:
    return MPI.Comm.Create_keyval()


def communicator_for(caller: str, comm: MPI.Comm | Communicator) -> Communicator:
    """An mpi4py communicator gets one of ours at first use, which lasts until it is freed.

    MPI keeps that, so the garbage collector cannot make ranks differ on whether there is one.
    """
    if isinstance(comm, Communicator):
        return comm
    handle_of_comm(caller, comm)
    attached = comm.Get_attr(_keyval())
    if not isinstance(attached, Communicator):
        attached = Communicator(comm)
        comm.Set_attr(_keyval(), attached)
    return attached
