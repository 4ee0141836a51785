#!/usr/bin/env python3
"""Runs clang-tidy on the build's source files under the given paths.

A clean result is remembered, so a file is checked again only when it, a header that it includes, its compile
command or the checks have changed. Checkouts share the cache, as they do ccache's.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

CLANG_TIDY = "clang-tidy-19"
ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft/tidy"


@dataclass(frozen=True)
class Unit:
    file: Path
    directory: Path
    command: str

    def inputs(self) -> list[Path]:
        """The file and all that it includes, or nothing if the preprocessor fails."""
        words = shlex.split(self.command)
        words[words.index("-o") + 1] = "-"
        rule = subprocess.run([*words, "-M"], cwd=self.directory, capture_output=True, text=True, check=False)
        names = shlex.split(rule.stdout.replace("\\\n", " "))[1:] if rule.returncode == 0 else []
        return [self.directory / name for name in names]


def units_under(paths: list[Path], build: Path) -> list[Unit]:
    """Generated files are left out, and a file that is compiled several times is checked once."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        file = Path(entry["file"]).resolve()
        if any(map(file.is_relative_to, paths)) and not file.is_relative_to(build):
            units.setdefault(file, Unit(file, Path(entry["directory"]), entry["command"]))
    return list(units.values())


@cache
def _digest(file: Path) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def _fingerprint(unit: Unit, inputs: list[Path], tool: str) -> str:
    settings = [folder / ".clang-tidy" for folder in unit.file.parents if (folder / ".clang-tidy").exists()]
    digest = hashlib.sha256((tool + unit.command.replace(str(ROOT), "")).encode())
    for file in settings + inputs:
        digest.update(_digest(file))
    return digest.hexdigest()


def is_clean(unit: Unit, flags: list[str], version: str) -> bool:
    inputs = unit.inputs()
    record = CACHE / _fingerprint(unit, inputs, version + repr(flags))
    if inputs and record.exists():
        return True
    command = [CLANG_TIDY, "--quiet", *flags, str(unit.file), "--", *shlex.split(unit.command)[1:]]
    command.remove("-c")
    command.pop()  # The source file, which CMake names last.
    tidy = subprocess.run(command, cwd=unit.directory, capture_output=True, text=True, check=False)
    if tidy.returncode != 0:
        print(tidy.stdout or tidy.stderr, end="", flush=True)
        return False
    record.touch()
    return True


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
        clean = sum(pool.map(lambda unit: is_clean(unit, flags, version), units))
    print(f"clang-tidy: {clean} of {len(units)} files are clean")
    return 0 if clean == len(units) else 1


if __name__ == "__main__":
    sys.exit(main())
