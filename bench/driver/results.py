"""What was measured, and what follows from it."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum
from statistics import median

from .libraries import Library
from .rows import Row


class Problem(Enum):
    UNSUPPORTED = "unsupported"
    TIMED_OUT = "timed out"
    FAILED = "failed"
    WRONG = "wrong data"


@dataclass
class Cell:
    """One row on one library, over all rounds."""

    times: list[float] = field(default_factory=list)  # Microseconds per operation.
    problems: list[Problem] = field(default_factory=list)
    detail: str = ""

    @property
    def time(self) -> float | None:
        return median(self.times) if self.times and Problem.WRONG not in self.problems else None

    @property
    def is_broken(self) -> bool:
        return any(problem != Problem.UNSUPPORTED for problem in self.problems)

    def deserves_another_round(self) -> bool:
        """A crash or a time-out may be bad luck, so it gets a second chance."""
        if Problem.UNSUPPORTED in self.problems or Problem.WRONG in self.problems:
            return False
        return bool(self.times) or len(self.problems) < 2


@dataclass
class Results:
    rows: list[Row]
    libraries: list[Library]
    versions: dict[str, str] = field(default_factory=dict)
    cells: dict[tuple[str, str], Cell] = field(default_factory=lambda: defaultdict(Cell))

    def cell(self, row: Row, library: Library) -> Cell:
        return self.cells[row.name, library.name]

    def best_peer(self, row: Row) -> tuple[float, str] | None:
        """A peer competes with the rounds that it finished."""
        times = ((self.cell(row, peer).time, peer.name) for peer in self.libraries if peer.is_peer)
        return min(((time, name) for time, name in times if time is not None), default=None)

    def lead(self, row: Row) -> float | None:
        """The best peer's time over that of the first Weft, which must have finished every round."""
        ours = next((self.cell(row, library) for library in self.libraries if not library.is_peer), None)
        best = self.best_peer(row)
        if best is None or ours is None or ours.time is None or ours.problems:
            return None
        return best[0] / ours.time

    def weft_is_broken(self) -> bool:
        ours = [library for library in self.libraries if not library.is_peer]
        return any(self.cell(row, library).is_broken for row in self.rows for library in ours)
