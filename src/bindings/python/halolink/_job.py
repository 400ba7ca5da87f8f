"""What importing the package does for the process."""

import sys
from types import TracebackType

from mpi4py import MPI

from . import _core


def require_one_mpi() -> None:
    """Raises ImportError unless mpi4py and the extension module call the same MPI library."""
    theirs = MPI.Get_library_version().rstrip("\0")
    # One library may answer for both, although the handles of the other family would crash it.
    if (MPI.get_vendor()[0] == "Open MPI") != _core.built_for_open_mpi:
        ours = "Open MPI" if _core.built_for_open_mpi else "an MPI of MPICH's family"
    elif (version := _core.mpi_version()) != theirs:
        ours = _name_of(version)
    elif _core.mpi_is_running() != (MPI.Is_initialized() and not MPI.Is_finalized()):
        ours = "another copy of it"
    else:
        return
    raise ImportError(
        f"mpi4py has loaded {_name_of(theirs)}, but halolink uses {ours}. Build both with the MPI "
        "of your mpirun: put its mpicc and mpicxx first on the PATH, and install them again with "
        "`pip install --force-reinstall --no-cache-dir --no-binary mpi4py`."
    )


def _name_of(version: str) -> str:
    return " ".join(version.splitlines()[0].split(",")[0].split())


def end_job_on_uncaught_exception() -> None:
    """Python would otherwise go on to MPI_Finalize, while the other ranks wait for this one."""
    report = sys.excepthook

    def hook(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
        try:
            report(kind, error, trace)
            sys.stdout.flush()
            sys.stderr.flush()
        finally:
            is_interactive = hasattr(sys, "ps1") or sys.flags.inspect
            if _core.mpi_is_running() and MPI.COMM_WORLD.size > 1 and not is_interactive:
                _core.end_job(f"an uncaught {kind.__name__} ends the job.")

    sys.excepthook = hook
