"""What was measured, and what follows from it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from math import inf
from statistics import median
from typing import Protocol

from .machine import Machine, Round, State
from .rows import Row

FEWEST_ROUNDS = 3
HOPELESS = 8  # More than the machine's state can explain.
HOPELESS_IF_LONG = 2  # The distance between the cores matters little to a long row.


class Rival(Protocol):
    """A column of the table: an MPI library, or a contest's contender."""

    @property
    def name(self) -> str: ...

    @property
    def is_peer(self) -> bool: ...


class Problem(Enum):
    UNSUPPORTED = "unsupported"
    TIMED_OUT = "timed out"
    FAILED = "failed"
    WRONG = "wrong data"


@dataclass
class Cell:
    """One row on one library, over all rounds."""

    rounds: list[Round] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    detail: str = ""

    @property
    def times(self) -> list[float]:
        return [each.time for each in self.rounds]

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
    libraries: Sequence[Rival]
    versions: dict[str, str] = field(default_factory=dict)
    cells: dict[tuple[str, str], Cell] = field(default_factory=lambda: defaultdict(Cell))
    notes: list[str] = field(default_factory=list)
    _judged: tuple[int, Machine] | None = None

    def cell(self, row: Row, library: Rival) -> Cell:
        return self.cells[row.name, library.name]

    def machine(self) -> Machine:
        """It is kept until there are more rounds, since a sweep asks for it thousands of times."""
        count = sum(len(cell.rounds) for cell in self.cells.values())
        if self._judged is None or self._judged[0] != count:
            self._judged = count, Machine([each for cell in self.cells.values() for each in cell.rounds])
        return self._judged[1]

    def ours(self) -> Rival | None:
        return next((library for library in self.libraries if not library.is_peer), None)

    def comparisons(self, row: Row) -> list["Comparison"]:
        """One for each state of the machine. The first is the state that the rivals have most in common."""
        machine = self.machine()
        times: dict[State | None, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        for library in self.libraries:
            for each in self.cell(row, library).rounds:
                if state := machine.state_in(each):
                    times[state][library.name].append(each.time)
        ours = (self.ours() or self.libraries[0]).name
        if not any(ours in each for each in times.values()):
            return [
                Comparison(
                    self, row, None, {each.name: self.cell(row, each).times for each in self.libraries}
                )
            ]
        entrants = (each for each in self.libraries if self.cell(row, each).rounds)
        rivals = [each.name for each in entrants if not self.is_out_of_the_race(row, each)]

        def merit(state: State | None) -> tuple[bool, list[int]]:
            return bool(times[state][ours]), sorted(len(times[state][name]) for name in rivals)

        ranked = sorted(times, key=merit, reverse=True)
        return [Comparison(self, row, state, times[state]) for state in ranked]

    def comparison(self, row: Row) -> "Comparison":
        return self.comparisons(row)[0]

    def lowest_other_lead(self, row: Row) -> float | None:
        """In the other states, where Weft and its best peer have enough rounds to tell."""
        leads = (other.lead() for other in self.comparisons(row)[1:] if other.is_sound())
        return min(filter(None, leads), default=None)

    def is_out_of_the_race(self, row: Row, library: Rival) -> bool:
        """More rounds of a peer that is so far behind would only take time."""
        peers = (self.cell(row, peer) for peer in self.libraries if peer.is_peer)
        best = min((median(cell.times) for cell in peers if cell.rounds), default=inf)
        factor = HOPELESS_IF_LONG if row.is_long else HOPELESS
        return library.is_peer and min(self.cell(row, library).times, default=0) > factor * best

    def growth(self, row: Row, library: Rival) -> float | None:
        """What the row's bound limits. A ratio is taken in the state that both rows have most in common."""
        cell = self.cell(row, library)
        if row.bound is None or cell.problems or not cell.rounds:
            return None
        if row.bound.against is None:
            return median(cell.times)
        base = self.cell(Row(row.group, row.bound.against, None), library)
        if base.problems or not base.rounds:
            return None
        machine = self.machine()
        pairs: dict[State, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
        for side, rounds in enumerate((cell.rounds, base.rounds)):
            for each in rounds:
                if state := machine.state_in(each):
                    pairs[state][side].append(each.time)
        common = (pair for pair in pairs.values() if all(pair))
        grown, plain = max(common, key=lambda pair: min(map(len, pair)), default=(cell.times, base.times))
        return median(grown) / median(plain)

    def weft_is_broken(self) -> bool:
        ours = [library for library in self.libraries if not library.is_peer]
        return any(self.cell(row, library).is_broken for row in self.rows for library in ours)


@dataclass(frozen=True)
class Comparison:
    """One row's rounds in one state of the machine."""

    results: Results
    row: Row
    state: State | None
    times: Mapping[str, list[float]]  # By library.

    def time(self, library: Rival) -> float | None:
        """A library with no round in this state stands with all its rounds."""
        cell = self.results.cell(self.row, library)
        times = self.times.get(library.name) or cell.times
        return median(times) if times and Problem.WRONG not in cell.problems else None

    def best_peer(self) -> tuple[float, str] | None:
        """A peer competes with the rounds that it finished."""
        times = ((self.time(peer), peer.name) for peer in self.results.libraries if peer.is_peer)
        return min(((time, name) for time, name in times if time is not None), default=None)

    def lead(self) -> float | None:
        """The best peer's time over that of the first Weft, which must have finished every round."""
        ours, best = self.results.ours(), self.best_peer()
        if not (ours and best and self.times.get(ours.name)) or self.results.cell(self.row, ours).problems:
            return None
        time = self.time(ours)
        return best[0] / time if time else None

    def is_sound(self) -> bool:
        ours, best = self.results.ours(), self.best_peer()
        if not (ours and best):
            return False
        return all(len(self.times.get(name, [])) >= FEWEST_ROUNDS for name in (ours.name, best[1]))

    def is_like_for_like(self) -> bool:
        """The best peer too has a round in this state."""
        best = self.best_peer()
        return bool(self.state and best and self.times.get(best[1]))
