import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from driver.rows import ROWS
from driver.sweep import POINTS

BUILD = Path(os.environ["BUILD"])
COMPARE = Path(__file__).resolve().parents[2] / "bench/compare.py"


class Program(unittest.TestCase):
    def compare(self, *options):
        """Returns the rows. Each must have been measured on all that ran it."""
        quickly = ["--rounds=1", "--batches=1", "--batch-ms=0.1", "--patience=60"]
        command = [sys.executable, "-B", COMPARE, f"--build={BUILD}", "--format=json", *quickly, *options]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        table = json.loads(result.stdout)["rows"]
        for name, row in table.items():
            for cell in row["libraries"].values():
                self.assertEqual(cell["problems"], [], name)
                self.assertGreater(cell["microseconds"], 0, name)
        return table

    def test_weft_runs_every_row_with_the_right_data(self):
        names = [row.name for row in ROWS]
        self.assertEqual(list(self.compare("-l", "weft", "-r", ",".join(names))), names)

    def test_the_sweep_runs_from_no_bytes_up_and_is_plotted(self):
        with tempfile.TemporaryDirectory() as folder:
            rows = "sweep-*,sweep-2/bcast-16"
            table = self.compare("-l", "weft", "-r", rows, "--sizes=:128", f"--plots={folder}")
            self.assertEqual({file.name for file in Path(folder).iterdir()}, {"latency.svg", "bandwidth.svg"})
        usual = {point.name for point in POINTS if point.size in (0, 8, 32, 128)}
        self.assertEqual(set(table), {*usual, "sweep-2/bcast-16"})

    def test_the_machine_has_every_limit(self):
        self.assertEqual(len(self.compare("-r", "limits/*")), 9)

    def test_a_row_of_scale_brings_the_row_that_it_is_set_against(self):
        table = self.compare("-r", "scale/*-among-64,scale/*-1000,scale/*-kib")
        self.assertLessEqual({"scale/lat-8", "scale/posted-100", "scale/unexpected-100"}, set(table))
        self.assertGreater(table["scale/lat-8-among-64"]["growth"]["weft"], 0)

    def test_real_programs_give_the_right_results_alone_and_side_by_side(self):
        table = self.compare("-l", "weft", "-r", "programs/melt-2,programs/lu-2-twice")
        self.assertEqual(list(table), ["programs/melt-2", "programs/lu-2", "programs/lu-2-twice"])

    def test_one_wrong_byte_is_noticed(self):
        patterns = sorted({row.pattern for row in ROWS if not row.pattern.startswith("start")})
        patterns += [*sorted({point.argument for point in POINTS if point.size == 512}), "unexpected-100"]
        launch = [BUILD / "stage/bin/weft", "run", "--timeout", "60", "-n", "2"]
        output = subprocess.check_output(
            [*launch, BUILD / "tests/bench/damaged_bench", "0.1", "1", *patterns], text=True
        )
        self.assertEqual(output.splitlines()[1:], [f"row {pattern} wrong" for pattern in patterns])
