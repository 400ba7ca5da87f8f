"""Streams, allocators and graphs, on a GPU. A slow kernel turns a missing order into an error."""

import contextlib

import numpy as np
import pytest
from test_halo import OnlyDlpack, ring

import halolink as hl

CYCLES = 100_000_000  # About 50 ms.


class Streams:
    """The same calls for CuPy and PyTorch. New streams do not wait for the default one."""

    def __init__(self, library):
        self.is_torch = library.name == "torch"
        self.cuda = library.module.cuda
        if not self.is_torch:
            source = """extern "C" __global__ void spin(long long cycles) {
                for (const long long start = clock64(); clock64() - start < cycles;) {}
            }"""
            self.spin = library.module.RawKernel(source, "spin")

    def new(self):
        self.wait()
        return self.cuda.Stream() if self.is_torch else self.cuda.Stream(non_blocking=True)

    def using(self, stream):
        return self.cuda.stream(stream) if self.is_torch else stream

    def stall(self):
        if self.is_torch:
            self.cuda._sleep(CYCLES)
        else:
            self.spin((1,), (1,), (np.int64(CYCLES),))

    def wait(self):
        self.cuda.synchronize() if self.is_torch else self.cuda.Device().synchronize()

    def capture(self, stream, work):
        """Returns a function that launches the graph."""
        if self.is_torch:
            graph = self.cuda.CUDAGraph()
            with self.cuda.graph(graph, stream=stream):
                work()
            return graph.replay
        with stream:
            stream.begin_capture()
            work()
            return stream.end_capture().launch


class OnlyCudaInterface:
    def __init__(self, array):
        self.array = array

    @property
    def __cuda_array_interface__(self):
        return self.array.__cuda_array_interface__


def add_one(u):
    """To the owned cells alone, so that ghosts that are filled too early stay behind."""
    u[1:-1, 1:-1] += 1


@pytest.fixture
def streams(gpu):
    found = Streams(gpu)
    # Loading a kernel may wait for the GPU, which would hide a missing order.
    warm = gpu.array(np.zeros((6, 7)))
    add_one(warm)
    warm += 1
    warm[...] = warm * 1
    found.stall()
    found.wait()
    return found


@pytest.mark.parametrize("how", ["current", "given", "with", "dlpack", "interface"])
def test_an_exchange_follows_a_slow_kernel_on_the_users_stream(comm, gpu, streams, how):
    if how == "interface" and streams.is_torch:
        pytest.skip("PyTorch's interface names no stream")
    grid, start, expected = ring(comm)
    u = gpu.array(start)
    halo = hl.Halo(grid, u)
    stream = streams.new()
    with streams.using(stream):
        streams.stall()
        add_one(u)
        if how == "with":
            with halo.exchanging(u):
                pass
        elif how != "given":
            wrap = {"dlpack": OnlyDlpack, "interface": OnlyCudaInterface}.get(how, lambda x: x)
            halo.exchange(wrap(u))
    if how == "given":
        halo.exchange(u, stream=stream)
    with streams.using(stream):
        seen = u * 1
    streams.wait()
    np.testing.assert_array_equal(gpu.numpy(seen), expected + 1)


def test_messages_and_gather_follow_a_slow_kernel(comm, gpu, streams):
    grid, start, _ = ring(comm)
    u, total, received = gpu.array(start), gpu.array(np.zeros((2, 2))), np.zeros((2, 2))
    with streams.using(streams.new()):
        streams.stall()
        total += 1
        comm.allreduce(total)
        comm.sendrecv(total, (comm.rank + 1) % comm.size, received, (comm.rank - 1) % comm.size)
        streams.stall()
        add_one(u)
        whole = grid.gather(u)
    assert (received == comm.size).all()
    assert whole is None or whole.ravel().tolist() == list(range(2, whole.size + 2))


@pytest.mark.parametrize("how", ["first call", "later call", "view"])
def test_a_dropped_array_is_not_reused_while_work_on_it_is_queued(comm, gpu, streams, how):
    grid, start, _ = ring(comm)
    u = gpu.array(start)
    model = gpu.array(start)
    halo = hl.Halo(grid, u)
    if how == "later call":
        halo.exchange(gpu.array(start))
    with streams.using(streams.new()):
        streams.stall()
        halo.exchange(u[...] if how == "view" else u)
    del u
    successors = [model * 1 for _ in range(8)]  # One of them gets that memory.
    streams.wait()
    for successor in successors:
        np.testing.assert_array_equal(gpu.numpy(successor), gpu.numpy(model))


def test_a_graph_replays_an_exchange_and_a_reduction(comm, gpu, streams):
    grid, start, expected = ring(comm)
    u, total = gpu.array(start), gpu.array(np.ones((2, 2)))
    halo = hl.Halo(grid, u)
    assert halo.capturable

    def step():
        add_one(u)
        halo.exchange(u)
        add_one(u)
        with halo.exchanging(u):
            comm.allreduce(total)

    stream = streams.new()
    launch = streams.capture(stream, step)
    with streams.using(stream):
        for _ in range(3):
            launch()
    comm.synchronize(stream)
    np.testing.assert_array_equal(gpu.numpy(u), expected + 6)
    assert (gpu.numpy(total) == comm.size**3).all()


def test_arrays_on_different_streams_are_refused(comm, gpu, streams):
    other = pytest.importorskip("cupy" if streams.is_torch else "torch")
    grid, start, _ = ring(comm)
    u = gpu.array(start)
    v = other.asarray(start) if streams.is_torch else other.as_tensor(start, device="cuda")
    halo = hl.Halo(grid, u, v)
    halo.exchange(u, v)
    with streams.using(streams.new()), pytest.raises(hl.Error, match="different streams"):
        halo.exchange(u, v)


def test_a_tensor_that_requires_a_gradient_is_written_only_without_autograd(comm):
    torch = pytest.importorskip("torch")
    grid, start, _ = ring(comm)
    u = torch.tensor(start, dtype=torch.bfloat16, requires_grad=True)
    halo = hl.Halo(grid, u.detach())
    for mode, outcome in (
        (torch.enable_grad(), pytest.raises(hl.Error, match="detach")),
        (torch.no_grad(), contextlib.nullcontext()),
    ):
        with mode, outcome:
            halo.exchange(u)
    assert u[1, 0] == u[1, 5]


def test_a_repeated_call_still_checks_its_arrays_and_follows_the_stream(comm, gpu, streams):
    grid, start, expected = ring(comm)
    u = gpu.array(start)
    halo = hl.Halo(grid, u)
    halo.exchange(u)
    for values, words in (
        (start.astype(np.int64), "holds int64"),
        (np.asfortranarray(start), "strides"),
        (start[1:], "shape"),
    ):
        with pytest.raises(hl.Error, match=words):
            halo.exchange(gpu.array(values))
    v = gpu.array(start)
    with streams.using(streams.new()):
        streams.stall()
        add_one(v)
        halo.exchange(v)
        seen = v * 1
    streams.wait()
    np.testing.assert_array_equal(gpu.numpy(seen), expected + 1)
