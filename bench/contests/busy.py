"""Two ranks on two cores that they share with two busy loops, as on a login node or a laptop.

step-COUNT  the mean over a second of a step: so many additions, and an allreduce of one integer
"""

from pathlib import Path

from driver.contest import CONTESTS, Contender, Contest
from driver.libraries import Library, known_libraries
from driver.program import compile_program, mpi_flags
from driver.rows import Group

STEPS = CONTESTS / "busy/steps.cpp"
GROUP = Group("busy")
# The loops end with the sandbox.
BESIDE_LOOPS = ("sh", "-c", 'for _ in 1 2; do while :; do :; done >/dev/null 2>&1 & done; "$@"', "sh")


def _contender(library: Library, folder: Path) -> Contender:
    arguments = [str(STEPS), *mpi_flags(library.build)]
    program = compile_program(f"steps-{library.build.name}", arguments, [STEPS], folder)

    def command(pattern: str) -> list[str]:
        return [*BESIDE_LOOPS, *library.command(GROUP), str(program), pattern, pattern.removeprefix("step-")]

    return Contender(library.name, command, library.settings(GROUP), library.is_peer, seconds=20)


def _prepare(build: Path) -> list[Contender]:
    libraries = known_libraries(build / "stage", build / "peers")
    rivals = [each for each in libraries if each.is_installed() and (each.is_peer or each.name == "weft")]
    return [_contender(each, build / "bench/programs") for each in rivals]


CONTEST = Contest("busy", dict.fromkeys(("step-0", "step-20000"), 1), _prepare, rounds=3, is_mpi=True)
