"""Send, receive and the reduction."""

import gc
import threading

import numpy as np
import pytest
from mpi4py import MPI

import halolink as hl


def neighbours(comm):
    return (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size


def values_of(rank):
    return np.arange(12.0).reshape(3, 4) + 100 * rank


@pytest.mark.parametrize("sent_order", "CF")
@pytest.mark.parametrize("received_order", "CF")
def test_a_message_keeps_its_indices_in_any_order(comm, lib, sent_order, received_order):
    above, below = neighbours(comm)
    sent = lib.array(np.array(values_of(comm.rank), order=sent_order))
    received = lib.array(np.zeros((3, 4), order=received_order))
    request = comm.isend(sent, above, tag=7)
    assert comm.probe(below, 7, dtype=float) == (below, 7, 12)
    assert comm.recv(received, below, 7) == hl.Status(source=below, tag=7, count=12)
    request.wait()
    np.testing.assert_array_equal(lib.numpy(received), values_of(below))


def test_a_strided_view_receives_in_place(comm, lib):
    above, below = neighbours(comm)
    memory = lib.array(np.zeros((3, 8)))
    requests = [comm.irecv(memory[:, ::2], below, 0), comm.isend(values_of(comm.rank), above)]
    assert {hl.wait_any(requests)[0], hl.wait_any(requests)[0]} == {0, 1}
    assert hl.wait_any(requests) is None
    assert [status.count for status in hl.wait_all(requests)] == [12, 12]
    np.testing.assert_array_equal(lib.numpy(memory)[:, ::2], values_of(below))
    assert not lib.numpy(memory)[:, 1::2].any()


def test_bytes_are_sent_but_not_received_into(comm):
    above, below = neighbours(comm)
    received = bytearray(5)
    comm.sendrecv(b"hello", above, received, below)
    assert received == b"hello"
    with pytest.raises(hl.Error, match="read-only"):
        comm.recv(b"hello")


def test_a_message_of_another_type_is_an_error(comm):
    above, below = neighbours(comm)
    with pytest.raises(hl.Error, match="float"):
        comm.sendrecv(np.zeros(2, np.float32), above, np.zeros(2), below)


def test_a_dropped_request_keeps_its_array_and_completes(comm, lib):
    above, below = neighbours(comm)
    comm.isend(lib.array(np.full(1 << 20, comm.rank)), above)
    gc.collect()
    overwriting = [lib.array(np.full(1 << 20, -1)) for _ in range(3)]
    comm.recv(overwriting[0], below, 0)
    assert (lib.numpy(overwriting[0]) == below).all()
    comm.allreduce(0)


def test_allreduce_works_in_place(comm, lib):
    total = sum(values_of(rank) for rank in range(comm.size))
    x = lib.array(np.array(values_of(comm.rank), order="CF"[comm.rank % 2]))
    assert comm.allreduce(x) is x
    np.testing.assert_array_equal(lib.numpy(x), total)
    assert comm.allreduce(comm.rank, op="max") == comm.size - 1
    assert comm.allreduce(np.float32(0.5)) == comm.size / 2


def test_a_wait_lets_other_threads_run(comm):
    if MPI.Query_thread() != MPI.THREAD_MULTIPLE:
        pytest.skip("MPI allows one thread")
    sender = threading.Timer(0.1, lambda: comm.send(np.ones(1), comm.rank, tag=3))
    sender.start()
    received = np.zeros(1)
    comm.recv(received, comm.rank, 3)
    sender.join()
    assert received == 1


def test_a_numpy_scalar_is_sent(comm):
    above, below = neighbours(comm)
    request = comm.isend(np.float64(comm.rank + 0.5), above)
    received = np.full((), -1.0)
    comm.recv(received, below, 0)
    request.wait()
    assert received == below + 0.5


def test_flags_and_the_operations_of_mpi4py_reduce(comm):
    assert comm.allreduce(np.float64(comm.rank) == 0, MPI.MAX) is True
    assert comm.allreduce(True) == comm.size


def test_a_second_thread_on_a_request_gets_an_error(comm):
    if MPI.Query_thread() != MPI.THREAD_MULTIPLE:
        pytest.skip("MPI allows one thread")
    request = comm.irecv(np.zeros(1), comm.rank, 4)
    refused = threading.Event()

    def wait():
        try:
            hl.wait_any([request])
        except hl.Error:
            refused.set()

    threads = [threading.Thread(target=wait) for _ in range(2)]
    for thread in threads:
        thread.start()
    assert refused.wait(30)
    assert request.pending
    comm.send(np.ones(1), comm.rank, 4)
    for thread in threads:
        thread.join()
    assert request.wait().count == 1


def test_a_dropped_receive_does_not_write_to_a_strided_array_later(comm):
    u = np.zeros((2, 2))
    with pytest.warns(UserWarning, match="unfilled"):
        comm.irecv(u[:, 0], comm.rank, 5)
    comm.send(np.ones(2), comm.rank, 5)
    u[...] = 7
    comm.isend(u, MPI.PROC_NULL).wait()
    assert (u == 7).all()
