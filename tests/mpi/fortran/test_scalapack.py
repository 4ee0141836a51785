"""A few of Debian's ScaLAPACK tests, in both builds, unchanged. They are Fortran over C."""

import re
import shutil
from pathlib import Path

from programs import Programs

# The program, its input, and how many cases that has.
CASES = [("xdlu", "LU.dat", 240), ("xzqr", "QR.dat", 352), ("xsllt", "LLT.dat", 240)]


class Scalapack(Programs):
    def test_both_builds_pass_their_residual_checks(self):
        folders = sorted(Path("/usr/lib").glob("*/scalapack/*-tests"))
        if not folders:
            self.skipTest("install scalapack-mpi-test")
        self.assertEqual([folder.name for folder in folders], ["mpich-tests", "openmpi-tests"])
        for folder in folders:
            for program, data, cases in CASES:
                with self.subTest(folder.name, program=program):
                    shutil.copy(folder / data, self.folder)
                    output = self.launch("-x", "OPENBLAS_NUM_THREADS=1", folder / program, ranks=4)
                    counts = re.findall(
                        r"(\d+) tests (?:completed and passed|completed and failed|skipped)", output
                    )
                    self.assertEqual(counts[-3:], [str(cases), "0", "0"])
