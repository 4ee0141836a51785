"""Builds the program, with one compiler and one set of flags for every library."""

import hashlib
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .libraries import Build
from .rows import BenchError

SOURCES = Path(__file__).resolve().parent.parent / "program"
FLAGS = ("-std=c++20", "-O3", "-falign-loops=64", "-pthread", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")


def compile_program(name: str, arguments: Sequence[str], inputs: Sequence[Path], folder: Path) -> Path:
    """`arguments` are the compiler's. It reuses an earlier build with the same command and `inputs`."""
    command = [os.environ.get("CXX", "c++"), *FLAGS, *arguments]
    digest = hashlib.sha256(repr(command).encode())
    for file in inputs:
        digest.update(file.read_bytes())

    program = folder / f"{name}-{digest.hexdigest()[:12]}"
    if not program.exists():
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = program.with_suffix(".part")
        compiler = subprocess.run([*command, "-o", unfinished], capture_output=True, text=True, check=False)
        if compiler.returncode != 0:
            raise BenchError(f"cannot build the program for {name}:\n{compiler.stderr}")
        unfinished.rename(program)
    return program


def mpi_flags(build: Build) -> list[str]:
    """They go after the sources."""
    return [f"-I{build.include}", str(build.library), f"-Wl,-rpath,{build.library.parent}"]


def build_program(build: Build, folder: Path) -> Path:
    arguments = [*map(str, sorted(SOURCES.glob("*.cpp"))), *mpi_flags(build)]
    inputs = [*sorted(SOURCES.glob("*.?pp")), build.include / "mpi.h"]
    return compile_program(build.name, arguments, inputs, folder)
