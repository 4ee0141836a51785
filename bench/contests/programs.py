"""Debian's own programs, from launch to exit on two cores, on Weft and on the Open MPI they were built for.

melt-RANKS, lu-RANKS  LAMMPS's melt example, and ScaLAPACK's test of LU factorisation
PROGRAM-2-twice       two such jobs at once, until both have ended
PROGRAM-2-quota       one job under a quota of one core
"""

import re
import shlex
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from driver.contest import Contender, Contest
from driver.libraries import Library, known_libraries
from driver.quota import one_core_quota, under_quota
from driver.results import Problem
from driver.rows import BenchError, Bound, Group
from driver.sandbox import Transcript

MELT = Path("/usr/share/lammps/examples/melt/in.melt")
LU_GRIDS = {2: (1, 2), 8: (2, 4)}
# The test has a fixed workspace, which these sizes nearly fill.
LU_INPUT = """'LU factorisation'
'MPI'
'LU.out'
6 device out
3 problem sizes
200 400 600 M
200 400 600 N
2 block sizes
8 32
1 count of right-hand sides
4
1 block size of right-hand sides
4
1 process grid
{} P
{} Q
1.0 threshold
F condition estimates
"""
RIGHT = {
    # The ranks, and the last step's temperature and total energy.
    "melt": r" 250 +1\.66455\d* +\S+ +0 +-2\.28121\d* .*\n.* on {} procs for 250 steps",
    "lu": r" 6 tests completed and passed residual checks",
}


def _read(pattern: str, transcript: Transcript) -> float | Problem:
    program, ranks, *how = pattern.split("-")
    results = re.findall(RIGHT[program].format(ranks), "\n".join(transcript.lines))
    jobs = 2 if how == ["twice"] else 1
    return float(transcript.reports("ended")[0]) if len(results) == jobs else Problem.WRONG


def _around(pattern: str) -> AbstractContextManager[object]:
    return one_core_quota() if pattern.endswith("-quota") else nullcontext()


def _contender(library: Library, programs: dict[str, list[str]]) -> Contender:
    def command(pattern: str) -> list[str]:
        program, ranks, *how = pattern.split("-")
        crowded = int(ranks) > 2 or bool(how)
        group = Group(pattern, int(ranks), crowded=crowded, yielding=crowded)
        settings = (f"{name}={value}" for name, value in library.settings(group).items())
        job = shlex.join(["env", *settings, *library.command(group), *programs[program]])
        if how == ["twice"]:
            job = f"{job} >other & {job} && wait $! && cat other"
        script = f'echo "$0" >LU.dat; {job}'
        prefix = under_quota() if how == ["quota"] else []
        return [*prefix, "sh", "-c", script, LU_INPUT.format(*LU_GRIDS[group.ranks])]

    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return Contender(library.name, command, one_thread, library.is_peer, _read, seconds=20, around=_around)


def _prepare(build: Path) -> list[Contender]:
    lu = next(Path("/usr/lib").glob("*/scalapack/openmpi-tests/xdlu"), None)
    if lu is None or not MELT.exists():
        raise BenchError("the programs rows need lammps, lammps-examples and scalapack-mpi-test")
    programs = {"melt": ["lmp", "-in", str(MELT), "-log", "none"], "lu": [str(lu)]}
    libraries = known_libraries(build / "stage", build / "peers")
    return [_contender(each, programs) for each in libraries if each.name in ("weft", "debian-openmpi")]


RACES = {f"{program}-{ranks}": lead for program in RIGHT for ranks, lead in ((2, 1), (8, 1.1))}
BOUNDS = {f"{program}-2-{how}": Bound(3, f"{program}-2") for program in RIGHT for how in ("twice", "quota")}
CONTEST = Contest("programs", RACES | dict.fromkeys(BOUNDS), _prepare, rounds=3, bounds=BOUNDS, is_mpi=True)
