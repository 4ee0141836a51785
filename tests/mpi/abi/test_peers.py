"""Our MPICH and Open MPI ABIs against those libraries' own installed headers and symbols."""

import os
import re
import unittest

from generator.constants import read_constants, read_handles
from toolchain import OURS, Mpi, installed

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


AFFINITY = """
#define _GNU_SOURCE
#include <mpi.h>
#include <mpi-ext.h>
#include <sched.h>
#include <stdio.h>
int main(void) {
  char given[OMPI_AFFINITY_STRING_MAX], now[OMPI_AFFINITY_STRING_MAX], exists[OMPI_AFFINITY_STRING_MAX];
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  for (int format = OMPI_AFFINITY_RSRC_STRING_FMT; format <= OMPI_AFFINITY_LAYOUT_FMT; ++format) {
    if (OMPI_Affinity_str(format, given, now, exists) == MPI_SUCCESS) printf("%s|%s|%s|", given, now, exists);
  }
  return OMPI_Affinity_str(OMPI_AFFINITY_LAYOUT_FMT, given, NULL, exists) != MPI_ERR_ARG;
}
"""

HALVES = """
#include <mpi.h>
#include <stdio.h>
static void twice(unsigned short one, MPI_Datatype type) {
  unsigned short sum = one;
  MPI_Reduce_local(&one, &sum, 1, type, MPI_SUM);
  printf("%x ", sum);
}
int main(void) {
  MPI_Init(NULL, NULL);
  twice(0x3e00, MPIX_C_FLOAT16);
  twice(0x3fc0, (MPI_Datatype)0x4c00024c); /* MPICH 5's MPIX_BFLOAT16 */
  return MPI_Finalize();
}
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

    def test_no_two_handles_share_an_object(self):
        for kind in read_handles():
            objects = [handle.object_name for handle in kind.of(self.abi)]
            self.assertEqual(len(objects), len(set(objects)), kind.name)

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
            name for name in self.peer_symbols if re.fullmatch(r"P?MPI_\w*[a-z]\w*|OMPI_[CA]\w+", name)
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

    def test_its_programs_can_add_half_precision_numbers(self):
        self.assertEqual(Mpi(self.peer.include, self.ours.library).output_of(HALVES), "4200 4040 ")


class OpenMpi(SameAbi, unittest.TestCase):
    abi, package, library = "openmpi", "ompi-c", "libmpi.so"
    # Its header makes any use of these an error.
    unusable = frozenset({"MPI_LB", "MPI_UB"})
    misdeclared = frozenset()
    # No handle refers to that object.
    its_own = r"MPI_COMBINER_\w+_INTEGER|ompi_mpi_ldblcplex"

    def test_its_programs_can_show_their_binding(self):
        shown = Mpi(self.peer.include, self.ours.library).output_of(AFFINITY).split("|")
        given, listed, counts, _, layout, empty_layout, _ = shown
        self.assertRegex(counts, f"hwts: {os.cpu_count()}$")
        self.assertEqual(empty_layout.count("."), os.cpu_count())
        self.assertEqual(given == "not bound", len(os.sched_getaffinity(0)) == os.cpu_count())
        if os.cpu_count() > 1:
            self.assertRegex(listed, r"^socket \d+\[core \d+\[hwt \d\]\]$")
            self.assertEqual((layout.count("B"), layout.replace("B", ".")), (1, empty_layout))

    def test_fortran_numbers_are_equal(self):
        fortran = "".join(file.read_text() for file in self.peer.include.glob("mpif-*handles.h"))
        theirs = dict(re.findall(r"parameter \((\w+)=(\d+)\)", fortran))
        calls = {}
        for handle in (each for kind in read_handles() for each in kind.of(self.abi) if each.name in theirs):
            calls[f"{handle.c_type.replace('Datatype', 'Type')}_c2f({handle.name})"] = theirs[handle.name]
        self.assertGreater(len(calls), 90)
        self.assertEqual(values(self.ours, calls), calls)
