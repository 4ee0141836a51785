"""Our headers and libraries, the peers' installed ones, and ways to look into both."""

import os
import re
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
STAGE = BUILD / "stage"


class CommandError(AssertionError):
    pass


def run(*words, stdin=None):
    done = subprocess.run(words, input=stdin, capture_output=True, text=True, timeout=60, check=False)
    if done.returncode != 0:
        raise CommandError(f"{words} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


@dataclass(frozen=True)
class Symbol:
    kind: str
    address: int
    size: int


@dataclass(frozen=True)
class Mpi:
    include: Path
    library: Path

    def header(self):
        """Preprocessed, with its macros."""
        return run("cc", f"-I{self.include}", "-E", "-P", "-dD", "-xc", "-", stdin="#include <mpi.h>")

    def symbols(self):
        rows = (line.split() for line in run("nm", "-DS", "--defined-only", self.library).splitlines())
        return {row[3]: Symbol(row[2], int(row[0], 16), int(row[1], 16)) for row in rows if len(row) == 4}

    def prototypes(self):
        return {
            m[1]: m[0] for m in re.finditer(r"^\w+ (P?MPI_(?!\w*_function)\w+)\(.*\);$", self.header(), re.M)
        }

    def check(self, source, *flags):
        run("cc", f"-I{self.include}", "-fsyntax-only", "-Werror", "-xc", *flags, "-", stdin=source)

    def output_of(self, source, *launcher):
        with tempfile.TemporaryDirectory() as folder:
            program = Path(folder) / "program"
            flags = [f"-I{self.include}", "-w", "-o", program, f"-Wl,-rpath,{self.library.parent}"]
            run("cc", *flags, "-xc", "-", "-xnone", self.library, stdin=source)
            return run(*launcher, program)


OURS = {
    "standard": Mpi(STAGE / "include", STAGE / "lib/libmpi_abi.so.1"),
    "mpich": Mpi(BUILD / "src/mpi/abi/mpich/include", STAGE / "lib/weft/mpich/libmpi.so.12"),
    "openmpi": Mpi(BUILD / "src/mpi/abi/openmpi/include", STAGE / "lib/weft/openmpi/libmpi.so.40"),
}


def installed(package, library):
    if subprocess.run(["pkg-config", "--exists", package], check=False).returncode != 0:
        raise unittest.SkipTest(f"pkg-config does not know {package}: install its development package")
    include, libdir = (
        run("pkg-config", f"--variable={name}", package).strip() for name in ("includedir", "libdir")
    )
    return Mpi(Path(include), Path(libdir) / library)
