"""Halos of grids and maps, with numpy.pad as the oracle."""

import array as array_module
import ctypes
import gc
import weakref

import numpy as np
import pytest
from mpi4py import MPI

import halolink as hl

UNSET = -77


def numbered(shape, dtype=float):
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)


def local_part(padded, box, ghosts, nodes=(0, 0, 0, 0)):
    sides = zip(box, ghosts, nodes, strict=False)
    return padded[tuple(slice(s.start, s.stop + n + low + high) for s, (low, high), n in sides)]


def without_ghosts(values, owned):
    result = np.full_like(values, UNSET)
    result[owned] = values[owned]
    return result


def ring(comm, ghosts=1):
    grid = hl.Grid(comm, (4 * comm.size, 5), periodic=True, blocks=(0, 1))
    padded = np.pad(numbered(grid.cells), ghosts, "wrap")
    expected = local_part(padded, grid.boxes[0], [(ghosts, ghosts)] * 2)
    return grid, without_ghosts(expected, grid.owned(ghosts)), expected


def padded_along(values, axis, widths, wall, on_nodes):
    pad = [widths if each == axis else (0, 0) for each in range(values.ndim)]
    if wall.kind == "constant":
        return np.pad(values, pad, constant_values=wall.value)
    if wall.kind == "edge":
        return np.pad(values, pad, "edge")
    result = np.pad(values, pad, "reflect" if on_nodes else "symmetric")
    if wall.kind == "odd":
        beyond = np.pad(np.zeros(values.shape, bool), pad, constant_values=True)
        result[beyond] = 2 * wall.value - result[beyond]
    return result


@pytest.mark.parametrize("seed", range(24))
def test_random_fields_match_numpy_pad(comm, lib, seed):
    random = np.random.default_rng(seed)
    axes = random.integers(1, 4)
    cells = tuple(random.integers(comm.size + 2, comm.size + 7, axes))
    periodic = random.random(axes) < 0.4
    nodes = (random.random(axes) < 0.3) & ~periodic
    ghosts = [tuple(random.integers(0, 4, 2)) for _ in range(axes)]
    components = [(), (3,)][random.integers(2)]
    dtype = [np.float64, np.float32, np.int32, np.complex128][random.integers(4)]
    rules = [hl.Wall.mirror(), hl.Wall.odd(3), hl.Wall.edge(), hl.Wall.constant(-5)]
    walls = {axis: rules[random.integers(4)] for axis in range(axes) if not periodic[axis]}

    whole = padded = numbered((*(cells + nodes), *components), dtype)
    for axis in range(axes):
        if periodic[axis]:
            pad = [ghosts[axis] if each == axis else (0, 0) for each in range(whole.ndim)]
            padded = np.pad(padded, pad, "wrap")
        else:
            padded = padded_along(padded, axis, ghosts[axis], walls[axis], nodes[axis])
    grid = hl.Grid(comm, cells, periodic)
    expected = local_part(padded, grid.boxes[0], ghosts, nodes)
    start = without_ghosts(expected, grid.owned(ghosts, on_nodes=nodes))
    order = "CFS"[random.integers(3)]
    if order == "S":
        memory = lib.array(np.stack([start, np.full_like(start, UNSET)], axis=-1))
        u = memory[..., 0]
    else:
        u = lib.array(np.array(start, order=order))

    hl.Halo(grid, u, ghosts=ghosts, walls=walls, on_nodes=nodes).exchange(u)
    np.testing.assert_array_equal(lib.numpy(u), expected)
    if order == "S":
        assert (lib.numpy(memory)[..., 1] == UNSET).all()
    gathered = grid.gather(u, root=comm.size - 1, ghosts=ghosts, on_nodes=nodes)
    np.testing.assert_array_equal(gathered, whole if comm.rank == comm.size - 1 else None)


def test_an_mpi4py_communicator_and_one_wall_serve(lib):
    grid = hl.Grid(MPI.COMM_WORLD, (9, 8), periodic=(False, True))
    assert grid.comm is hl.Grid(MPI.COMM_WORLD, 4).comm
    whole = numbered(grid.cells)
    u = lib.array(np.zeros(grid.shape(ghosts=2)))
    grid.scatter(whole if grid.comm.rank == 0 else None, u)
    hl.Halo(grid, u, walls=hl.Wall.mirror()).exchange(u)
    padded = np.pad(np.pad(whole, [(2, 2), (0, 0)], "symmetric"), [(0, 0), (2, 2)], "wrap")
    np.testing.assert_array_equal(lib.numpy(u), local_part(padded, grid.boxes[0], [(2, 2)] * 2))


