"""Tests of whole jobs: how they start and end. Run it with pytest, and not under a launcher."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

APPS = Path(__file__).resolve().parents[3] / "apps" / "python"
LAUNCHER = shlex.split(os.environ.get("MPIEXEC", "mpiexec"))
PREAMBLE = """
import os, signal, sys, threading, time
import numpy as np
from mpi4py import MPI
import halolink as hl
comm = hl.Communicator(MPI.COMM_WORLD)
grid = hl.Grid(comm, 8, periodic=True)
u = np.zeros(grid.shape(1))
halo = hl.Halo(grid, u)
"""


def run(ranks, *arguments):
    command = [*LAUNCHER, "-n", str(ranks), sys.executable, *map(str, arguments)]
    job = subprocess.run(
        ["timeout", "-k", "5", "60", *command], capture_output=True, text=True, input=""
    )
    assert job.returncode not in (124, 137), job.stderr
    return job


def test_an_uncaught_exception_on_one_rank_ends_the_job():
    job = run(2, "-c", PREAMBLE + "1 / comm.rank\nMPI.COMM_WORLD.Barrier()")
    assert job.returncode != 0
    assert "ZeroDivisionError: division by zero" in job.stderr


@pytest.mark.parametrize(
    "wait",
    [
        "halo.exchange(u)",
        "comm.allreduce(u)",
        "comm.recv(u, 1, 0)",
        "comm.probe(1, 0)",
        "hl.wait_any([comm.irecv(u, 1, 0)])",
        "hl.Grid(comm, 8)",
        "hl.Communicator(spare)",
    ],
)
def test_ctrl_c_ends_a_wait(wait):
    script = f"""
spare = MPI.COMM_WORLD.Dup()
if comm.rank == 0:
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        {wait}
    except KeyboardInterrupt:
        print("interrupted", flush=True)
MPI.COMM_WORLD.Barrier()
"""
    job = run(2, "-c", PREAMBLE + script)
    assert (job.returncode, job.stdout) == (0, "interrupted\n"), job.stderr


def test_objects_outlive_mpi():
    script = """
halo.exchange(u)
hl.Grid(MPI.COMM_WORLD, 8)
MPI.Finalize()
try:
    halo.exchange(u)
except hl.Error as error:
    print(error)
if comm.rank == 0:
    del halo, grid, comm
"""
    job = run(2, "-c", PREAMBLE + script)
    assert (job.returncode, job.stderr) == (0, "")
    assert job.stdout.count("MPI is not running") == 2


def test_requests_that_nobody_waits_for_do_not_hold_up_the_end():
    script = """
never = comm.irecv(np.zeros(1), 1 - comm.rank, 9)
if comm.rank == 0:
    kept = comm.isend(np.ones(1 << 20), 1)
else:
    time.sleep(0.5)
    big = np.zeros(1 << 20)
    comm.recv(big, 0, 0)
    print(big.sum())
"""
    job = run(2, "-c", PREAMBLE + script)
    assert (job.returncode, job.stdout) == (0, "1048576.0\n"), job.stderr


def test_another_mpi_in_mpi4py_is_named_at_import(tmp_path):
    mpich = next(Path("/usr/lib").glob("*/libmpich.so.12"), None)
    if mpich is None or "Open MPI" not in run(1, "-m", "mpi4py", "--mpi-lib-version").stdout:
        pytest.skip("it needs Debian's MPICH beside Open MPI")
    (tmp_path / "libmpi.so.12").symlink_to(mpich)
    job = subprocess.run(
        [sys.executable, "-c", "import halolink"],
        env=os.environ | {"MPI4PY_MPIABI": "mpich", "LD_LIBRARY_PATH": str(tmp_path)},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert "ImportError: mpi4py has loaded MPICH" in job.stderr
    assert "but halolink uses Open MPI" in job.stderr


def test_the_sample_draws_the_same_picture_on_any_split(tmp_path):
    pictures = []
    for ranks in (1, 4):
        path = tmp_path / f"{ranks}.png"
        job = run(ranks, APPS / "ripples.py", "--cells", 90, "--png", path)
        assert job.returncode == 0, job.stderr
        pictures.append(imread(path))
    np.testing.assert_array_equal(*pictures)
    assert len(np.unique(pictures[0])) > 100


def test_the_benchmark_finds_its_ghosts_right(monkeypatch):
    monkeypatch.setenv("HALOLINK_MEMORY", "host")
    job = run(4, APPS / "bench.py", "--cases", "small", "--calls", 1)
    assert job.returncode == 0, job.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_manual_runs_with_numpy_in_place_of_cupy(page):
    blocks = re.findall(r"```python\n(.*?)```", (APPS.parents[1] / page).read_text(), re.DOTALL)
    assert blocks
    script = "".join(blocks).replace("import cupy", "import numpy").replace("512", "16")
    job = run(2, "-c", script)
    assert job.returncode == 0, job.stderr


def test_a_daemon_thread_may_be_in_a_wait_at_the_end():
    script = "threading.Thread(target=comm.recv, args=(u,), daemon=True).start(); time.sleep(0.3)"
    job = run(2, "-c", PREAMBLE + script)
    assert job.returncode == 0, job.stderr
