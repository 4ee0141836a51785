"""Latency and bandwidth by size, which gnuplot draws from a run's JSON."""

import json
import shutil
import subprocess
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from .rows import BenchError
from .sweep import POINTS

# By library: its name in the key, and one of Okabe and Ito's colours, which the colour-blind can tell apart.
STYLES = {
    "weft": ("Weft", "#000000"),
    "openmpi": ("Open MPI", "#0072b2"),
    "openmpi-ucx": ("Open MPI on UCX", "#009e73"),
    "debian-openmpi": ("Open MPI (Debian)", "#56b4e9"),
    "mpich": ("MPICH", "#d55e00"),
    "debian-mpich": ("MPICH (Debian)", "#e69f00"),
    "intel": ("Intel MPI", "#cc79a7"),
}
FRAME = """
set terminal svg size 720,340 font "sans-serif,12" noenhanced background "white"
set key outside right top Left reverse samplen 2
set border 3 linecolor "#808080"
set tics nomirror textcolor "black"
set grid linetype 1 linecolor "#e4e4e4"
set logscale x 2
set xlabel "Message size"
set xtics ("8 B" 8, "128 B" 128, "2 KiB" 2**11, "32 KiB" 2**15, "512 KiB" 2**19)
set xtics add ("8 MiB" 2**23, "64 MiB" 2**26)
"""

Curves = Mapping[str, list[tuple[int, float]]]  # Sizes and heights, by library.


@dataclass(frozen=True)
class Plot:
    name: str
    kind: str
    largest: int
    height: Callable[[int, float], float]  # From bytes and microseconds.
    labels: str


PLOTS = (
    Plot(
        "latency",
        "lat",
        128 << 10,  # Beyond this it is only bandwidth again, and the short messages could not be told apart.
        lambda _, time: time,
        'set title "Ping-pong on shared memory (lower is better)"; set ylabel "Microseconds one way"\n'
        "set logscale y; set ytics (0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500)\n"
        'set xtics add ("32 B" 32, "512 B" 512, "8 KiB" 2**13, "128 KiB" 2**17)',
    ),
    Plot(
        "bandwidth",
        "stream",
        64 << 20,
        lambda size, time: size / time / 1000,
        'set title "Streaming on shared memory (higher is better)"; set ylabel "GB/s"; set yrange [0:*]',
    ),
)


def curves_of(plot: Plot, saved: str) -> Curves:
    curves: dict[str, list[tuple[int, float]]] = {}
    try:
        rows = json.loads(saved)["rows"]
        for point in POINTS:
            if (point.group.ranks, point.kind) == (2, plot.kind) and 0 < point.size <= plot.largest:
                for library, cell in rows.get(point.name, {"libraries": {}})["libraries"].items():
                    if time := cell["microseconds"]:
                        curves.setdefault(library, []).append((point.size, plot.height(point.size, time)))
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise BenchError(f"these are not results that --save wrote: {error!r}") from error
    return {library: curve for library, curve in curves.items() if len(curve) > 1}


def _script(plot: Plot, curves: Curves) -> str:
    def line(library: str) -> str:
        title, colour = STYLES.get(library, (library, "#999999"))
        width = 2.8 if library == "weft" else 1.4
        return f"'-' with lines linewidth {width} linecolor '{colour}' title '{title}'"

    data = ("".join(f"{size} {height}\n" for size, height in curve) + "e" for curve in curves.values())
    sizes = [size for curve in curves.values() for size, _ in curve]
    command = f"plot [{min(sizes) / 1.1}:{max(sizes) * 1.1}] {', '.join(map(line, curves))}"
    return "\n".join([FRAME, plot.labels, command, *data, ""])


def draw(saved: str, folder: Path) -> list[Path]:
    """Draws each plot that the results have points for."""
    files = []
    for plot in PLOTS:
        if curves := curves_of(plot, saved):
            if not shutil.which("gnuplot"):
                raise BenchError("the plots need gnuplot, which is in Debian's gnuplot-nox")
            script = _script(plot, curves)
            drawn = subprocess.run(["gnuplot"], input=script, capture_output=True, text=True, check=False)
            if drawn.returncode != 0:
                raise BenchError(f"gnuplot cannot draw {plot.name}: {drawn.stderr}")
            folder.mkdir(parents=True, exist_ok=True)
            files.append(folder / f"{plot.name}.svg")
            files[-1].write_text(drawn.stdout)
    return files
