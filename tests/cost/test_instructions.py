"""The short paths stay short. Counting instructions catches a slowdown without timing anything."""

import os
import platform
import re
import subprocess
import tempfile
import unittest
from collections import defaultdict
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
OPERATIONS = 16  # In a batch.

# Instructions at one rank, for 8 bytes over shared memory. Each is 5 to 10% above what GCC 12 makes.
CEILINGS = {
    "send-recv": 805,
    "isend-irecv-waitall": 1085,
    "put-flush": 217,
}


def count_instructions(folder):
    """Per operation, in the cheapest batch that ran without a pause. The helper's glances add to some."""
    program = [BUILD / "tests/cost/short_paths", str(OPERATIONS)]
    callgrind = [
        "valgrind",
        "-q",
        "--tool=callgrind",
        "--collect-atstart=no",
        f"--callgrind-out-file={folder}/profile",
    ]
    launch = [BUILD / "stage/bin/weft", "run", "--timeout", "30", "-x", "WEFT_LINKS=shm"]
    subprocess.run([*launch, "-n", "1", *callgrind, *program, ":", "-n", "1", *program], check=True)

    batches = defaultdict(list)
    for profile in map(Path.read_text, Path(folder).glob("profile.*")):
        name = re.search(r"Client Request: (\S+)", profile)[1]
        batches[name].append(int(re.search(r"^totals: (\d+)", profile, re.MULTILINE)[1]) / OPERATIONS)
    return {name: round(min(counts)) for name, counts in batches.items()}


class Instructions(unittest.TestCase):
    @unittest.skipUnless(platform.machine() == "x86_64", "the ceilings count x86-64 instructions")
    def test_each_short_path_stays_under_its_ceiling(self):
        with tempfile.TemporaryDirectory() as folder:
            counts = count_instructions(folder)
        print(counts)
        for name, ceiling in CEILINGS.items():
            with self.subTest(name):
                self.assertGreater(counts.get(name, 0), 0, "no batch ran undisturbed, or none was counted")
                self.assertLessEqual(counts[name], ceiling, f"{name} now takes {counts[name]} instructions")
