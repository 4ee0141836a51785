import json
import os
import subprocess
import sys
import unittest
from pathlib import Path

from driver.rows import ROWS

BUILD = Path(os.environ["BUILD"])
COMPARE = Path(__file__).resolve().parents[2] / "bench/compare.py"


class Program(unittest.TestCase):
    def test_weft_runs_every_row_with_the_right_data(self):
        quickly = ["--rounds=1", "--batches=1", "--batch-ms=0.1", "--patience=60"]
        command = [sys.executable, "-B", COMPARE, f"--build={BUILD}", "-l", "weft", "--format=json", *quickly]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        table = json.loads(result.stdout)["rows"]
        for row in ROWS:
            cell = table[row.name]["libraries"]["weft"]
            self.assertEqual((cell["problems"], len(cell["rounds"])), ([], 1), row.name)

    def test_one_wrong_byte_is_noticed(self):
        patterns = sorted({row.pattern for row in ROWS if not row.pattern.startswith("start")})
        launch = [BUILD / "stage/bin/weft", "run", "--timeout", "60", "-n", "2"]
        output = subprocess.check_output(
            [*launch, BUILD / "tests/bench/damaged_bench", "0.1", "1", *patterns], text=True
        )
        self.assertEqual(output.splitlines()[1:], [f"row {pattern} wrong" for pattern in patterns])
