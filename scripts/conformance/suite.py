"""Gets MPICH's test suite from Debian's source package, and builds the programs that are asked for."""

import fcntl
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

FORTRAN_FOLDERS = ("f77", "f90", "f08")
LINK = Path(__file__).resolve().with_name("link.sh")

OPTIONS = (
    "--enable-strictmpi",
    "--enable-threads=multiple",
    "--disable-cxx",
    "--disable-collalgo-tests",  # They choose among MPICH's own algorithms.
    "--disable-shared",
    "--disable-dependency-tracking",
    "pac_cv_mpi_major_version=5",  # The script's own guess stops at 3.
    "pac_cv_mpi_minor_version=0",
    "CPPFLAGS=-DHAVE_PTHREAD_BARRIER_INIT",  # The script forgets to look, and the other barrier spins.
    "CFLAGS=-O2 -w",  # Unoptimised, filling and checking buffers takes most of the time.
)
# The suite's generator of datatypes still uses two calls that MPI 3 renamed, and a test knows three by the
# names that they had before the standard took them in.
RENAMED_CALLS = (
    *(f"-DMPI_Type_{name}=MPI_Type_create_{name}" for name in ("hvector", "hindexed")),
    *(f"-DMPIX_Delete_error_{name}=MPI_Remove_error_{name}" for name in ("class", "code", "string")),
)
FORTRAN_FLAGS = "-O0 -w -fallow-argument-mismatch"


def _run(command: Sequence[str | Path], folder: Path, log: Path) -> bool:
    with log.open("w") as output:
        done = subprocess.run(command, cwd=folder, stdout=output, stderr=subprocess.STDOUT, check=False)
    return done.returncode == 0


def _require(command: Sequence[str | Path], folder: Path, log: Path) -> None:
    if not _run(command, folder, log):
        sys.exit(f"{command[0]} failed in {folder}:\n{log.read_text()[-2000:]}")


def _download(folder: Path) -> Path:
    """Uses the system's package sources as sources of source, and changes nothing outside `folder`."""
    for name in ("parts", "lists/partial", "cache"):
        (folder / name).mkdir(parents=True)
    apt = Path("/etc/apt")
    for file in (*apt.glob("sources.list"), *apt.glob("sources.list.d/*")):
        text = re.sub(r"(?m)^(Types: )?deb(?= |$)(?! deb-src)", r"\1deb-src", file.read_text())
        (folder / "parts" / file.name).write_text(text)
    places = {"Etc::SourceList": "/dev/null", "Etc::SourceParts": folder / "parts"}
    places |= {"State::Lists": folder / "lists", "Cache": folder / "cache"}
    apt_get = ["apt-get", *(f"-oDir::{name}={place}" for name, place in places.items())]
    _require([*apt_get, "update"], folder, folder / "log")
    _require([*apt_get, "source", "--download-only", "mpich"], folder, folder / "log")
    return next(folder.glob("mpich_*.orig.tar.*z"))


@dataclass(frozen=True)
class Suite:
    """Any build of Weft may run what another has compiled, since its launcher picks the library."""

    root: Path
    stage: Path
    has_mpich_abi: bool = False  # Debian's MPICH compiles the programs. They still run on Weft.

    @property
    def source(self) -> Path:
        return self.root / "source"

    @property
    def has_fortran(self) -> bool:
        return (self.stage / "bin/mpifort").exists()

    def tree_of(self, folder: str) -> Path:
        """The build tree for a folder. It is configured on first use."""
        is_fortran = self.has_mpich_abi or any(part in FORTRAN_FOLDERS for part in folder.split("/"))
        tree = self.root / ("mpich-abi" if self.has_mpich_abi else "fortran" if is_fortran else "c")
        if not (tree / "ready").exists():
            with self._lock("source"):
                self._fetch()
            with self._lock(tree.name):
                self._configure(tree, is_fortran)
        return tree

    def build(self, folder: str, programs: Iterable[str], afresh: bool) -> Path:
        """Builds what compiles, and returns the folder that holds it."""
        place = self.tree_of(folder) / folder
        # A spawned program is named in no list.
        targets = [] if "spawn" in folder else sorted(set(programs))
        make = [
            "make",
            "-k",
            f"-j{os.cpu_count()}",
            f"LIBTOOL={LINK}",
            self._definitions(),
            *self._compilers(),
        ]
        with self._lock(folder.replace("/", "-")):
            if afresh:
                _run(["make", "clean"], place, place / "build.log")
            _run([*make, *targets], place, place / "build.log")
        return place

    def _definitions(self) -> str:
        return " ".join(["DEFS=-DHAVE_CONFIG_H", *(() if self.has_mpich_abi else RENAMED_CALLS)])

    def _compilers(self) -> list[str]:
        wrappers = {"CC": "mpicc"} | ({"F77": "mpifort", "FC": "mpifort"} if self.has_fortran else {})
        if self.has_mpich_abi:
            return [f"{variable}={name}.mpich" for variable, name in wrappers.items()]
        return [f"{variable}={self.stage / 'bin' / name}" for variable, name in wrappers.items()]

    @contextmanager
    def _lock(self, name: str) -> Iterator[None]:
        (self.root / "locks").mkdir(parents=True, exist_ok=True)
        with (self.root / "locks" / name).open("w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _fetch(self) -> None:
        if self.source.exists():
            return
        print("Getting Debian's source package of MPICH", flush=True)
        with tempfile.TemporaryDirectory(dir=self.root) as scratch:
            with tarfile.open(_download(Path(scratch))) as archive:
                archive.extractall(scratch, (member for member in archive if "/test/mpi/" in member.name))
            tests = next(Path(scratch).glob("mpich-*/test/mpi"))
            # The script leaves mpi_f08 out for every MPI but MPICH.
            script = tests / "configure"
            only_mpich = '"$enable_f08" = "yes" -a "$FROM_MPICH" = "yes"'
            script.write_text(script.read_text().replace(only_mpich, '"$enable_f08" = "yes"'))
            tests.rename(self.source)

    def _configure(self, tree: Path, is_fortran: bool) -> None:
        if (tree / "ready").exists():
            return
        print(f"Configuring {tree}", flush=True)
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        fortran = ["--enable-fortran=all", f"FFLAGS={FORTRAN_FLAGS}", f"FCFLAGS={FORTRAN_FLAGS}"]
        wrappers = [*self._compilers(), *(f"MPI{setting}" for setting in self._compilers())]
        options = [*OPTIONS, *wrappers, f"MPIEXEC={self.stage / 'bin/mpiexec'}"]
        options += fortran if is_fortran else ["--disable-fortran"]
        _require([self.source / "configure", *options], tree, tree / "configure.log")
        for library in ("dtpools", "util"):
            _require(["make", self._definitions()], tree / library, tree / f"{library}.log")
        (tree / "ready").touch()
