"""What was measured, and what follows from it."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from enum import Enum
from math import sqrt
from statistics import median

from .libraries import Library
from .rows import Row

HOPELESS = 8  # Twice what the distance between the cores can explain.


class Problem(Enum):
    UNSUPPORTED = "unsupported"
    TIMED_OUT = "timed out"
    FAILED = "failed"
    WRONG = "wrong data"


class Distance(Enum):
    NEAR = "near"
    FAR = "far"


@dataclass(frozen=True)
class Round:
    time: float  # Microseconds per operation.
    readings: tuple[float, ...] = ()  # Nanoseconds for a cache line between the cores, before and after.

    def distance(self, border: float | None) -> Distance | None:
        """None if the cores moved meanwhile, or if it is not known."""
        if border is None:
            return None
        seen = {Distance.NEAR if reading < border else Distance.FAR for reading in self.readings}
        return seen.pop() if len(seen) == 1 else None


@dataclass
class Cell:
    """One row on one library, over all rounds."""

    rounds: list[Round] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    detail: str = ""

    @property
    def is_broken(self) -> bool:
        return any(problem != Problem.UNSUPPORTED for problem in self.problems)

    def deserves_another_round(self) -> bool:
        """A crash or a time-out may be bad luck, so it gets a second chance."""
        if Problem.UNSUPPORTED in self.problems or Problem.WRONG in self.problems:
            return False
        return bool(self.rounds) or len(self.problems) < 2


@dataclass
class Results:
    rows: list[Row]
    libraries: list[Library]
    versions: dict[str, str] = field(default_factory=dict)
    cells: dict[tuple[str, str], Cell] = field(default_factory=lambda: defaultdict(Cell))

    def cell(self, row: Row, library: Library) -> Cell:
        return self.cells[row.name, library.name]

    def border(self) -> float | None:
        """The reading that parts near cores from far ones. None if they have kept their distance."""
        rounds = (each for cell in self.cells.values() for each in cell.rounds)
        readings = sorted(reading for each in rounds for reading in each.readings)
        if not readings:
            return None
        outliers = len(readings) // 50
        low, high = readings[outliers], readings[-1 - outliers]
        return sqrt(low * high) if high > 2 * low else None

    def distances(self, row: Row) -> list[Distance]:
        """Those at which the row was measured, the commoner first."""
        border = self.border()
        rounds = (each for library in self.libraries for each in self.cell(row, library).rounds)
        counts = Counter(filter(None, (each.distance(border) for each in rounds)))
        return [distance for distance, _ in counts.most_common()]

    def comparison(self, row: Row, distance: Distance | None = None) -> "Comparison":
        """At the row's usual distance, unless another is given."""
        return Comparison(self, row, distance or next(iter(self.distances(row)), None), self.border())

    def is_out_of_the_race(self, row: Row, library: Library) -> bool:
        """More rounds of a peer that is so far behind would only take time."""
        rounds, best = self.cell(row, library).rounds, self.comparison(row).best_peer()
        if not (library.is_peer and rounds and best):
            return False
        return min(each.time for each in rounds) > HOPELESS * best[0]

    def weft_is_broken(self) -> bool:
        ours = [library for library in self.libraries if not library.is_peer]
        return any(self.cell(row, library).is_broken for row in self.rows for library in ours)


@dataclass(frozen=True)
class Comparison:
    """One row's rounds at one distance between the cores."""

    results: Results
    row: Row
    distance: Distance | None
    border: float | None

    def _times(self, library: Library) -> list[float]:
        rounds = self.results.cell(self.row, library).rounds
        return [each.time for each in rounds if each.distance(self.border) == self.distance]

    def time(self, library: Library) -> float | None:
        """A library with no round at this distance stands with all its rounds."""
        cell = self.results.cell(self.row, library)
        times = self._times(library) or [each.time for each in cell.rounds]
        return median(times) if times and Problem.WRONG not in cell.problems else None

    def best_peer(self) -> tuple[float, str] | None:
        """A peer competes with the rounds that it finished."""
        times = ((self.time(peer), peer.name) for peer in self.results.libraries if peer.is_peer)
        return min(((time, name) for time, name in times if time is not None), default=None)

    def lead(self) -> float | None:
        """The best peer's time over that of the first Weft, which must have finished every round."""
        ours = next((library for library in self.results.libraries if not library.is_peer), None)
        if ours is None or self.results.cell(self.row, ours).problems or not self._times(ours):
            return None
        best, time = self.best_peer(), self.time(ours)
        return best[0] / time if best and time else None
