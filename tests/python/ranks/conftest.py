"""Every rank runs every test. A failure ends the job, since the others would wait for ever."""

import importlib

import numpy as np
import pytest
from mpi4py import MPI

import halolink as hl

PLACEMENT = hl.select_device(MPI.COMM_WORLD)


class Library:
    """Moves arrays between NumPy and a library under test."""

    def __init__(self, name):
        self.name = name
        self.module = importlib.import_module(name.removesuffix("-host"))
        self.on_gpu = name in ("cupy", "torch")

    def array(self, values):
        """A copy, with the same memory order."""
        if self.name.startswith("torch"):
            tensor = self.module.from_numpy(values.copy("K"))
            return tensor.cuda() if self.on_gpu else tensor
        return self.module.array(values, order="K")

    def numpy(self, array):
        if self.name.startswith("torch"):
            return array.cpu().numpy()
        return array.get() if self.on_gpu else np.asarray(array)


def library_named(name):
    if name != "numpy":
        pytest.importorskip(name.removesuffix("-host"))
    library = Library(name)
    if library.on_gpu and PLACEMENT.device is None:
        pytest.skip("there is no GPU")
    return library


@pytest.fixture(params=["numpy", "cupy", "torch", "torch-host"])
def lib(request):
    return library_named(request.param)


@pytest.fixture(params=["cupy", "torch"])
def gpu(request):
    return library_named(request.param)


@pytest.fixture(scope="session")
def comm():
    return hl.Communicator(MPI.COMM_WORLD)


@pytest.hookimpl(trylast=True)
def pytest_runtest_logreport(report):
    if report.failed and MPI.COMM_WORLD.size > 1:
        print(
            f"\nRank {MPI.COMM_WORLD.rank} failed {report.nodeid}:\n{report.longrepr}", flush=True
        )
        MPI.COMM_WORLD.Abort(1)
