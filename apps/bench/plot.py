#!/usr/bin/env python3
"""Plots the files that `halolink-bench --json` writes.

Steps, halos and transposes get a panel for each number of ranks, and other benchmarks one each.
Whiskers reach from the fastest round, or pair of a matrix, to the slowest.
"""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Iterable, Iterator, TypeVar

FORMAT_VERSION = 1
BAR_TITLES = {"step": "Jacobi step", "halo": "Halo exchange", "transpose": "Pencil transpose"}
SEND_TITLES = {
    "pingpong": "Half a round trip",
    "bandwidth": "One way, many in flight",
    "matrix": "One way, median pair",
}

Item = TypeVar("Item")


class Mistake(Exception):
    """Something that the user can put right."""


@dataclass(frozen=True)
class Point:
    """One method's result on one case."""

    run: str
    machine: str
    benchmark: str
    ranks: int
    case: str
    size: int
    series: str
    reference: str
    ratio: float
    times_us: tuple[float, float, float]  # The median, the fastest and the slowest.

    @property
    def panel(self) -> tuple[str, int]:
        return (self.benchmark, self.ranks if self.benchmark in BAR_TITLES else 0)

    def values(self, quantity: str) -> list[float]:
        """The median, and the two ends of the whisker."""
        if quantity == "speedup":
            return [self.ratio * self.times_us[0] / time for time in self.times_us]
        if quantity == "bandwidth":
            return [self.size / time / 1e3 for time in self.times_us]
        return list(self.times_us)


