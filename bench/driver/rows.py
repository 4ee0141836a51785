"""The rows of the table. What each one times is in ../program."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Group:
    """Rows that one job runs."""

    name: str
    ranks: int = 2
    rounds: int = 9
    tcp: bool = False
    crowded: bool = False  # More threads than the two cores that the job is held to.
    yielding: bool = False  # The peers get their settings for a crowd.
    times_launch: bool = False
    most_passes: int | None = None


@dataclass(frozen=True)
class Bound:
    """The most that a row's figure may be: as a multiple of that for another pattern, or else by itself."""

    most: float
    against: str | None = None


@dataclass(frozen=True)
class Row:
    group: Group
    pattern: str
    target: float | None  # The lead to reach, if the row is a race.
    bound: Bound | None = None

    @property
    def argument(self) -> str:
        """The program's name for it."""
        return self.pattern

    @property
    def is_long(self) -> bool:
        """One operation outlasts many batches, so the row is run sparingly."""
        return False

    @property
    def name(self) -> str:
        return self.group.name if self.group.times_launch else f"{self.group.name}/{self.pattern}"


def _rows(group: Group, targets: dict[str, float]) -> list[Row]:
    return [Row(group, pattern, target) for pattern, target in targets.items()]


ROWS = (
    *_rows(
        Group("shm"),
        {
            "lat-8": 1.25,
            "lat-1k": 1.2,
            "fresh-64k": 1.1,
            "fresh-1m": 1.3,
            "rate-8": 2.5,
            "stream-1m": 1.5,
            "deep-4096": 1.5,
            "vector-32k": 1.3,
            "allreduce-8": 1.75,
            "allreduce-1m": 1.5,
            "put-8": 1.5,
            "fadd": 1.5,
            "put-8-created": 1.5,
            "putrate-8-created": 5,
            "fadd-created": 2,
        },
    ),
    *_rows(
        Group("tcp", tcp=True),
        {
            "lat-8": 1.1,
            "rate-8": 10,
            "stream-1m": 1,
            "allreduce-1m": 1.1,
            "put-8-created": 1.15,
            "putrate-8-created": 10,
            "fadd-created": 1.15,
        },
    ),
    Row(Group("threads", crowded=True, yielding=True), "threads-8", 3),
    *_rows(
        Group("8-ranks", ranks=8, crowded=True, yielding=True),
        {"allreduce-8": 3, "alltoall-1k": 2, "halo-4k": 1.5, "allreduce-1m": 1.3},
    ),
    Row(Group("8-ranks-default", ranks=8, crowded=True), "allreduce-8", 3),
    Row(Group("start-2", times_launch=True), "start", 5),
    Row(Group("start-32", ranks=32, rounds=1, crowded=True, yielding=True, times_launch=True), "start", 10),
)


class BenchError(Exception):
    """Something that the user must put right before anything can be measured."""


def select(kind: str, names: Sequence[str], patterns: str) -> list[str]:
    """The names that match any of the comma-separated shell patterns, in their own order."""
    chosen: set[str] = set()
    for pattern in patterns.split(","):
        matches = [name for name in names if fnmatchcase(name, pattern.strip())]
        if not matches:
            choices = dict.fromkeys(re.sub(r"^(sweep-.*-)\w+$", r"\1SIZE", name) for name in names)
            raise BenchError(f"no {kind} matches '{pattern}'; the choices are: {', '.join(choices)}")
        chosen.update(matches)
    return [name for name in names if name in chosen]
