"""A wave runs through a lens and off the walls of a basin: mpirun -np 4 python ripples.py"""

import argparse
import importlib
import time

import numpy as np
from matplotlib.image import imsave
from mpi4py import MPI

import halolink as hl

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cells", type=int, default=512, help="along each side")
parser.add_argument("--steps", type=int, help="by default 1.5 times the cells")
parser.add_argument("--png", default="ripples.png", help="the picture to write")
arguments = parser.parse_args()
cells, steps = arguments.cells, arguments.steps or 3 * arguments.cells // 2

# HALOLINK_MEMORY=host chooses NumPy where there is a GPU.
on_gpu = hl.select_device(MPI.COMM_WORLD).device is not None
xp = importlib.import_module("cupy" if on_gpu else "numpy")

grid = hl.Grid(MPI.COMM_WORLD, (cells, cells))
owned = grid.owned(ghosts=1)
y, x = (xp.asarray((index + 0.5) / cells) for index in np.ogrid[grid.boxes[0]])
# The wave travels half a cell in a step, and more slowly in the lens.
courant_squared = xp.where((x - 0.5) ** 2 + (y - 0.5) ** 2 < 0.15**2, 0.33**2, 0.5**2)
now = xp.zeros(grid.shape(ghosts=1))
radius = xp.sqrt((x - 0.2) ** 2 + (y - 0.4) ** 2)
now[owned] = xp.cos(160 * radius) * xp.exp(-((radius / 0.06) ** 2))
before = now.copy()

# The surface is fixed at the top and the bottom, and free at the sides.
halo = hl.Halo(grid, now, walls={0: hl.Wall.odd(), 1: hl.Wall.mirror()})

start = time.perf_counter()
for step in range(1, steps + 1):
    halo.exchange(now)
    around = (now[:-2, 1:-1] + now[2:, 1:-1]) + (now[1:-1, :-2] + now[1:-1, 2:])
    before[owned] = 2 * now[owned] - before[owned] + courant_squared * (around - 4 * now[owned])
    now, before = before, now
    if step % max(steps // 20, 1) == 0 or step == steps:
        peak = grid.comm.allreduce(float(abs(now[owned]).max()), op="max")
        bar, pace = "#" * (30 * step // steps), (time.perf_counter() - start) / step * 1e6
        line = f"[{bar:30}] step {step}, peak {peak:.4f}, {pace:.0f} us a step "
        if grid.comm.rank == 0:
            print(line, end="\r", flush=True)

surface = grid.gather(now)
if surface is not None:
    height = 0.6 * np.abs(surface).max()
    imsave(arguments.png, surface, cmap="RdBu", vmin=-height, vmax=height)
    print(f"\nWrote {arguments.png}, from {xp.__name__} on {grid.comm.size} ranks")
