#!/usr/bin/env python3
"""Scores a build of Weft on MPICH's test suite. It fails unless exactly the listed exceptions fail."""

import argparse
import json
import os
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from runs import CRASHED, OUT_OF_TIME, Outcome, Run, carry_out, listed_in
from suite import FORTRAN_FOLDERS, Suite

FOLDERS = (
    *("pt2pt", "coll", "rma", "datatype", "comm", "attr", "group", "topo", "info", "init", "errhan"),
    *("io", "spawn", "threads", "part", *FORTRAN_FOLDERS),
)
EXCEPTIONS = Path(__file__).with_name("exceptions.txt")
FOR_MPICH_ABI = Path(__file__).with_name("for-mpich-abi.txt")
COLUMNS = ("passed", "passed in MPICH's ABI", "excepted", "failed", "needlessly excepted", "too large")


def parse_arguments() -> argparse.Namespace:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("tests", nargs="*", default=FOLDERS, help="folders or programs, such as pt2pt or 'coll/ic*'")
    add("--build", type=Path, default=Path("build"), help="the build of Weft")
    add("--suite", type=Path, default=os.environ.get("SUITE"), help="where it is kept (BUILD/mpich-suite)")
    add("--failed", action="store_true", help="only what failed when this build last ran it")
    add("--quick", action="store_true", help="without the long runs on random datatypes")
    add("--rebuild", action="store_true", help="compile the programs again, as after a change of mpi.h")
    add("--links", help="the value of WEFT_LINKS")
    add("--limit", type=float, default=float("inf"), help="most seconds for a run, if less than its own")
    add("--memory", type=float, default=memory / 2, help="leave out runs that need more gigabytes")
    add("--jobs", type=int, default=1, help="runs at a time")
    add("--verbose", action="store_true", help="also name the runs that pass, with their times")
    add("--lines", type=int, default=4, help="how much of a failure's output to show")
    return parser.parse_args()


def is_named_by(run: Run, pattern: str) -> bool:
    return any(fnmatchcase(run.name, pattern + rest) for rest in ("", " *", "/*"))


def choose(suite: Suite, patterns: Sequence[str]) -> list[Run]:
    chosen: dict[str, Run] = {}  # Runs that differ only in MPICH's own settings count once.
    for pattern in patterns:
        folder = pattern.partition("/")[0]
        found = {run.name: run for run in listed_in(suite, folder) if is_named_by(run, pattern.rstrip("/"))}
        if not found:
            sys.exit(f"No run of the suite is named by '{pattern}'")
        chosen |= found
    return list(chosen.values())


def is_listed(run: Run, file: Path) -> bool:
    """A pattern starts in the first column. Its reason is indented."""
    return any(is_named_by(run, line) for line in file.read_text().splitlines() if line[:1].isalpha())


def print_scores(scores: dict[str, Counter[str]]) -> None:
    print(f"\n{'':10}  runs", *COLUMNS, sep="  ")
    for folder, score in (*scores.items(), ("all", sum(scores.values(), Counter[str]()))):
        print(f"{folder:10}{score.total():6}", *(f"{score[name]:{len(name)}}" for name in COLUMNS), sep="  ")


def main() -> int:
    arguments = parse_arguments()
    build = arguments.build.resolve()
    suite = Suite((arguments.suite or build / "mpich-suite").resolve(), build / "stage")
    record = build / "conformance.json"
    failures: dict[str, str] = json.loads(record.read_text()) if record.exists() else {}
    runs = [
        run
        for run in choose(suite, arguments.tests)
        if (run.name in failures or not arguments.failed) and not (run.is_generated and arguments.quick)
    ]
    settings = {"WEFT_LINKS": arguments.links} if arguments.links else {}
    scores: dict[str, Counter[str]] = defaultdict(Counter)

    def note(run: Run, outcome: Outcome | None) -> None:
        score = scores[run.folder.partition("/")[0]]
        is_inexcusable = outcome is not None and outcome.fault in (CRASHED, OUT_OF_TIME)
        is_excepted = is_listed(run, EXCEPTIONS) and not is_inexcusable
        failures.pop(run.name, None)
        if outcome is None:
            score["too large"] += 1
            print(f"left out  {run.name}: it needs {run.gigabytes} GB")
        elif bool(outcome.fault) == is_excepted:
            passed = "passed in MPICH's ABI" if is_listed(run, FOR_MPICH_ABI) else "passed"
            verdict = "excepted" if is_excepted else passed
            score[verdict] += 1
            if arguments.verbose:
                print(f"{verdict:9} {run.name}: {outcome.seconds:.1f} s")
        elif is_excepted:
            score["needlessly excepted"] += 1
            print(f"PASSED    {run.name}: take it out of {EXCEPTIONS.name}")
        else:
            score["failed"] += 1
            failures[run.name] = outcome.output
            print(f"FAILED    {run.name}: {outcome.fault}, after {outcome.seconds:.0f} s")
            for line in outcome.output.splitlines()[: arguments.lines]:
                print(f"    {line[:200]}")
        sys.stdout.flush()
        record.write_text(json.dumps(failures, indent=1))

    batches: dict[tuple[Suite, str], list[Run]] = defaultdict(list)
    for run in runs:
        batches[replace(suite, has_mpich_abi=is_listed(run, FOR_MPICH_ABI)), run.folder].append(run)
    for (builder, folder), here in batches.items():
        place = builder.build(folder, (run.program for run in here), arguments.rebuild)

        def attempt(run: Run, place: Path = place) -> Outcome | None:
            fits = run.gigabytes <= arguments.memory
            return carry_out(run, place, suite.stage, settings, arguments.limit) if fits else None

        with ThreadPoolExecutor(arguments.jobs) as pool:
            for run, outcome in zip(here, pool.map(attempt, here), strict=True):
                note(run, outcome)

    print_scores(scores)
    return int(any(score["failed"] or score["needlessly excepted"] for score in scores.values()))


if __name__ == "__main__":
    sys.exit(main())
