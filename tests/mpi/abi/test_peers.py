"""Our MPICH and Open MPI ABIs against those libraries' own installed headers and symbols."""

import re
import unittest

from generator.constants import read_constants, read_handles
from toolchain import OURS, installed

CONSTANT = re.compile(r"\bMPI_[A-Z0-9_]+\b")
TYPES = "Aint Offset Count Fint Status Comm Group Datatype Op Request Message Errhandler Info Win File T_enum"

# An address is shown as the symbol that it is the address of.
PROBE = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>
static void show(const char* what, long value) {
  Dl_info symbol;
  if (dladdr((void*)value, &symbol) && symbol.dli_sname) printf("%%s: %%s\\n", what, symbol.dli_sname);
  else printf("%%s: %%ld\\n", what, value);
}
int main(void) { %s }
"""


def values(mpi, expressions):
    shown = mpi.output_of(PROBE % "".join(f'show("{each}", (long)({each}));' for each in expressions))
    return dict(line.split(": ") for line in shown.splitlines())


class SameAbi:
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.ours, cls.peer = OURS[cls.abi], installed(cls.package, cls.library)
        cls.peer_header, cls.peer_symbols = cls.peer.header(), cls.peer.symbols()

    def test_constants_and_handles_are_equal(self):
        in_tables = [c for family in read_constants() for c in family.constants]
        in_tables += [handle for kind in read_handles() for handle in kind.handles]
        usable = set(CONSTANT.findall(self.peer_header)) - self.unusable
        names = sorted({constant.name for constant in in_tables if self.abi in constant.values} & usable)
        self.assertGreater(len(names), 280)
        self.assertEqual(values(self.ours, names), values(self.peer, names))

    def test_we_lack_none_of_its_constants(self):
        lacking = set(CONSTANT.findall(self.peer_header)) - set(CONSTANT.findall(self.ours.header()))
        self.assertEqual({name for name in lacking if not re.fullmatch(self.its_own, name)}, set())

    def test_layouts_are_equal(self):
        facts = [f"{measure}(MPI_{name})" for name in TYPES.split() for measure in ("sizeof", "_Alignof")]
        facts += [f"offsetof(MPI_Status, MPI_{field})" for field in ("SOURCE", "TAG", "ERROR")]
        self.assertEqual(values(self.ours, facts), values(self.peer, facts))

    def test_our_prototypes_redeclare_its_own(self):
        declared = set(re.findall(r"\b(P?MPI_\w+) ?\(", self.peer_header)) - self.misdeclared
        shared = [
            f"#undef {name}\n{text}" for name, text in self.ours.prototypes().items() if name in declared
        ]
        self.assertGreater(len(shared), 800)
        self.peer.check("\n".join(["#include <mpi.h>", *shared]), "-w")

    def test_we_export_all_of_its_interface(self):
        interface = {
            name for name in self.peer_symbols if re.fullmatch(r"P?MPI_\w*[a-z]\w*|OMPI_C_\w+", name)
        }
        self.assertGreater(len(interface), 800)
        self.assertEqual(interface - self.ours.symbols().keys(), set())

    def test_objects_that_programs_copy_have_its_sizes(self):
        ours = {name: symbol.size for name, symbol in self.ours.symbols().items() if symbol.kind in "BDR"}
        shared = ours.keys() & self.peer_symbols.keys()
        declared = re.findall(r"\bextern [^(;]*?(\w+) ?(?:__attribute__.*)?;", self.peer_header)
        self.assertIn("MPI_F_STATUS_IGNORE", declared)
        self.assertEqual({name for name in declared if not re.fullmatch(self.its_own, name)} - shared, set())
        self.assertEqual(
            {name: ours[name] for name in shared}, {name: self.peer_symbols[name].size for name in shared}
        )


class Mpich(SameAbi, unittest.TestCase):
    abi, package, library = "mpich", "mpich", "libmpich.so"
    # Debian's build has no such type, and defines the name as MPI_DATATYPE_NULL.
    unusable = frozenset({"MPI_INTEGER16"})
    # Its header leaves out a const that the standard has.
    misdeclared = frozenset({"MPI_Pready_list", "PMPI_Pready_list"})
    its_own = r"MPIR_\w+|\w+_(INCLUDED|DEFINED|INVALID|SPEC)|MPI_COMBINER_\w+_INTEGER|MPI_(?!U?INT\d)\w+_T"


class OpenMpi(SameAbi, unittest.TestCase):
    abi, package, library = "openmpi", "ompi-c", "libmpi.so"
    # Its header makes any use of these an error.
    unusable = frozenset({"MPI_LB", "MPI_UB"})
    misdeclared = frozenset()
    # No handle refers to that object.
    its_own = r"MPI_COMBINER_\w+_INTEGER|ompi_mpi_ldblcplex"

    def test_fortran_numbers_are_equal(self):
        fortran = "".join(file.read_text() for file in self.peer.include.glob("mpif-*handles.h"))
        theirs = dict(re.findall(r"parameter \((\w+)=(\d+)\)", fortran))
        calls = {}
        for handle in (each for kind in read_handles() for each in kind.of(self.abi) if each.name in theirs):
            calls[f"{handle.c_type.replace('Datatype', 'Type')}_c2f({handle.name})"] = theirs[handle.name]
        self.assertGreater(len(calls), 90)
        self.assertEqual(values(self.ours, calls), calls)
