"""Bad input is refused by name, and set-up fails on all ranks together."""

import numpy as np
import pytest
from mpi4py import MPI

import halolink as hl


def readonly(array):
    array.flags.writeable = False
    return array


@pytest.fixture(scope="module")
def grid(comm):
    return hl.Grid.adopt(comm, (4 * comm.rank, 0), (4, 4), periodic=(True, False))


@pytest.mark.parametrize(
    ("array", "words"),
    [
        (np.zeros((6, 6), np.float32), "holds float32, but the plan is for float64"),
        (np.zeros((6, 6), np.int64), "holds int64"),
        (np.zeros((4, 9)), r"shape \(4, 9\)"),
        (np.zeros((6, 6), order="F"), "strides"),
        (np.zeros((6, 12))[:, ::2], "strides"),
        (readonly(np.zeros((6, 6))), "array 0 is read-only"),
        ("text", "a str is not an array"),
        ([np.zeros((6, 6))] * 2, "has 2 arrays, but this rank has 1 boxes"),
    ],
)
def test_each_call_checks_its_arrays(grid, array, words):
    halo = hl.Halo(grid, np.zeros((6, 6)))
    with pytest.raises(hl.Error, match=words):
        halo.exchange(array)
    halo.self_check()


@pytest.mark.parametrize(
    ("array", "options", "words"),
    [
        (np.zeros((7, 6)), {}, "nodes, or wider ghosts"),
        (np.zeros((7, 6)), {"ghosts": 1}, "nodes, or wider ghosts"),
        (np.zeros((8, 6)), {"ghosts": 1}, "8 elements along axis 0"),
        (np.zeros((3, 6, 6)), {}, "component_axis"),
        (np.zeros(36), {}, "there are 2 axes"),
        (np.zeros((6, 6))[::-1], {}, "reversed view"),
        (np.zeros((6, 6), object), {}, "cannot be moved as bytes"),
        (readonly(np.zeros((6, 6))), {}, "read-only"),
        (np.zeros((6, 6)), {"wals": None}, "no option `wals`"),
        (np.zeros((6, 6)), {"walls": "mirror"}, "Give a Wall"),
        (np.zeros((6, 6)), {"walls": {0: hl.Wall.edge()}}, "periodic"),
        (np.zeros((6, 6)), {"walls": {(1, "top"): hl.Wall.edge()}}, "`side` is 'top'"),
        (np.zeros((6, 6), np.uint8), {"walls": hl.Wall.odd()}, "no sign"),
        (np.zeros((6, 6), np.int8), {"walls": hl.Wall.constant(0.5)}, "cannot hold"),
        (np.zeros((6, 6)), {"ghosts": 1.0}, "whole numbers"),
    ],
)
def test_a_mistake_on_one_rank_fails_set_up_on_all(grid, array, options, words):
    if grid.comm.rank > 0:
        array, options = np.zeros((6, 6), "f8" if array.dtype == object else array.dtype), {}
    with pytest.raises(hl.Error, match=words):
        hl.Halo(grid, array, **options)


def test_an_ambiguous_shape_is_accepted_once_it_is_explained(grid):
    hl.Halo(grid, np.zeros((7, 6)), on_nodes=(True, False)).self_check()
    hl.Halo(grid, np.zeros((7, 6)), ghosts=((1, 2), 1)).self_check()


def test_types_that_the_library_takes_for_equal_must_still_agree(grid):
    if grid.comm.size == 1:
        pytest.skip("it needs two ranks")
    with pytest.raises(hl.Error, match="float16"):
        hl.Halo(grid, np.zeros((6, 6), ">i2" if grid.comm.rank else "float16"))


def test_bad_grids_and_settings(comm):
    with pytest.raises(hl.Error, match="whole numbers"):
        hl.Grid(comm, (8, 8.5) if comm.rank == 0 else (8, 8))
    with pytest.raises(hl.Error, match="one entry an axis"):
        hl.Grid(comm, (8, 8), periodic=[True])
    with pytest.raises(hl.Error, match="True or False"):
        hl.Grid(comm, (8, 8), periodic="no")
    with pytest.raises(hl.Error, match="overlap"):
        hl.Grid.adopt_boxes(comm, 8, [np.s_[0:5], np.s_[4:8]] * (comm.rank == 0))
    with pytest.raises(hl.Error, match="intracommunicator"):
        hl.Grid(MPI.COMM_NULL, 8)
    with pytest.raises(hl.Error, match="Did you mean `timeout`"):
        hl.Communicator(comm, time_out=3)
    with pytest.raises(hl.Error, match="`staging` is 'much'"):
        hl.Communicator(comm, staging="much")


def test_settings_are_read_as_people_write_them(comm):
    other = hl.Communicator(comm, routes=["Staged"], staging="1 MiB", tune=False, timeout=300)
    assert other.route(comm.size - 1 - comm.rank, "host").route in ("staged", "self")


def test_ranks_in_different_constructors_are_told_so(grid):
    if grid.comm.size == 1:
        pytest.skip("it needs two ranks")
    u = np.zeros((6, 6))
    with pytest.raises(hl.Error, match="2 arrays were given, but 1 on rank 0"):
        hl.Halo(grid, *[u] * (2 if grid.comm.rank else 1))
    with pytest.raises(hl.Error, match="same calls"):
        hl.Halo(grid, u) if grid.comm.rank else grid.gather(u)


def test_a_shape_that_was_made_for_uneven_ghosts_is_not_guessed_at(comm):
    line = hl.Grid.adopt(comm, 2 * comm.rank, 2)
    u = np.arange(4) + 2 * comm.rank
    assert line.shape([(0, 2)]) == u.shape
    with pytest.raises(hl.Error, match="uneven ghosts"):
        line.gather(u)
    whole = line.gather(hl.Field(u, ghosts=[(0, 2)]))
    assert whole is None or whole.tolist() == list(range(2 * comm.size))


def test_options_that_are_wrong_on_one_rank_fail_on_all(grid):
    u, is_first = np.zeros((6, 6), "float16"), grid.comm.rank == 0
    with pytest.raises(hl.Error, match="`root` is"):
        grid.gather(u, root=99 if is_first else 0)
    with pytest.raises(hl.Error, match="`tune` is"):
        hl.Halo(grid, u, tune="fast" if is_first else None)
    with pytest.raises(hl.Error, match="cannot hold"):
        hl.Halo(grid, u, walls=hl.Wall.constant(1e6 if is_first else 0.1))
    with pytest.raises(hl.Error, match="byte order"):
        grid.comm.send(np.zeros(1, np.dtype(float).newbyteorder()), 0)
