"""Picks each rank's GPU."""

from collections.abc import Sequence
from dataclasses import dataclass

from mpi4py import MPI

from . import _core
from ._arguments import settings
from ._communicator import Communicator, handle_of_comm


@dataclass(frozen=True)
class Placement:
    """Where a rank runs, which GPU it was given, and why."""

    host: str
    local_rank: int
    local_size: int
    cpus: list[int]
    device: int | None
    """The CUDA ordinal, or None without a GPU."""
    device_name: str
    uuid: str
    pci: str
    numa_node: int | None
    network_device: str
    ranks_on_device: int
    reason: str


def select_device(
    comm: MPI.Comm | Communicator = MPI.COMM_WORLD,
    *,
    device: str | Sequence[int] | None = None,
    bind: bool | None = None,
) -> Placement:
    """Picks this rank's GPU, and makes it current for halolink, CuPy and PyTorch. Collective.

    Call it before you make any array. `device` is a policy, such as "round-robin", or a CUDA
    ordinal for each local rank. `bind` binds an unbound rank to the CPUs near its GPU.
    """
    handle = handle_of_comm("select_device", comm._mpi if isinstance(comm, Communicator) else comm)
    return Placement(**_core.select_device(handle, settings({"device": device, "bind": bind})))
