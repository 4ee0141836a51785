"""Comparisons beyond the rows and the sweep. Each is a file in ../contests that defines CONTEST."""

import runpy
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path

from .machine import Round
from .results import Problem, Results
from .rounds import WORDS, Method, parse_round, schedule
from .rows import Bound, Group, Row
from .sandbox import Job, Transcript

CONTESTS = Path(__file__).resolve().parent.parent / "contests"


def reported_time(_pattern: str, transcript: Transcript) -> float | Problem:
    """For a program that prints `row PATTERN` and microseconds, `wrong` or `unsupported`."""
    outcome = transcript.reports("row")[-1].split()[1]
    return WORDS.get(outcome) or float(outcome)


def gauged_rounds(_pattern: str, transcript: Transcript) -> list[Round] | Problem:
    """For ../program, which reports the machine's state with each time."""
    outcomes = [report.split(" ", 1)[1] for report in transcript.reports("row")]
    problems = [WORDS[outcome] for outcome in outcomes if outcome in WORDS]
    return problems[0] if problems else [parse_round(outcome) for outcome in outcomes] or Problem.FAILED


class UnavailableError(Exception):
    """This machine does not offer what a row needs."""


Outcome = float | list[Round] | Problem


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[
        [str], Sequence[str]
    ]  # For a row's pattern. It runs in the sandbox, and must exit with 0.
    settings: Mapping[str, str] = field(default_factory=dict)
    is_peer: bool = True  # The lead is that of the first contender that is none.
    # Microseconds per operation, for a pattern. An IndexError or a ValueError counts as a failed round.
    read: Callable[[str, Transcript], Outcome] = reported_time
    seconds: float = 60  # For one launch.
    # Holds what a launch for a pattern needs outside the sandbox, or raises UnavailableError.
    around: Callable[[str], AbstractContextManager[object]] = nullcontext


@dataclass(frozen=True)
class Contest:
    name: str  # Its rows are called NAME/PATTERN.
    targets: Mapping[str, float | None]  # The lead to reach, by pattern. None for a row that is no race.
    # Given Weft's build folder, it builds what it needs (see compile_program), or raises BenchError.
    prepare: Callable[[Path], Sequence[Contender]]
    rounds: int = 7
    bounds: Mapping[str, Bound] = field(default_factory=dict)
    is_mpi: bool = False  # Its contenders are named as the libraries are, and are picked with them.

    @property
    def rows(self) -> list[Row]:
        group = Group(self.name, rounds=self.rounds)
        return [
            Row(group, pattern, target, self.bounds.get(pattern)) for pattern, target in self.targets.items()
        ]

    def chosen_rows(self, names: Sequence[str]) -> list[Row]:
        """With those that their bounds are set against."""
        bases = {row.bound.against for row in self.rows if row.name in names and row.bound}
        return [row for row in self.rows if row.name in names or row.pattern in bases]


def known_contests(folder: Path = CONTESTS) -> list[Contest]:
    return [runpy.run_path(str(file))["CONTEST"] for file in sorted(folder.glob("*.py"))]


def _outcome(contender: Contender, row: Row, transcript: Transcript) -> Outcome:
    if not transcript.reports("ended"):
        return Problem.TIMED_OUT if transcript.timed_out else Problem.FAILED
    try:
        return contender.read(row.pattern, transcript)
    except (IndexError, ValueError):
        return Problem.FAILED


def _launch(results: Results, row: Row, contender: Contender, run_job: Callable[[Job], Transcript]) -> None:
    cell, limit = results.cell(row, contender), contender.seconds
    try:
        with contender.around(row.pattern):
            transcript = run_job(Job(contender.command(row.pattern), contender.settings, True, limit, limit))
    except UnavailableError as error:
        cell.problems.append(Problem.UNSUPPORTED)
        results.notes.append(f"{row.name} was not measured: {error}")
        return
    for version in transcript.reports("library"):
        results.versions[contender.name] = version
    outcome = _outcome(contender, row, transcript)
    if isinstance(outcome, Problem):
        cell.problems.append(outcome)
        cell.detail = cell.detail or transcript.complaint()
    else:
        cell.rounds += outcome if isinstance(outcome, list) else [Round(outcome)]


def run_contest(
    results: Results,
    contenders: Sequence[Contender],
    method: Method,
    run_job: Callable[[Job], Transcript],
    show: Callable[[str], None],
) -> None:
    """What is compared follows closely, since most contests do not gauge the machine's state."""
    by_name = {contender.name: contender for contender in contenders}
    families: dict[str, list[Row]] = {}
    for row in results.rows:
        families.setdefault((row.bound and row.bound.against) or row.pattern, []).append(row)
    for family in families.values():
        for number, _, rival in schedule(results, method):
            for row in family:
                if results.cell(row, rival).deserves_another_round():
                    show(f"round {number + 1}: {row.name} on {rival.name}")
                    _launch(results, row, by_name[rival.name], run_job)
