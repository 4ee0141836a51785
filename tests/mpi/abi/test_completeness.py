"""What the libraries export and the modules declare, against the standard's list of procedures."""

import re
import tempfile
import unittest
from pathlib import Path

from toolchain import OURS, STAGE, Mpi, run

LIST = Path(__file__).with_name("standard_procedures.txt").read_text()
FORTRAN = {
    "standard": "lib/libweft_fortran.so.1",
    "mpich": "lib/weft/mpich/libmpifort.so.12",
    "openmpi": "lib/weft/openmpi/libmpi_mpifh.so.40",
}


def procedures(binding):
    """Each name, and whether it has a large-count form."""
    sections = re.findall(r"^\[(.*)\]\n([^[]*)", LIST, re.M)
    words = [word for bindings, text in sections if binding in bindings.split() for word in text.split()]
    return {f"MPI_{word.rstrip('+')}": word.endswith("+") for word in words}


def fortran_symbols(abi):
    return Mpi(Path(), STAGE / FORTRAN[abi]).symbols().keys()


class Completeness(unittest.TestCase):
    def test_every_c_library_has_every_procedure(self):
        names = procedures("c").keys() | {
            f"{name}_c" for name, is_large in procedures("c").items() if is_large
        }
        self.assertGreater(len(names), 650)
        for abi, mpi in OURS.items():
            self.assertEqual((names | {f"P{name}" for name in names}) - mpi.symbols().keys(), set(), abi)

    def test_the_standard_abi_has_no_other(self):
        ours = {name.removesuffix("_c") for name in OURS["standard"].prototypes() if name.startswith("MPI_")}
        self.assertEqual(ours - procedures("c").keys(), set())

    def test_every_fortran_library_has_every_routine(self):
        # It is generic, so it has no name of its own.
        names = {
            f"{p}{name.lower()}_" for name in procedures("mpi").keys() - {"MPI_Sizeof"} for p in ("", "p")
        }
        self.assertGreater(len(names), 800)
        for abi in FORTRAN:
            self.assertEqual(names - fortran_symbols(abi), set(), abi)

    def test_the_library_has_every_specific_procedure_of_mpi_f08(self):
        ours = {
            re.sub("_f08(_|ts)$", "", name.lower()) for name in fortran_symbols("standard") if "_f08" in name
        }
        wanted = {name.lower() for name in procedures("mpi_f08")}
        wanted |= {f"{name.lower()}_c" for name, is_large in procedures("mpi_f08").items() if is_large}
        self.assertEqual(wanted - ours, set())

    def test_the_modules_declare_every_routine(self):
        for module in ("mpi", "mpi_f08"):
            listed = ", &\n".join(f"{name}, P{name}" for name in procedures(module))
            with self.subTest(module), tempfile.TemporaryDirectory() as folder:
                source = Path(folder) / "all.f90"
                source.write_text(f"use {module}, only: {listed}\nend\n")
                run(STAGE / "bin/mpifort", "-fsyntax-only", source)

    def test_every_library_calls_itself_weft(self):
        source = """#include <mpi.h>
                    int puts(const char*), n; char version[MPI_MAX_LIBRARY_VERSION_STRING];
                    int main(void) { MPI_Get_library_version(version, &n); puts(version); }"""
        for mpi in OURS.values():
            self.assertRegex(mpi.output_of(source), r"^Weft \d")
