"""Builds the program, with one compiler and one set of flags for every library."""

import hashlib
import os
import subprocess
from pathlib import Path

from .libraries import Build
from .rows import BenchError

SOURCES = Path(__file__).resolve().parent.parent / "program"
FLAGS = ("-std=c++20", "-O3", "-pthread", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")


def build_program(build: Build, folder: Path) -> Path:
    """Reuses an earlier build of the same source, header and command."""
    command = [
        os.environ.get("CXX", "c++"),
        *FLAGS,
        f"-I{build.include}",
        *map(str, sorted(SOURCES.glob("*.cpp"))),
        str(build.library),
        f"-Wl,-rpath,{build.library.parent}",
    ]
    digest = hashlib.sha256(repr(command).encode())
    for file in (*sorted(SOURCES.glob("*.?pp")), build.include / "mpi.h"):
        digest.update(file.read_bytes())

    program = folder / f"{build.name}-{digest.hexdigest()[:12]}"
    if not program.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_suffix(".part")
        compiler = subprocess.run([*command, "-o", unfinished], capture_output=True, text=True, check=False)
        if compiler.returncode != 0:
            raise BenchError(f"cannot build the program for {build.name}:\n{compiler.stderr}")
        unfinished.rename(program)
    return program
