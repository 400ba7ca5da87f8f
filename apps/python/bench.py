"""Times a halo exchange from Python beside two in mpi4py, and checks the ghosts of each.

The cases are those of `halolink-bench halo`. On a GPU the baselines need a CUDA-aware MPI.
"""

import argparse
import importlib
import itertools
import statistics
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

import halolink as hl

CASES = {"small": (64, 1, 1), "medium": (128, 2, 4)}  # Cells along a side, ghosts and fields.
Exchange = Callable[[], None]

on_gpu = hl.select_device(MPI.COMM_WORLD).device is not None
xp = importlib.import_module("cupy" if on_gpu else "numpy")
cart = MPI.COMM_WORLD.Create_cart(MPI.Compute_dims(MPI.COMM_WORLD.size, 3), [True] * 3)


def wait() -> None:
    if on_gpu:
        xp.cuda.get_current_stream().synchronize()


def by_axis(fields: Any, side: int, ghosts: int) -> Exchange:
    """One axis after another, with all fields in a message, and buffers and views made once."""
    stages = []
    for axis in range(3):
        starts = (ghosts, side, side + ghosts, 0)  # Down, up, from above and from below.
        views = [fields[(slice(None),) * (axis + 1) + (slice(s, s + ghosts),)] for s in starts]
        stages.append((*cart.Shift(axis, 1), views, [xp.empty(view.shape) for view in views]))

    def exchange() -> None:
        for below, above, views, buffers in stages:
            if below == cart.rank:
                xp.copyto(views[2], views[0])
                xp.copyto(views[3], views[1])
                continue
            xp.copyto(buffers[0], views[0])
            xp.copyto(buffers[1], views[1])
            wait()
            receives = [cart.Irecv(buffers[2], above, 0), cart.Irecv(buffers[3], below, 1)]
            sends = [cart.Isend(buffers[0], below, 0), cart.Isend(buffers[1], above, 1)]
            MPI.Request.Waitall(receives + sends)
            xp.copyto(views[2], buffers[2])
            xp.copyto(views[3], buffers[3])

    return exchange


def by_lists(fields: Any, side: int, ghosts: int) -> Exchange:
    """All 26 directions at once: one gather, one persistent message for each peer, one scatter."""
    places = np.arange(fields.size).reshape(fields.shape)
    whole, first, last = slice(ghosts, -ghosts), slice(ghosts, 2 * ghosts), slice(side, -ghosts)
    sent, received = (first, whole, last), (slice(-ghosts, None), whole, slice(ghosts))
    lists: dict[int, tuple[list[Any], list[Any]]] = {cart.rank: ([], [])}
    for direction in itertools.product((-1, 0, 1), repeat=3):
        for end, (sign, slices) in enumerate(((1, sent), (-1, received)) if any(direction) else ()):
            peer = cart.Get_cart_rank((cart.coords + sign * np.array(direction)).tolist())
            part = places[(slice(None), *(slices[step + 1] for step in direction))]
            lists.setdefault(peer, ([], []))[end].append(part.ravel())
    sources, targets = (
        xp.asarray(np.concatenate([part for ends in lists.values() for part in ends[end]]))
        for end in (0, 1)
    )
    outbox, inbox, flat = xp.empty(sources.size), xp.empty(sources.size), fields.reshape(-1)
    bounds = np.cumsum([sum(part.size for part in ends[0]) for ends in lists.values()])
    own_out, own_in = outbox[: bounds[0]], inbox[: bounds[0]]
    requests = []
    for peer, (low, high) in zip(list(lists)[1:], itertools.pairwise(bounds), strict=True):
        requests += [cart.Recv_init(inbox[low:high], peer), cart.Send_init(outbox[low:high], peer)]

    def exchange() -> None:
        flat.take(sources, out=outbox)
        if own_in.size:
            xp.copyto(own_in, own_out)
        wait()
        MPI.Prequest.Startall(requests)
        MPI.Request.Waitall(requests)
        flat.put(targets, inbox)

    return exchange


def by_halolink(fields: Any, side: int, ghosts: int) -> Exchange:
    arrays = list(fields)
    halo = hl.Halo(hl.Grid.adopt_cartesian(cart, (side,) * 3), *arrays)
    return lambda: halo.exchange(*arrays)


def numbered(side: int, ghosts: int, count: int) -> Any:
    """Fields in which each value, ghosts included, tells its field and its global cell."""
    values = xp.arange(count, dtype=float)
    for blocks, place in zip(cart.dims, cart.coords, strict=True):
        cells = (xp.arange(-ghosts, side + ghosts) + place * side) % (blocks * side)
        values = values[..., None] * blocks * side + cells
    return values


def seconds_a_call(exchange: Exchange, calls: int) -> float:
    wait()
    cart.Barrier()
    start = MPI.Wtime()
    for _ in range(calls):
        exchange()
    wait()
    return float(cart.allreduce(MPI.Wtime() - start, MPI.MAX)) / calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", type=str.lower, choices=CASES, default=list(CASES))
    parser.add_argument("--calls", type=int, default=300, help="in each of 7 rounds")
    parser.add_argument("--own-stream", action="store_true", help="in place of the default stream")
    arguments = parser.parse_args()
    if on_gpu and arguments.own_stream:
        xp.cuda.Stream(non_blocking=True).use()
    for case in arguments.cases:
        side, ghosts, count = CASES[case]
        expected = numbered(side, ghosts, count)
        owned = (slice(None), *[slice(ghosts, -ghosts)] * 3)
        times = {}
        for method in (by_axis, by_lists, by_halolink):
            fields = xp.full_like(expected, -1)
            fields[owned] = expected[owned]
            exchange = method(fields, side, ghosts)
            rounds = [seconds_a_call(exchange, max(arguments.calls, 1)) for _ in range(7)]
            if not cart.allreduce(bool((fields == expected).all()), MPI.LAND):
                sys.exit(f"{method.__name__} gave wrong ghosts.")
            times[method.__name__] = statistics.median(rounds) * 1e6
        if cart.rank == 0:
            print(f"{case}, {xp.__name__} on {cart.size} ranks:")
            for name, time in times.items():
                print(f"  {name:12} {time:9.1f} us {times['by_axis'] / time:6.1f}x")


if __name__ == "__main__":
    main()
