"""The command line."""

import argparse
import math
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path

from .contest import Contest, known_contests, run_contest
from .libraries import Library, known_libraries, weft
from .plots import draw
from .program import build_program
from .report import FORMATS, as_json
from .results import Results
from .rounds import Method, Runner, schedule
from .rows import ROWS, BenchError, Row, select
from .sandbox import run_job
from .sweep import COARSE_SIZES, GROUPS, LARGEST, POINTS, outclassed_in_a_crowd, parse_size, run_off


def _positive(kind: Callable[[str], float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not 0 < kind(text) < math.inf:
            raise ValueError(text)
        return kind(text)

    return positive_number


def _folder(text: str) -> Path:
    return Path(text).resolve()


def size_range(text: str) -> range:
    least, most = text.split(":") if ":" in text else (text, text)
    return range(parse_size(least or "0"), (parse_size(most) if most else LARGEST) + 1)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Runs one MPI benchmark on Weft and each installed peer, as rows, a sweep and contests.",
        epilog="PATTERNS are shell patterns with commas between them, such as 'shm/lat-*,sweep-2/bcast-*'.",
    )
    add = parser.add_argument
    add("-r", "--rows", metavar="PATTERNS", default="*", help="the rows to run (default: all)")
    add(
        "-l",
        "--libraries",
        metavar="PATTERNS",
        help="MPI alone, on these; default: weft and every installed peer",
    )
    add("--sizes", metavar="FROM:TO", type=size_range, default=":", help="of the sweep, such as 4k:1m")
    add("--fine", action="store_true", help="sweep in steps of 2x, and not 4x")
    add("-n", "--rounds", type=_positive(int), help="launches of each job (9; 4 and a run-off in the sweep)")
    add(
        "--passes",
        type=_positive(int),
        default=Method.passes,
        help="times through the rows in a launch (%(default)s)",
    )
    add("--batch-ms", type=_positive(float), default=Method.batch_ms, help="shortest batch (%(default)s)")
    add("--batches", type=_positive(int), default=Method.batches, help="most batches a round (%(default)s)")
    add("--patience", type=_positive(float), default=Method.patience, help="seconds a row may overrun")
    add("--format", choices=FORMATS, default="text")
    add("--save", metavar="FILE", type=Path, help="also write the results there, as JSON")
    add("--plots", metavar="DIR", type=Path, help="where the sweep's plots go (BUILD/bench/plots)")
    add("--plot-from", metavar="FILE", type=Path, help="draw the plots of saved results, and measure nothing")
    add("--build", metavar="DIR", type=_folder, default="build", help="Weft's build folder (%(default)s)")
    add("--peers", metavar="DIR", type=_folder, help="where `make bench-peers` put them (BUILD/peers)")
    add("--baseline", metavar="DIR", type=_folder, help="another installed Weft, to see what a change did")
    add("--build-only", action="store_true", help="compile the program and measure nothing")
    return parser.parse_args(arguments)


def choose_libraries(known: list[Library], patterns: str | None) -> list[Library]:
    """Only a peer that nobody asked for may be missing."""
    if patterns is None:
        for peer in (library for library in known if library.is_peer and not library.is_installed()):
            print(f"bench: {peer.name} is left out: `make bench-peers` installs it", file=sys.stderr)
        return known[:1] + [library for library in known if library.is_peer and library.is_installed()]
    names = select("library", [library.name for library in known], patterns)
    return [library for library in known if library.name in names]


def _build_programs(libraries: list[Library], folder: Path) -> dict[str, Path]:
    for library in libraries:
        if not library.is_installed():
            needs = f"{library.launcher[0]}, {library.build.include / 'mpi.h'} and {library.build.library}"
            raise BenchError(f"{library.name} is not installed: it needs {needs}")
    builds = {library.build.name: library.build for library in libraries}
    with ThreadPoolExecutor(max_workers=2) as pool:
        return dict(
            zip(builds, pool.map(lambda each: build_program(each, folder), builds.values()), strict=True)
        )


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\x1b[K{text}", end="", file=sys.stderr, flush=True)


def _compare_mpi(options: argparse.Namespace, rows: Sequence[Row]) -> Results:
    known = known_libraries(options.build / "stage", options.peers or options.build / "peers")
    libraries = {library.name: library for library in choose_libraries(known, options.libraries)}
    if options.baseline:
        libraries["baseline"] = weft("baseline", options.baseline)
    programs = _build_programs(list(libraries.values()), options.build / "bench/programs")
    results = Results(list(rows), list(libraries.values()))
    if not options.build_only:
        method = Method(options.rounds, options.passes, options.batch_ms, options.batches, options.patience)
        runner = Runner(results, method, programs, run_job)
        sweeps = {row.group for row in rows if row.group in GROUPS}
        left_out = {each: outclassed_in_a_crowd(runner, each, list(libraries.values())) for each in sweeps}
        for number, group, library in schedule(results, method):
            if library not in left_out.get(group, []):
                _show_progress(f"round {number + 1}: {group.name} on {library.name}")
                runner.run_round(group, libraries[library.name])
        for group in GROUPS if options.rounds is None else ():
            for library, points in run_off(results, group):
                _show_progress(f"run-off: {group.name} on {library.name}")
                runner.run_again(points, libraries[library.name])
    return results


def _hold(contest: Contest, options: argparse.Namespace, names: list[str]) -> Results:
    contenders = contest.prepare(options.build)
    if options.libraries:
        wanted = [pattern.strip() for pattern in options.libraries.split(",")]
        contenders = [
            each
            for each in contenders
            if not each.is_peer or any(fnmatchcase(each.name, it) for it in wanted)
        ]
    results = Results(contest.chosen_rows(names), contenders)
    if not options.build_only:
        run_contest(results, contenders, Method(options.rounds), run_job, _show_progress)
    return results


def _sweep_points(options: argparse.Namespace) -> list[Row]:
    """A point between the usual steps can also be asked for by its full name."""
    named = [pattern.strip() for pattern in options.rows.split(",")]
    return [
        point
        for point in POINTS
        if point.size in options.sizes and (options.fine or point.size in COARSE_SIZES or point.name in named)
    ]


def _draw(options: argparse.Namespace, saved: str) -> bool:
    files = draw(saved, options.plots or options.build / "bench/plots")
    for file in files:
        print(f"bench: drew {file}", file=sys.stderr)
    return bool(files)


def _run(options: argparse.Namespace) -> int:
    if options.plot_from:
        if not _draw(options, options.plot_from.read_text()):
            raise BenchError(
                f"{options.plot_from} has too little of sweep-2/lat-* or sweep-2/stream-* to plot"
            )
        return 0

    contests = [each for each in known_contests() if each.is_mpi or options.libraries is None]
    points = _sweep_points(options)
    rows = [*ROWS, *points, *(row for contest in contests for row in contest.rows)]
    names = select("row", [row.name for row in rows], options.rows)
    parts = ([row for row in part if row.name in names] for part in (ROWS, points))
    tables = [_compare_mpi(options, part) for part in parts if part]
    tables += [
        _hold(each, options, names) for each in contests if any(row.name in names for row in each.rows)
    ]
    _show_progress("")
    if options.build_only:
        return 0

    print(FORMATS[options.format](*tables))
    saved = as_json(*tables)
    if options.save:
        options.save.write_text(saved + "\n")
    _draw(options, saved)
    return 1 if any(results.weft_is_broken() for results in tables) else 0


def main(arguments: list[str]) -> int:
    """Returns 1 if Weft failed a row, and 2 if nothing could be measured. Being slow is no failure."""
    try:
        return _run(_parse(arguments))
    except (BenchError, OSError) as error:
        print(f"bench: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
