"""libfabric's own fi_pingpong, on Weft's provider and on built-in ones. A pattern is TYPE-SIZE."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .contest import CONTESTS, Contender, Contest
from .sandbox import Transcript

SIZES = {"64B": 64, "1MiB": 1 << 20}
# The program has no warm-up, so there are enough to hide the connection's set-up: 0.2 s of them or more.
ROUND_TRIPS = {"shm": {"64B": 400_000, "1MiB": 2_000}, "tcp": {"64B": 30_000, "1MiB": 1_000}}
NEWER_LIBFABRIC = "peers/mpich/lib"


def _microseconds(_pattern: str, transcript: Transcript) -> float:
    heading = ["usec/xfer" in line for line in transcript.lines].index(True)
    return float(transcript.lines[heading + 1].split()[-2])


def _contender(name: str, provider: str, settings: Mapping[str, str], built_in: str) -> Contender:
    def command(pattern: str) -> list[str]:
        endpoint, size = pattern.split("-")
        length, rounds = SIZES[size], ROUND_TRIPS[built_in][size]
        script = CONTESTS / "pingpong.sh"
        return [str(script), "-p", provider, "-e", endpoint, "-S", str(length), "-I", str(rounds)]

    return Contender(name, command, settings, is_peer=provider != "weft", read=_microseconds)


def contest_with(built_in: str, endpoints: Sequence[str], links: str) -> Contest:
    def prepare(build: Path) -> list[Contender]:
        build = build.resolve()
        ours = {"FI_PROVIDER_PATH": str(build / "stage/lib/libfabric"), "WEFT_LINKS": links}
        contenders = [
            _contender("weft", "weft", ours, built_in),
            _contender(built_in, built_in, {}, built_in),
        ]
        if (newer := build / NEWER_LIBFABRIC).exists():
            contenders.append(
                _contender(f"{built_in}-2", built_in, {"LD_LIBRARY_PATH": str(newer)}, built_in)
            )
        return contenders

    targets = {f"{endpoint}-{size}": 1.0 for endpoint in endpoints for size in SIZES}
    return Contest(f"ofi-{built_in}", targets, prepare, rounds=15)
