"""How Weft's costs grow with the job. Each row is set against the smallest of its kind, so no peer runs.

lat-8-among-64    lat-8 between two ranks, while 62 more are connected to both and wait in MPI_Recv
posted-COUNT      per message: so many receives posted, and sent in reverse tag order
unexpected-COUNT  per message: so many messages queued, and received in reverse tag order
resident-kib      KiB that MPI adds to the Rss of an idle rank of two, with libraries' code and shared memory
unshared-kib      the part of that which each further rank costs: Anonymous, and its share of shared memory
"""

from pathlib import Path

from driver.contest import CONTESTS, Contender, Contest, Outcome, gauged_rounds
from driver.libraries import weft
from driver.program import build_program, compile_program, mpi_flags
from driver.rows import Bound
from driver.sandbox import Transcript

RESIDENT = CONTESTS / "scale/resident.cpp"
BATCHES = ("3", "3")  # Milliseconds, and how many.
PASSES = 3
FLAT = 2  # A search of a list would take a thousand times as long, and a table only outgrows the caches.
COUNTS = (100, 1000, 10000, 100000)
QUEUES = {"posted": "deep", "unexpected": "unexpected"}  # With the program's names for them.
MEMORY = {"resident-kib": ("Rss:",), "unshared-kib": ("Anonymous:", "Pss_Shmem:")}


def _read(pattern: str, transcript: Transcript) -> Outcome:
    if pattern not in MEMORY:
        return gauged_rounds(pattern, transcript)
    fields = ([float(report.split()[0]) for report in transcript.reports(name)] for name in MEMORY[pattern])
    plain, *ranks = map(sum, zip(*fields, strict=True))
    return float(max(ranks) - plain)


def _prepare(build: Path) -> list[Contender]:
    library, folder = weft("weft", build / "stage"), build / "bench/programs"
    program = str(build_program(library.build, folder))
    source = ["-Wl,--as-needed", str(RESIDENT)]
    plain = compile_program("resident-plain", source, [RESIDENT], folder)
    rank = compile_program("resident", [*source, "-DWITH_MPI", *mpi_flags(library.build)], [RESIDENT], folder)

    def command(pattern: str) -> list[str]:
        kind, rest = pattern.split("-", 1)
        if pattern in MEMORY:
            return ["sh", "-c", '"$0" && "$@"', str(plain), *library.launcher, "-n", "2", str(rank)]
        if kind in QUEUES:
            return [*library.launcher, "-n", "2", program, *BATCHES, *[f"{QUEUES[kind]}-{rest}"] * PASSES]
        ranks = "2" if pattern == "lat-8" else "64"
        return [*library.launcher, "-n", ranks, program, "--pair", *BATCHES, *["lat-8"] * PASSES]

    return [Contender("weft", command, is_peer=False, read=_read)]


MATCHING = [f"{queue}-{count}" for queue in QUEUES for count in COUNTS]
BOUNDS = {
    "lat-8-among-64": Bound(1.2, "lat-8"),
    **{f"{queue}-{count}": Bound(FLAT, f"{queue}-{COUNTS[0]}") for queue in QUEUES for count in COUNTS[1:]},
    "resident-kib": Bound(4096),
}
PATTERNS = ("lat-8", "lat-8-among-64", *MATCHING, *MEMORY)
CONTEST = Contest("scale", dict.fromkeys(PATTERNS), _prepare, rounds=5, bounds=BOUNDS, is_mpi=True)
