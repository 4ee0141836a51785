"""Every pattern at every size, to find the cliffs between the rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from .libraries import Library
from .results import Results, Rival
from .rounds import Runner, in_turn
from .rows import Group, Row

PATTERNS = ("lat", "stream", "bcast", "allreduce", "allgather", "alltoall")
SHARED_OUT = ("allgather", "alltoall")  # The size is that of a rank's whole buffer.
GROUPS = (
    Group("sweep-2", rounds=4, most_passes=2),
    Group("sweep-8", ranks=8, rounds=4, crowded=True, yielding=True, most_passes=2),
)
UNITS = {"m": 1 << 20, "k": 1 << 10, "": 1}
DOUBLE = 8
LARGEST = 64 << 20
FINE_SIZES = (0, *(1 << power for power in range(3, 27)))
COARSE_SIZES = (0, *FINE_SIZES[1::2], LARGEST)
LONG_SIZE = 8 << 20
TARGET = 1 / 1.1  # At most 10% more time than the best peer.
OUTCLASSED = 50  # In the heat. A peer that waits for the scheduler's tick is hundreds of times behind.
# Under what lead a point gets how many more launches. With fewer, it may be luck, and so may a defeat.
RUN_OFFS = ((1.4, 8), (1.1, 24))


def format_size(size: int) -> str:
    return next((f"{size // unit}{suffix}" for suffix, unit in UNITS.items() if size >= unit), "0")


def parse_size(text: str) -> int:
    found = re.fullmatch(r"(\d+)([km]?)", text.lower())
    if not found:
        raise ValueError(text)
    return int(found[1]) * UNITS[found[2]]


@dataclass(frozen=True)
class Point(Row):
    kind: str = ""
    size: int = 0

    @property
    def argument(self) -> str:
        if self.kind not in SHARED_OUT or self.size == 0:
            return self.pattern
        return f"{self.kind}-{format_size(max(self.size // self.group.ranks, DOUBLE))}"

    @property
    def is_long(self) -> bool:
        return self.size >= LONG_SIZE


POINTS = tuple(
    Point(group, f"{kind}-{format_size(size)}", TARGET, kind=kind, size=size)
    for group in GROUPS
    for kind in PATTERNS
    for size in FINE_SIZES
)


def outclassed_in_a_crowd(runner: Runner, group: Group, libraries: Sequence[Library]) -> list[Library]:
    """Holds a heat of one short row, which spares such a peer minutes of the sweep."""
    peers = [library for library in libraries if library.is_peer]
    if not group.crowded or len(peers) < 2:
        return []
    row = Row(group, "allreduce-8", None)
    heat = Results([row], peers)
    for peer in peers:
        replace(runner, results=heat).run_round(group, peer)
    times = {peer.name: time for peer in peers for time in heat.cell(row, peer).times}
    losers = [
        peer for peer in peers if peer.name in times and times[peer.name] > OUTCLASSED * min(times.values())
    ]
    runner.results.notes += [
        f"{group.name} leaves out {peer.name}, which is {times[peer.name] / min(times.values()):,.0f} times"
        f" behind another peer on {row.pattern}"
        for peer in losers
    ]
    return losers


def _close_race(results: Results, point: Row, close: float) -> list[Rival]:
    """Every Weft and each peer that the first does not clearly lead, if there is such a peer."""
    comparison, ours = results.comparison(point), results.ours()
    limit = close * ((ours and comparison.time(ours)) or 0)
    timed = [(each, time) for each in results.libraries if (time := comparison.time(each))]
    entrants = [each for each, time in timed if time < limit or not each.is_peer]
    return entrants if any(each.is_peer for each in entrants) else []


def run_off(results: Results, group: Group) -> Iterator[tuple[Rival, list[Row]]]:
    """More launches for the points that are in doubt. Each stage picks them once, whatever comes of it."""
    for close, launches in RUN_OFFS:
        races = {point: _close_race(results, point, close) for point in results.rows if point.group == group}
        for number in range(launches):
            for library in in_turn(results, number):
                if points := [point for point, entrants in races.items() if library in entrants]:
                    yield library, points
