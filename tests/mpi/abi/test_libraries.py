"""What the three libraries and their headers show to a compiler, a linker and a loader."""

import re
import unittest

from toolchain import BUILD, OURS, STAGE, run

TOOL = """
#include <mpi.h>
#include <stdio.h>
static int sends;
int MPI_Isend(const void* buf, int count, MPI_Datatype type, int dest, int tag, MPI_Comm comm,
              MPI_Request* request) {
  ++sends;
  return PMPI_Isend(buf, count, type, dest, tag, comm, request);
}
int main(void) {
  int sent = 42, received = 0;
  MPI_Request request;
  MPI_Init(NULL, NULL);
  MPI_Isend(&sent, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
  MPI_Recv(&received, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Sendrecv_replace(&received, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  printf("%d send of %d", sends, received);
  return MPI_Finalize();
}
"""

BOTH_NAMES = """
#include <dlfcn.h>
#include <stdio.h>
int main(void) {
  void* one = dlopen("%s/libmpi.so.12", RTLD_NOW);
  printf("%%d", one != NULL && one == dlopen("%s/libmpich.so.12", RTLD_NOW));
}
"""


class Libraries(unittest.TestCase):
    def test_the_header_is_c89_and_cxx98(self):
        source = "#include <mpi.h>\nMPI_Comm world = MPI_COMM_WORLD;\n"
        for mpi in OURS.values():
            for language in (["-std=c89"], ["-xc++", "-std=c++98"]):
                mpi.check(source, *language, "-Wall", "-Wextra", "-pedantic", "-Wno-long-long")

    def test_every_call_is_a_weak_alias_of_its_profiling_name(self):
        for mpi in OURS.values():
            symbols = mpi.symbols()
            calls = [name for name in mpi.prototypes() if name.startswith("MPI_")]
            self.assertGreater(len(calls), 690)
            for name in calls:
                self.assertEqual((symbols[name].kind, symbols[f"P{name}"].kind), ("W", "T"), name)
                self.assertEqual(symbols[name].address, symbols[f"P{name}"].address, name)

    def test_nothing_is_exported_that_the_header_does_not_name(self):
        for mpi in OURS.values():
            unnamed = mpi.symbols().keys() - set(re.findall(r"\w+", mpi.header()))
            # The first are for our Fortran library. Open MPI has the others in a header of extensions.
            known = r"weft_fortran_\w+" + r"|P?MPIX_\w+_init" * (mpi is OURS["openmpi"])
            self.assertEqual({name for name in unnamed if not re.fullmatch(known, name)}, set())

    def test_only_the_older_abis_have_the_removed_calls(self):
        having = {abi for abi, mpi in OURS.items() if "MPI_Type_extent" in mpi.symbols()}
        self.assertEqual(having, {"mpich", "openmpi"})

    def test_a_library_has_its_soname_and_loads_little_else(self):
        is_sanitized = re.search(r"^WEFT_SANITIZE:STRING=.", (BUILD / "CMakeCache.txt").read_text(), re.M)
        for mpi in OURS.values():
            dynamic = run("readelf", "-d", mpi.library)
            self.assertIn(f"soname: [{mpi.library.name}]", dynamic)
            if not is_sanitized:
                self.assertNotRegex(dynamic, r"libstdc\+\+|libfmt|libhwloc")

    def test_a_tool_sees_the_programs_calls_and_no_others(self):
        for mpi in OURS.values():
            self.assertEqual(mpi.output_of(TOOL), "1 send of 42")

    def test_both_of_mpichs_names_are_one_library(self):
        folder = STAGE / "lib/weft/mpich"
        self.assertEqual(OURS["mpich"].output_of(BOTH_NAMES % (folder, folder)), "1")
