"""What the proxy costs: a rank with no network and a direct one, against two direct ones, all on TCP."""

from collections.abc import Sequence
from pathlib import Path

from driver.contest import Contender, Contest
from driver.libraries import weft
from driver.program import build_program

# Rank 0 sends the stream. $0 is `weft`, and the rest is the benchmark's command.
PROXIED = """
exec 3< <(exec "$0" proxy --socket "$PWD/proxy")
read -r _ <&3
"$0" run -n 1 env WEFT_LINKS=proxy WEFT_PROXY="$PWD/proxy" unshare -n "$@" : -n 1 "$@"
"""
BATCHES = ("20", "7")  # Milliseconds, and how many.


def prepare(build: Path) -> Sequence[Contender]:
    library = weft("weft", build / "stage")
    command = library.launcher[0]
    program = str(build_program(library.build, build / "bench/programs"))
    return [
        Contender(
            "weft-proxied",
            lambda pattern: ["bash", "-c", PROXIED, command, program, *BATCHES, pattern],
            library.over_tcp,
            is_peer=False,
        ),
        Contender(
            "weft-direct",
            lambda pattern: [command, "run", "-n", "2", program, *BATCHES, pattern],
            library.over_tcp,
        ),
    ]


CONTEST = Contest("proxy", {"stream-1m": 0.6}, prepare)