def test_walls_by_side_and_component_with_components_first(comm):
    grid = hl.Grid.adopt(comm, 3 * comm.rank, 3)
    u = np.full((2, 5), UNSET)
    u[:, 1:-1] = 10
    walls = {0: hl.Wall.edge(), (0, " High", 1): hl.Wall.odd()}
    hl.Halo(grid, hl.Field(u, component_axis=0, walls=walls)).exchange(u)
    is_last = comm.rank == comm.size - 1
    assert u.tolist() == [[10] * 5, [10] * 4 + [-10 if is_last else 10]]
    assert u[0][grid.beyond_wall(0, "high", ghosts=1)].size == is_last


@pytest.mark.parametrize("order", "CF")
def test_boxes_of_different_sizes_with_a_hole_and_an_empty_rank(comm, lib, order):
    every = [np.s_[0:2, 0:3], np.s_[0:2, 3:7], np.s_[2:7, :2], np.s_[2:7, 4:]]
    owners = max(comm.size - 1, 1)
    mine = every[comm.rank - 1 :: owners] if comm.rank > 0 else every * (comm.size == 1)
    grid = hl.Grid.adopt_boxes(comm, (7, 7), mine, periodic=True)
    whole = numbered((7, 7))
    whole[2:7, 2:4] = UNSET
    expected = [local_part(np.pad(whole, 1, "wrap"), box, [(1, 1)] * 2) for box in grid.boxes]
    arrays = [
        lib.array(np.array(without_ghosts(values, grid.owned(1, box=box)), order=order))
        for box, values in enumerate(expected)
    ]
    hl.Halo(grid, arrays).exchange(arrays)
    for array, values in zip(arrays, expected, strict=True):
        np.testing.assert_array_equal(lib.numpy(array), values)
    whole[2:7, 2:4] = 0
    np.testing.assert_array_equal(grid.gather(arrays), whole if comm.rank == 0 else None)


def test_a_transposition_changes_split_and_memory_order(comm, lib):
    whole = numbered((24, 20, 3))
    rows = hl.Grid(comm, whole.shape, blocks=(comm.size, 1, 1))
    columns = hl.Grid(comm, whole.shape, blocks=(1, comm.size, 1))
    source = lib.array(whole[rows.boxes[0]])
    target = lib.array(np.zeros(columns.shape(), order="F"))
    hl.Redistribution(rows, source, columns, target).copy(source, target)
    np.testing.assert_array_equal(lib.numpy(target), whole[columns.boxes[0]])


def test_the_regions_of_a_with_block_cover_the_owned_cells_once(comm, lib):
    grid, start, expected = ring(comm)
    u = lib.array(start)
    visits = np.zeros(grid.shape(1), int)
    with hl.Halo(grid, u).exchanging(u) as (interior, boundary):
        assert interior == np.s_[2:4, 2:5]
        visits[interior] += 1
    for part in boundary:
        visits[part] += 1
    np.testing.assert_array_equal(visits, np.pad(np.ones(grid.extent), 1))
    np.testing.assert_array_equal(lib.numpy(u), expected)


def test_an_exception_in_the_block_still_finishes(comm):
    grid, u, expected = ring(comm)
    halo = hl.Halo(grid, u)
    with pytest.raises(ZeroDivisionError), halo.exchanging(u):
        raise ZeroDivisionError
    np.testing.assert_array_equal(u, expected)
    halo.self_check()


def test_subsets_attachment_and_reports(comm, lib):
    grid, start, expected = ring(comm, ghosts=2)
    u, v = lib.array(start), lib.array(start)
    halo = hl.Halo(grid, u, v)
    halo.subset([1], depth=1).exchange(v)
    np.testing.assert_array_equal(lib.numpy(v), without_ghosts(expected, np.s_[1:-1, 1:-1]))
    assert halo.subset([1], depth=1).regions().interior == np.s_[3:5, 3:6]
    halo.attach(u, v)
    halo.exchange(u, v)
    halo.detach(u, v)
    np.testing.assert_array_equal(lib.numpy(u), expected)
    assert sum(peer.receive_bytes for peer in halo.peers) == 2 * 8 * (8 * 9 - 4 * 5)
    assert repr(halo).startswith("<halolink.Halo of float64, float64: 832 bytes to")
    assert f"owns [{4 * comm.rank}:{4 * comm.rank + 4}, 0:5]" in repr(grid)


