"""Comparisons other than MPI's. Each is a file in ../contests that defines CONTEST."""

import runpy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .machine import Round
from .results import Problem, Results
from .rounds import WORDS, Method, schedule
from .rows import Group, Row
from .sandbox import Job, Transcript

CONTESTS = Path(__file__).resolve().parent.parent / "contests"


def reported_time(_pattern: str, transcript: Transcript) -> float | Problem:
    """For a program that prints `row PATTERN` and microseconds, `wrong` or `unsupported`."""
    outcome = transcript.reports("row")[-1].split()[1]
    return WORDS.get(outcome) or float(outcome)


@dataclass(frozen=True)
class Contender:
    name: str
    command: Callable[
        [str], Sequence[str]
    ]  # For a row's pattern. It runs in the sandbox, and must exit with 0.
    settings: Mapping[str, str] = field(default_factory=dict)
    is_peer: bool = True  # The lead is that of the first contender that is none.
    # Microseconds per operation, for a pattern. An IndexError or a ValueError counts as a failed round.
    read: Callable[[str, Transcript], float | Problem] = reported_time
    seconds: float = 60  # For one launch.


@dataclass(frozen=True)
class Contest:
    name: str  # Its rows are called NAME/PATTERN.
    targets: Mapping[str, float]  # The lead to reach, by pattern.
    # Given Weft's build folder, it builds what it needs (see compile_program), or raises BenchError.
    prepare: Callable[[Path], Sequence[Contender]]
    rounds: int = 7

    @property
    def rows(self) -> list[Row]:
        group = Group(self.name, rounds=self.rounds)
        return [Row(group, pattern, target) for pattern, target in self.targets.items()]


def known_contests(folder: Path = CONTESTS) -> list[Contest]:
    return [runpy.run_path(str(file))["CONTEST"] for file in sorted(folder.glob("*.py"))]


def _outcome(contender: Contender, row: Row, transcript: Transcript) -> float | Problem:
    if not transcript.reports("ended"):
        return Problem.TIMED_OUT if transcript.timed_out else Problem.FAILED
    try:
        return contender.read(row.pattern, transcript)
    except (IndexError, ValueError):
        return Problem.FAILED


def run_contest(
    results: Results,
    contenders: Sequence[Contender],
    method: Method,
    run_job: Callable[[Job], Transcript],
    show: Callable[[str], None],
) -> None:
    """A row's rounds follow each other closely, since the machine's state is not gauged."""
    by_name = {contender.name: contender for contender in contenders}
    for row in results.rows:
        for number, _, rival in schedule(results, method):
            contender, cell = by_name[rival.name], results.cell(row, rival)
            if not cell.deserves_another_round():
                continue
            show(f"round {number + 1}: {row.name} on {contender.name}")
            limit = contender.seconds
            transcript = run_job(Job(contender.command(row.pattern), contender.settings, True, limit, limit))
            for version in transcript.reports("library"):
                results.versions[contender.name] = version
            outcome = _outcome(contender, row, transcript)
            if isinstance(outcome, Problem):
                cell.problems.append(outcome)
                cell.detail = cell.detail or transcript.complaint()
            else:
                cell.rounds.append(Round(outcome))
