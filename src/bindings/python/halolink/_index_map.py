"""Unstructured arrays."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._arguments import integers, refusal
from ._communicator import Communicator, communicator_for
from ._domain import Domain

_Indices = NDArray[np.int64]


def _indices(name: str, values: ArrayLike) -> _Indices:
    array = np.asarray(values)
    if array.ndim != 1 or (array.size > 0 and array.dtype.kind not in "iu"):
        raise refusal(f"`{name}` holds {array.dtype} of shape {array.shape}. Give whole numbers.")
    return np.ascontiguousarray(array, np.int64)


class IndexMap(Domain):
    """Says which entries of an unstructured array are copies of others. Building it is collective.

    This takes global ids in storage order: the owned entries, then the ghosts. Each id has one
    owner, which the library finds.
    """

    _native: _core.IndexMap
    size: int
    """The entries of this rank's array."""

    def __init__(self, comm: MPI.Comm | Communicator, owned: ArrayLike, ghosts: ArrayLike) -> None:
        ours = communicator_for("IndexMap", comm)
        lists = ours._together(
            "IndexMap", lambda: (_indices("owned", owned), _indices("ghosts", ghosts))
        )
        self._hold(ours, _core.IndexMap.create(ours._native, *lists))

    def _hold(self, comm: Communicator, native: _core.IndexMap) -> IndexMap:
        self.comm = comm
        self._native = native
        self.size = native.size()
        self._extents = [(self.size,)]
        self._periodic = (False,)
        self._uneven_shapes = set()
        return self

    @classmethod
    def adopt(
        cls,
        comm: MPI.Comm | Communicator,
        size: int,
        neighbours: Mapping[int, tuple[ArrayLike, ArrayLike]],
    ) -> IndexMap:
        """Keeps your own lists: for each peer, the entries to send and those that receive."""

        def arguments() -> tuple[int, list[tuple[int, _Indices, _Indices]]]:
            return integers("size", size)[0], [
                (integers("a rank", rank)[0], _indices("send", send), _indices("receive", receive))
                for rank, (send, receive) in neighbours.items()
            ]

        ours = communicator_for("IndexMap.adopt", comm)
        native = _core.IndexMap.adopt(ours._native, *ours._together("IndexMap.adopt", arguments))
        return cls.__new__(cls)._hold(ours, native)

    def __repr__(self) -> str:
        comm = self.comm
        return f"<halolink.IndexMap: rank {comm.rank} of {comm.size} has {self.size} entries>"

    def owners(self) -> NDArray[np.intc]:
        """For each entry, the rank from which an exchange fills it, or this rank if none does."""
        return np.frombuffer(self._native.owners(), np.intc)
