"""Every library exports what exports/ records, and no more.

A release may add lines there, and never drops one. A line is a function, or an object with its size, which a
program's copy of it is made with. [P]MPI_Send stands for MPI_Send and PMPI_Send.
"""

import re
import unittest

from release import HERE, STAGE, is_elf, run

STANDARD = ["mpi"]
MPICH = ["mpi", "mpi_mpich"]
FORTRAN = ["fortran", "fortran_standard"]
MPICH_FORTRAN = ["fortran", "fortran_mpich"]
OPENMPI_FORTRAN = ["fortran", "fortran_openmpi"]

# By each name that a program may load.
LISTS = {
    "libweft.so.1": ["weft"],
    "libweft-dat.so.2": ["dat"],
    "libfabric/libweft-fi.so": ["libfabric"],
    "libmpi_abi.so.1": STANDARD,
    "libweft_fortran.so.1": FORTRAN,
    "weft/libweft-audit.so": ["audit"],
    "weft/standard/libmpi_abi.so.1": STANDARD,
    "weft/standard/libweft_fortran.so.1": FORTRAN,
    "weft/mpich/libmpi.so.12": MPICH,
    "weft/mpich/libmpich.so.12": MPICH,
    "weft/mpich/libmpicxx.so.12": MPICH,
    "weft/mpich/libmpichcxx.so.12": MPICH,
    "weft/mpich/libmpifort.so.12": MPICH_FORTRAN,
    "weft/mpich/libmpichfort.so.12": MPICH_FORTRAN,
    "weft/openmpi/libmpi.so.40": ["mpi", "mpi_openmpi"],
    "weft/openmpi/libmpi_cxx.so.40": ["cxx_openmpi"],
    "weft/openmpi/libmpi_mpifh.so.40": OPENMPI_FORTRAN,
    "weft/openmpi/libmpi_usempi_ignore_tkr.so.40": OPENMPI_FORTRAN,
    "weft/openmpi/libmpi_usempif08.so.40": OPENMPI_FORTRAN,
}


def recorded(lists):
    lines = [line for name in lists for line in (HERE / f"exports/{name}.txt").read_text().splitlines()]
    return {re.sub(r"^\[(.)\]", prefix, line) for line in lines for prefix in ("", r"\1")}


def exported(library):
    rows = (line.split() for line in run("nm", "-DP", "--defined-only", library).splitlines())
    return {row[0] if row[1] in "TWA" else f"{row[0]} {int(row[3], 16)}" for row in rows}


class Exports(unittest.TestCase):
    def test_each_library_has_exactly_its_recorded_symbols(self):
        for name, lists in LISTS.items():
            with self.subTest(name):
                promised, found = recorded(lists), exported(STAGE / "lib" / name)
                self.assertFalse(promised - found, "programs that use these no longer load")
                self.assertFalse(found - promised, f"hide these, or record them for good in one of {lists}")

    def test_no_library_goes_unrecorded(self):
        known = {(STAGE / "lib" / name).resolve() for name in LISTS}
        found = {file.resolve() for file in (STAGE / "lib").rglob("*") if file.is_file() and is_elf(file)}
        self.assertEqual(found, known)