def distinct(items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def plain(text: str) -> str:
    """Keeps matplotlib from reading dollar signs as mathematics."""
    return text.replace("$", r"\$")


def case_label(case: dict[str, Any]) -> str:
    given = case["parameters"]
    if "owned" in given:
        return f"{case['name']}\n{given['ghosts']:,} ghosts\nof {given['owned']:,}"
    if "fields" in given:
        cells = given.get("cells") or f"{given['global_cells']} in all"
        return f"{case['name']}\n{cells}\nghosts {given['ghosts']}, fields {given['fields']}"
    return str(case["name"])


def machine_label(document: dict[str, Any]) -> str:
    hardware = document["hardware"]
    parts = [hardware["gpu"] or f"{hardware['cpu'] or 'CPU'}, host arrays"]
    if (hardware["ranks_per_gpu"] or 0) > 1:
        mps = {True: " under MPS", False: " without MPS", None: ""}[hardware["mps"]]
        parts.append(f"ranks share a GPU{mps}")
    return ", ".join([*parts, document["versions"]["mpi"].split(",")[0]])


def points_of(document: dict[str, Any], path: Path) -> Iterator[Point]:
    for case in document["cases"]:
        for result in case["results"]:
            if result["skipped"]:
                continue
            series = result["method"]
            if result["asked_route"] not in (None, "auto"):
                series += f", {result['asked_route']}"
            if result["wrong"]:
                raise Mistake(f"{path}: {series} moved wrong values in '{case['name']}'.")
            yield Point(
                run=document["label"] or str(path.with_suffix("")),
                machine=machine_label(document),
                benchmark=document["benchmark"],
                ranks=int(document["hardware"]["ranks"]),
                case=case_label(case),
                size=int(case["bytes"]),
                series=series,
                reference=case["reference"],
                ratio=float(result["ratio"]),
                times_us=(
                    float(result["median_us"]),
                    float(result["fastest_us"]),
                    float(result["slowest_us"]),
                ),
            )


def read(path: Path) -> list[Point]:
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise Mistake(f"{path} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise Mistake(f"{path} is not JSON: {error}.") from error
    if not isinstance(document, dict) or "version" not in document:
        raise Mistake(f"{path} has no format version, so it is not from halolink-bench --json.")
    if document["version"] != FORMAT_VERSION:
        raise Mistake(
            f"{path} has format version {document['version']!r}, but this script reads version "
            f"{FORMAT_VERSION}. Use the script that came with that halolink-bench."
        )
    try:
        return list(points_of(document, path))
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise Mistake(f"{path} is not from halolink-bench --json: {error!r}.") from error


def tell_runs_apart(points: list[Point]) -> list[Point]:
    """Names each series after its run, if two results would otherwise fall on one spot."""
    for candidate in (points, [replace(p, series=f"{p.series} ({p.run})") for p in points]):
        if len({(p.panel, p.case, p.series) for p in candidate}) == len(points):
            return candidate
    raise Mistake("A result comes twice under one name. Give each run its own --label.")


def with_whiskers(points: list[Point], quantity: str) -> tuple[list[float], list[list[float]]]:
    values = [point.values(quantity) for point in points]
    below = [each[0] - min(each) for each in values]
    above = [max(each) - each[0] for each in values]
    return [each[0] for each in values], [below, above]


def draw_bars(axes: Any, points: list[Point], quantity: str, colours: dict[str, Any]) -> None:
    cases = distinct(point.case for point in points)
    names = distinct(point.series for point in points)
    width = 0.84 / len(names)
    for place, name in enumerate(names):
        own = [point for point in points if point.series == name]
        heights, whiskers = with_whiskers(own, quantity)
        centres = [cases.index(p.case) + (place - (len(names) - 1) / 2) * width for p in own]
        bars = axes.bar(
            centres, heights, width, yerr=whiskers, color=colours[name], label=plain(name),
            error_kw={"elinewidth": 0.7},
        )
        texts = [f"{height:.{(height < 1) + (height < 100)}f}" for height in heights]
        axes.bar_label(bars, texts, fontsize=7, padding=1)
    axes.set_xticks(range(len(cases)))
    axes.set_xticklabels([plain(case) for case in cases], fontsize=8)
    ranks = points[0].ranks
    axes.set_title(f"{BAR_TITLES[points[0].benchmark]} on {ranks} rank{'s' * (ranks > 1)}")
    if quantity == "time":
        axes.set_yscale("log")
        axes.set_ylabel("Time (µs)")
    else:
        axes.axhline(1, color="black", linewidth=0.6)
        axes.set_ylabel("Speed-up over " + " or ".join(distinct(p.reference for p in points)))
    axes.margins(y=0.1)


def draw_send(axes: Any, points: list[Point], quantity: str, colours: dict[str, Any]) -> None:
    points = sorted((point for point in points if point.size > 0), key=lambda point: point.size)
    if not points:
        raise Mistake("Messages of 0 bytes have no place on a logarithmic axis.")
    for name in distinct(point.series for point in points):
        own = [point for point in points if point.series == name]
        heights, whiskers = with_whiskers(own, quantity)
        axes.errorbar(
            [point.size for point in own], heights, yerr=whiskers, color=colours[name],
            label=plain(name), linestyle="-" if name.startswith("halolink") else "--",
            marker="o", markersize=4, elinewidth=0.7,
        )
    axes.set_xscale("log", base=2)
    axes.set_yscale("log")
    ticks = {point.size: point.case for point in points}
    axes.set_xticks(list(ticks))
    axes.set_xticklabels(list(ticks.values()), fontsize=8, rotation=30, ha="right")
    axes.set_xticks([], minor=True)
    axes.set_title(SEND_TITLES.get(points[0].benchmark, points[0].benchmark))
    axes.set_xlabel("Message size")
    axes.set_ylabel("Time (µs)" if quantity == "time" else "Bandwidth (GB/s)")


def draw(points: list[Point], output: Path, halo_quantity: str, send_quantity: str) -> None:
    # Imported here, so that --help and the checks of the files work without it.
    try:
        import matplotlib
        from matplotlib.figure import Figure
    except ImportError as error:
        raise Mistake("matplotlib is missing; Debian calls it python3-matplotlib.") from error

    shades: Any = matplotlib.colormaps["tab20"]
    names = distinct(point.series for point in points)
    # The ten strong shades first, and then the pale ones.
    colours = {name: shades((2 * i + i // 10) % 20) for i, name in enumerate(names)}
    panels = sorted({p.panel for p in points}, key=lambda each: (each[0] not in BAR_TITLES, each))
    figure = Figure(figsize=(10, 3.6 * len(panels) + 0.4), constrained_layout=True)
    for place, panel in enumerate(panels):
        axes = figure.add_subplot(len(panels), 1, place + 1)
        own = [point for point in points if point.panel == panel]
        if panel[0] in BAR_TITLES:
            draw_bars(axes, own, halo_quantity, colours)
        else:
            draw_send(axes, own, send_quantity, colours)
        axes.grid(axis="y", alpha=0.3)
        axes.set_axisbelow(True)
        axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle(plain("\n".join(distinct(point.machine for point in points))), fontsize=9)

    # No date and a fixed salt, so that the same results give the same file.
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "halolink"}):
        try:
            figure.savefig(output, dpi=150, metadata={"Date": None})
        except OSError as error:
            raise Mistake(f"{output} cannot be written: {error.strerror}.") from error


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="JSON")
    parser.add_argument("-o", "--output", required=True, type=Path, help="an .svg or .png file")
    parser.add_argument(
        "--halo", choices=["speedup", "time"], default="speedup",
        help="for halos and steps; by default speedup",
    )
    parser.add_argument(
        "--send", choices=["bandwidth", "time"], default="bandwidth", help="by default bandwidth"
    )
    arguments = parser.parse_args()
    if arguments.output.suffix.lower() not in (".svg", ".png"):
        parser.error(f"--output is '{arguments.output}', but must end in .svg or .png")

    try:
        points = [point for path in distinct(arguments.files) for point in read(path)]
        if not points:
            raise Mistake("Every method in these files was skipped, so there is nothing to plot.")
        draw(tell_runs_apart(points), arguments.output, arguments.halo, arguments.send)
    except Mistake as mistake:
        sys.exit(f"{parser.prog}: {mistake}")


if __name__ == "__main__":
    main()
