"""What the machine allows, with no library. limits/limits.cpp says what a row does."""

from pathlib import Path

from driver.contest import CONTESTS, Contender, Contest
from driver.program import compile_program

SOURCE = CONTESTS / "limits/limits.cpp"
PATTERNS = (
    "line-bounced",
    "line-each-way",
    "tcp-8",
    "tcp-1m",
    "memcpy-1m",
    "readv-1m",
    "barrier-8",
    "atomic-add",
    "context-switch",
)


def _prepare(build: Path) -> list[Contender]:
    program = str(compile_program("limits", [str(SOURCE)], [SOURCE], build / "bench/programs"))
    return [Contender("machine", lambda pattern: [program, pattern], is_peer=False)]


CONTEST = Contest("limits", dict.fromkeys(PATTERNS), _prepare, rounds=9)