def test_an_index_map_exchanges_and_accumulates(comm, lib):
    above = (comm.rank + 1) % comm.size
    index_map = hl.IndexMap(comm, [10 * comm.rank, 10 * comm.rank + 1], [10 * above + 1])
    assert index_map.owners().tolist() == [comm.rank, comm.rank, above]
    x = lib.array(np.array([[0, 1], [comm.rank, 5], [UNSET, UNSET]]))
    halo = hl.Halo(index_map, x)
    halo.exchange(x)
    halo.accumulate(x, op="Sum")
    assert lib.numpy(x).tolist() == [[0, 1], [2 * comm.rank, 10], [above, 5]]


def test_an_adopted_map_keeps_its_lists(comm):
    above, below = (comm.rank + 1) % comm.size, (comm.rank - 1) % comm.size
    lists = {above: ([0], [1])} if above == below else {above: ([0], []), below: ([], range(1, 2))}
    x = np.array([comm.rank, UNSET])
    hl.Halo(hl.IndexMap.adopt(comm, 2, lists), x).exchange(x)
    assert x[1] == below


class OnlyDlpack:
    __slots__ = ("array",)

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_dlpack_alone_serves(comm, lib):
    grid, start, expected = ring(comm)
    u = lib.array(np.asfortranarray(start))
    hl.Halo(grid, OnlyDlpack(u)).exchange(OnlyDlpack(u))
    np.testing.assert_array_equal(lib.numpy(u), expected)


@pytest.mark.parametrize(
    "make", [lambda v: array_module.array("i", v), lambda v: (ctypes.c_int * 3)(*v)]
)
def test_the_buffer_protocol_alone_serves(comm, make):
    u = make([0, comm.rank, 0])
    hl.Halo(hl.Grid.adopt(comm, comm.rank, 1, periodic=True), u).exchange(u)
    assert list(u) == [(comm.rank + step) % comm.size for step in (-1, 0, 1)]


@pytest.mark.parametrize("dtype", ["float16", "bool", ">f8", [("a", "i2"), ("b", "f8")]])
def test_types_without_arithmetic_are_copied(comm, dtype):
    grid = hl.Grid.adopt(comm, comm.rank, 1)
    u = np.zeros(3, dtype)
    u[1] = 1
    hl.Halo(grid, u, walls=hl.Wall.constant(u[1])).exchange(u)
    assert (u == u[1]).all()


def test_a_plan_does_not_keep_its_arrays(comm, lib):
    grid, start, _ = ring(comm)
    u = lib.array(start)
    halo = hl.Halo(grid, u)
    halo.exchange(u)
    watch = weakref.ref(u)
    del u
    assert watch() is None


def test_ranks_may_drop_objects_at_different_times(comm):
    kept = []
    for turn in range(3 * comm.size):
        grid, u, expected = ring(hl.Communicator(comm))
        halo = hl.Halo(grid, u)
        halo.exchange(u)
        np.testing.assert_array_equal(u, expected)
        kept.append(halo)
        if turn % comm.size == comm.rank:
            kept.clear()
            gc.collect()


def test_freeing_an_mpi4py_communicator_frees_ours():
    copy = MPI.COMM_WORLD.Dup()
    grid = hl.Grid(copy, 1, periodic=True)  # All ranks but one own nothing.
    u = np.arange(float(*grid.shape(1)))
    hl.Halo(grid, u).exchange(u)
    assert grid.extent == (0,) or u.tolist() == [1, 1, 1]
    watch = weakref.ref(grid.comm)
    del grid
    copy.Free()
    assert watch() is None


def test_an_array_that_outlives_many_plans_keeps_little_of_them(comm, gpu):
    grid, start, _ = ring(comm)
    u = gpu.array(start)

    def count():
        return sum(type(each).__name__ == "QueuedWork" for each in gc.get_objects())

    before = count()
    for _ in range(60):
        grid.gather(u)
    assert count() - before < 30


@pytest.mark.parametrize("on_nodes", [False, True, (True, False)])
def test_the_ghosts_beyond_the_walls_are_all_but_the_owned_values(on_nodes):
    grid = hl.Grid(MPI.COMM_SELF, (3, 4))
    u = np.zeros(grid.shape(2, on_nodes=on_nodes), bool)
    for axis in (0, 1):
        for side in ("low", "high"):
            u[grid.beyond_wall(axis, side, 2, on_nodes=on_nodes)] = True
    np.testing.assert_array_equal(u, np.pad(np.zeros_like(u[2:-2, 2:-2]), 2, constant_values=1))
