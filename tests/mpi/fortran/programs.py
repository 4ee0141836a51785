"""Builds programs as users do, with a compiler wrapper, and runs them."""

import shutil
import tempfile
import unittest
from pathlib import Path

from toolchain import STAGE, run

HERE = Path(__file__).parent
MPIFORT = STAGE / "bin/mpifort"
RPATH = "-Wl,--disable-new-dtags,-rpath,/usr/lib/" + run("cc", "-print-multiarch").strip()


class Programs(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def write(self, name, text):
        (self.folder / name).write_text(text)
        return name

    def here(self, *words):
        return run("env", "-C", self.folder, *words)

    def build(self, wrapper, *arguments):
        if shutil.which(wrapper) is None:
            self.skipTest(f"there is no {wrapper}: install the test packages of scripts/packages.txt")
        self.here(wrapper, "-o", "program", *arguments)

    def launch(self, *words, ranks=3):
        return self.here(STAGE / "bin/weft", "run", "-n", str(ranks), *(words or ["./program"]))

    def assert_passes(self, wrapper, source, *flags):
        self.build(wrapper, HERE / "checks.f90", HERE / source, *flags)
        self.assertEqual(self.launch(), "passed\n" * 3)
