#!/usr/bin/env python3
"""Runs clang-tidy on the build's source files under the given paths.

A clean result is remembered, so a file is checked again only when it, a header that it includes, its compile
command or the checks have changed. Checkouts share the cache, as they do ccache's.

Most of the time goes to the headers, so a folder's files are first checked together, as one. If that fails,
be it only because two of them use one name, each half is tried, down to single files.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft/tidy"
MOST_TOGETHER = 12
PRECOMPILED_HEADER = re.compile(r"(-Xclang )?-include(-pch)? (-Xclang )?\S*cmake_pch\S*")


@dataclass(frozen=True)
class Unit:
    file: Path
    directory: Path
    compiler: tuple[str, ...]  # With its flags, but with no input or output.

    def inputs(self) -> list[Path]:
        """The file and all that it includes, or nothing if the preprocessor fails."""
        command = [*self.compiler, "-M", str(self.file)]
        rule = subprocess.run(command, cwd=self.directory, capture_output=True, text=True, check=False)
        names = shlex.split(rule.stdout.replace("\\\n", " "))[1:] if rule.returncode == 0 else []
        return [self.directory / name for name in names]


def _files_in(source: Path) -> list[Path]:
    """The build's Unity folders hold files that only include others."""
    if source.parent.name != "Unity":
        return [source]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', source.read_text())]


def units_under(paths: list[Path], build: Path) -> list[Unit]:
    """Generated files are left out, and a file that is compiled several times is checked once."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(PRECOMPILED_HEADER.sub("", entry["command"]))
        compiler = tuple(words[: words.index("-o")])
        for file in _files_in(Path(entry["file"]).resolve()):
            if any(map(file.is_relative_to, paths)) and not file.is_relative_to(build):
                units.setdefault(file, Unit(file, Path(entry["directory"]), compiler))
    return list(units.values())


@cache
def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def _fingerprint(unit: Unit, inputs: list[Path], tool: str) -> str:
    digest = hashlib.sha256((tool + repr((unit.file, unit.compiler)).replace(str(ROOT), "")).encode())
    for file in [ROOT / ".clang-tidy", *inputs]:
        digest.update(_digest(file))
    return digest.hexdigest()


def record_of(unit: Unit, tool: str) -> Path | None:
    """The file whose existence says that the unit is clean."""
    inputs = unit.inputs()
    return CACHE / _fingerprint(unit, inputs, tool) if inputs else None


def batches_of(units: list[Unit]) -> list[list[Unit]]:
    alike: defaultdict[tuple[Path, tuple[str, ...]], list[Unit]] = defaultdict(list)
    for unit in units:
        alike[unit.file.parent, unit.compiler].append(unit)
    return [
        group[at : at + MOST_TOGETHER]
        for group in alike.values()
        for at in range(0, len(group), MOST_TOGETHER)
    ]


def clean_ones(batch: list[Unit], flags: list[str]) -> list[Unit]:
    """Prints what is wrong with the others."""
    first = batch[0]
    with tempfile.NamedTemporaryFile("w", suffix=".cpp") as whole:
        whole.writelines(f'#include "{unit.file}"\n' for unit in batch)
        whole.flush()
        source = whole.name if len(batch) > 1 else str(first.file)
        command = [
            CLANG_TIDY,
            "--quiet",
            f"--config-file={ROOT}/.clang-tidy",
            *flags,
            source,
            "--",
            *first.compiler[1:],
        ]
        tidy = subprocess.run(command, cwd=first.directory, capture_output=True, text=True, check=False)
    if tidy.returncode == 0:
        return batch
    if len(batch) == 1:
        print(tidy.stdout or tidy.stderr, end="", flush=True)
        return []
    half = len(batch) // 2
    return clean_ones(batch[:half], flags) + clean_ones(batch[half:], flags)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", metavar="PATH", nargs="*", type=Path, default=[ROOT])
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("--checks", help="more checks, as for clang-tidy")
    parser.add_argument("-j", "--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    units = units_under([path.resolve() for path in options.paths], options.build.resolve())
    if not units:
        parser.error("the build compiles no file there; a header is checked with the files that include it")
    CACHE.mkdir(parents=True, exist_ok=True)
    version = subprocess.check_output([CLANG_TIDY, "--version"], text=True)
    flags = [f"--checks={options.checks}"] if options.checks else []
    with ThreadPoolExecutor(options.jobs) as pool:
        records = dict(
            zip(units, pool.map(lambda unit: record_of(unit, version + repr(flags)), units), strict=True)
        )
        unknown = [unit for unit, record in records.items() if record is None or not record.exists()]
        clean = len(units) - len(unknown)
        for passed in pool.map(lambda batch: clean_ones(batch, flags), batches_of(unknown)):
            clean += len(passed)
            for record in filter(None, map(records.get, passed)):
                record.touch()
    print(f"clang-tidy: {clean} of {len(units)} files are clean")
    return 0 if clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
