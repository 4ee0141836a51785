"""weft::rpc beside gRPC C++, both over TCP on loopback. rpc/race.hpp says what a row does."""

import subprocess
from pathlib import Path

from driver.contest import CONTESTS, Contender, Contest
from driver.program import compile_program
from driver.rows import BenchError

SOURCES = CONTESTS / "rpc"


def _build(name: str, flags: list[str], headers: list[Path], build: Path) -> str:
    source = SOURCES / f"on_{name}.cpp"
    inputs = [source, SOURCES / "race.hpp", *headers]
    return str(compile_program(f"rpc-{name}", [str(source), *flags], inputs, build / "bench/programs"))


def _prepare(build: Path) -> list[Contender]:
    found = subprocess.run(
        ["pkg-config", "--cflags", "--libs", "grpc++"], capture_output=True, text=True, check=False
    )
    if found.returncode != 0:
        raise BenchError(f"the rpc rows need libgrpc++-dev: {found.stderr}")
    tree = build / "stage"
    flags = [f"-I{tree}/include", f"-L{tree}/lib", "-lweft", f"-Wl,-rpath,{tree}/lib"]
    weft = _build("weft", flags, sorted(tree.glob("include/weft/**/*.h*")), build)
    grpc = _build("grpc", found.stdout.split(), [], build)
    return [
        Contender("weft", lambda pattern: [weft, pattern], {"WEFT_LINKS": "tcp"}, is_peer=False),
        Contender("grpc", lambda pattern: [grpc, pattern]),
    ]


CONTEST = Contest("rpc", {"call-32": 4, "rate-32": 10, "write-1m": 2, "read-1m": 2}, _prepare)
