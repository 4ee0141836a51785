"""Takes the libraries in turn, round after round, so that a change in the machine's mood hits them all."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from .libraries import Library
from .machine import Round
from .results import Problem, Results, Rival
from .rows import BenchError, Group, Row
from .sandbox import Job, Transcript

START_LIMIT = 30.0
LONG_ROUNDS = 2  # Of a long row, unless a number is asked for.
LONG_PATIENCE = 4  # Times the usual.
LAUNCH_TIME = 150_000  # Microseconds of launches that make a round.
LONGEST_DISTANCE = 1000  # Nanoseconds. A longer reading has timed the scheduler.
WORDS = {"unsupported": Problem.UNSUPPORTED, "wrong": Problem.WRONG}


@dataclass(frozen=True)
class Method:
    rounds: int | None = None  # None leaves it to each group.
    passes: int = 5  # How often a job goes through its rows, since the machine's state outlasts one row.
    batch_ms: float = 3
    batches: int = 3
    patience: float = 4  # Seconds that a row may take beyond its batches.

    @property
    def row_seconds(self) -> float:
        return self.batches * self.batch_ms / 1000


def parse_round(outcome: str) -> Round:
    time, *readings = map(float, outcome.split())
    distances = (reading for reading in readings[0::2] if 0 < reading < LONGEST_DISTANCE)
    return Round(time, tuple(distances), tuple(filter(None, readings[1::2])))


def in_turn(results: Results, number: int) -> list[Rival]:
    """Each round starts with another library, so that none always comes first."""
    first = number % len(results.libraries)
    return [*results.libraries[first:], *results.libraries[:first]]


def schedule(results: Results, method: Method) -> Iterator[tuple[int, Group, Rival]]:
    rounds = {row.group: method.rounds or row.group.rounds for row in results.rows}
    for number in range(max(rounds.values())):
        for group in (group for group, count in rounds.items() if number < count):
            for library in in_turn(results, number):
                yield number, group, library


@dataclass(frozen=True)
class Runner:
    results: Results
    method: Method
    programs: Mapping[str, Path]  # By the name of the build.
    run_job: Callable[[Job], Transcript]

    def run_round(self, group: Group, library: Library) -> None:
        rows = [row for row in self.results.rows if row.group == group]
        rows = [row for row in rows if self.results.cell(row, library).deserves_another_round()]
        rows = [row for row in rows if not self.results.is_out_of_the_race(row, library)]
        if self.method.rounds is None:
            rows = [row for row in rows if not self._has_had_enough(row, library)]
        if rows and group.times_launch:
            self._time_launches(rows[0], library)
        elif any(self.results.cell(row, library).rounds for row in rows):
            self.run_again(rows, library)
        else:
            self._time_rows(rows, library)  # A slow peer is found out in its first round, so that is short.

    def run_again(self, rows: list[Row], library: Library) -> None:
        """One more launch, with rows of one group."""
        passes = min(self.method.passes, rows[0].group.most_passes or self.method.passes)
        self._time_rows(rows + [row for row in rows if not row.is_long] * (passes - 1), library)

    def _has_had_enough(self, row: Row, library: Library) -> bool:
        return row.is_long and len(self.results.cell(row, library).rounds) >= LONG_ROUNDS

    def _time_rows(self, rows: list[Row], library: Library) -> None:
        """A row that crashes or hangs costs only itself: a new job takes up the rest."""
        while rows:
            arguments = [str(self.method.batch_ms), str(self.method.batches), *(row.argument for row in rows)]
            transcript = self._launch(rows, library, arguments)
            outcomes = [report.split(" ", 1)[1] for report in transcript.reports("row")]
            for row, outcome in zip(rows, outcomes, strict=False):
                cell = self.results.cell(row, library)
                if outcome in WORDS:
                    cell.problems.append(WORDS[outcome])
                else:
                    cell.rounds.append(parse_round(outcome))
            if transcript.reports("ended") and len(outcomes) == len(rows):
                return

            # A job that never started fails every row. One that failed in its ending fails the last.
            unfinished = rows[len(outcomes) :] or rows[-1:]
            culprits = set(unfinished[:1] if transcript.reports("library") else unfinished)
            for row in culprits:
                self._blame(row, library, transcript)
            rows = [row for row in unfinished if row not in culprits]

    def _time_launches(self, row: Row, library: Library) -> None:
        """A batch is one launch."""
        times: list[float] = []
        while len(times) < self.method.batches and sum(times) < LAUNCH_TIME:
            transcript = self._launch([row], library, [])
            if not (transcript.reports("library") and transcript.reports("ended")):
                self._blame(row, library, transcript)
                return
            times.append(float(transcript.reports("ended")[0]))
        self.results.cell(row, library).rounds.append(Round(median(times)))

    def _launch(self, rows: list[Row], library: Library, arguments: list[str]) -> Transcript:
        group = rows[0].group
        patience = self.method.patience * (LONG_PATIENCE if any(row.is_long for row in rows) else 1)
        row_limit = START_LIMIT if group.times_launch else 2 * self.method.row_seconds + patience
        command = [*library.command(group), str(self.programs[library.build.name]), *arguments]
        transcript = self.run_job(
            Job(command, library.settings(group), group.crowded, START_LIMIT, row_limit)
        )
        for version in transcript.reports("library"):
            if ("Weft" in version) == library.is_peer:
                raise BenchError(f"the job for {library.name} ran on {version}")
            self.results.versions[library.name] = " ".join(version.split())
        return transcript

    def _blame(self, row: Row, library: Library, transcript: Transcript) -> None:
        cell = self.results.cell(row, library)
        cell.problems.append(Problem.TIMED_OUT if transcript.timed_out else Problem.FAILED)
        cell.detail = cell.detail or transcript.complaint()
