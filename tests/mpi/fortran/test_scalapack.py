"""A few of Debian's ScaLAPACK tests, in both builds, unchanged. They are Fortran over C."""

import shutil
from pathlib import Path

from programs import Programs

# Not xsllt, which stalls now and then after its 127th case, on Open MPI too.
INPUTS = {"xdlu": "LU.dat", "xzqr": "QR.dat", "xdqr": "QR.dat"}


class Scalapack(Programs):
    def test_both_builds_pass_their_residual_checks(self):
        folders = sorted(Path("/usr/lib").glob("*/scalapack/*-tests"))
        if not folders:
            self.skipTest("install scalapack-mpi-test")
        self.assertEqual([folder.name for folder in folders], ["mpich-tests", "openmpi-tests"])
        for folder in folders:
            for program, data in INPUTS.items():
                with self.subTest(folder.name, program=program):
                    shutil.copy(folder / data, self.folder)
                    output = self.launch("-x", "OPENBLAS_NUM_THREADS=1", folder / program, ranks=4)
                    self.assertRegex(output, r" [1-9]\d+ tests completed and passed residual checks")
                    self.assertRegex(output, r" 0 tests completed and failed residual checks")
