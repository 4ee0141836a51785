"""What state the machine was in during a round. See ../program/gauge.hpp."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf

SHARED_PACE = 1.3  # Of the run's best. A core whose other thread is busy takes up to twice as long.


@dataclass(frozen=True)
class State:
    is_far: bool
    is_shared: bool

    def __str__(self) -> str:
        return ("far" if self.is_far else "near") + (",shared" if self.is_shared else "")


@dataclass(frozen=True)
class Round:
    time: float  # Microseconds per operation.
    distances: tuple[float, ...] = ()  # The gauge's readings before and after, where it had any.
    paces: tuple[float, ...] = ()


def _range(readings: Iterable[float]) -> tuple[float, float]:
    """Without the odd outlier."""
    ordered = sorted(readings) or [inf]
    outliers = len(ordered) // 50
    return ordered[outliers], ordered[-1 - outliers]


class Machine:
    """Judges each round by all the readings of the run."""

    def __init__(self, rounds: list[Round]) -> None:
        nearest, farthest = _range(distance for each in rounds for distance in each.distances)
        self._far = farthest / 2 if farthest > 2 * nearest else inf
        self._shared = SHARED_PACE * _range(pace for each in rounds for pace in each.paces)[0]

    def state_in(self, each: Round) -> State | None:
        """None if it changed meanwhile, or is not known."""
        far = {distance > self._far for distance in each.distances}
        shared = {pace > self._shared for pace in each.paces}
        return State(far.pop(), shared.pop()) if len(far) == len(shared) == 1 else None
