"""What halos and redistributions have in common."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _core
from ._arguments import refusal
from ._arrays import Array, Form, View, has_strides, read, require_writable
from ._fields import Described, arrays_in
from ._lifetimes import QueuedWork


class MemoryUse(NamedTuple):
    """Bytes that the library holds."""

    device: int
    host: int


class Peer(NamedTuple):
    """What a plan exchanges with one rank in a call."""

    rank: int
    route: str
    send_bytes: int
    receive_bytes: int


def memory_use() -> MemoryUse:
    """All that this process holds through halolink."""
    return MemoryUse(*_core.memory_use())


def _check(subject: str, view: View, expected: Form, writes: bool) -> None:
    if writes:
        require_writable(subject, view)
    element, shape, strides = view.form
    if element is not expected[0]:
        fault = f"holds {element.name}, but the plan is for {expected[0].name}"
    elif shape != expected[1]:
        fault = f"has the shape {shape}, but the plan is for {expected[1]}"
    elif not has_strides(view.form, expected[2]):
        fault = f"has the strides {strides}, in bytes, but the plan is for {expected[2]}"
    else:
        return
    raise refusal(f"{subject} {fault}. Pass arrays like those that it was built from, in order.")


def take_field(
    caller: str,
    name: str | int,
    field: Described,
    argument: Array,
    stream: int | None,
    views: list[View],
    addresses: list[int],
    writes: bool = True,
) -> None:
    """Checks the arrays of one field against the plan, and adds them to the two lists."""
    forms = field.forms
    arrays: Sequence[Array] = (argument,)
    if len(forms) != 1 or isinstance(argument, (list, tuple)):
        arrays = arrays_in(_subject(caller, name), argument, len(forms))
    for box, expected in enumerate(forms):
        if expected is None:
            addresses.append(0)
            continue
        view = read(arrays[box], stream)
        if view.form != expected or view.is_readonly:
            place = f" of box {box}" if len(forms) > 1 else ""
            _check(_subject(caller, name) + place, view, expected, writes)
        views.append(view)
        addresses.append(view.address)


def _subject(caller: str, name: str | int) -> str:
    return f"{caller}: {name if isinstance(name, str) else f'array {name}'}"


class Plan:
    _native: _core.Halo | _core.Redistribution
    _work: QueuedWork

    @property
    def capturable(self) -> bool:
        """Whether this rank's calls on device arrays can be captured in a CUDA graph."""
        return self._native.capturable()

    @property
    def peers(self) -> list[Peer]:
        """The ranks that this one exchanges with, itself included."""
        return [Peer(*peer) for peer in self._native.peers()]

    @property
    def memory_use(self) -> MemoryUse:
        """The memory that the plan holds."""
        return MemoryUse(*self._native.memory_use())

    def _summary(self) -> str:
        peers = self.peers
        routes = ", ".join(sorted({peer.route for peer in peers})) or "no route"
        return f"{sum(peer.send_bytes for peer in peers)} bytes to {len(peers)} ranks by {routes}"
