"""Moves GPU arrays and halos between MPI ranks.

    grid = hl.Grid(MPI.COMM_WORLD, (512, 512, 512), periodic=True)
    u = cp.zeros(grid.shape(ghosts=1))
    halo = hl.Halo(grid, u)
    halo.exchange(u)

An array may be of CuPy, PyTorch or NumPy, or offer DLPack, the CUDA array interface or the buffer
protocol. Work on a device array is queued on its library's current stream.
"""

from . import _core, _job
from ._communicator import Communicator, CudaAwareness, RouteChoice
from ._core import Error
from ._fields import Field, FieldOptions
from ._grid import Grid
from ._halo import Halo
from ._index_map import IndexMap
from ._placement import Placement, select_device
from ._plan import MemoryUse, Peer, memory_use
from ._redistribution import Redistribution
from ._regions import Regions
from ._requests import Request, Status, wait_all, wait_any
from ._walls import Wall

__all__ = [
    "Communicator",
    "CudaAwareness",
    "Error",
    "Field",
    "FieldOptions",
    "Grid",
    "Halo",
    "IndexMap",
    "MemoryUse",
    "Peer",
    "Placement",
    "Redistribution",
    "Regions",
    "Request",
    "RouteChoice",
    "Status",
    "Wall",
    "memory_use",
    "select_device",
    "wait_all",
    "wait_any",
]
__version__ = _core.version

_job.require_one_mpi()
_job.end_job_on_uncaught_exception()
