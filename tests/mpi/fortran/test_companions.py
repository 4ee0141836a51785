"""Fortran and C++ programs from Debian's MPICH and Open MPI run on Weft, or are told what to do."""

import re
from pathlib import Path

from programs import RPATH, Programs
from toolchain import STAGE, CommandError, Mpi, installed

F08_LIBRARY = "subroutine start\nuse mpi_f08\ncall MPI_Init\nend"
F08_IF_ASKED = """use mpi
if (command_argument_count() > 0) call start
call MPI_Init(i)
call MPI_Finalize(i)
print '(a)', 'ran'
end"""
VERSION_IN_CXX = """#include <mpi.h>
#include <cstdio>
int main() {
  char version[MPI_MAX_LIBRARY_VERSION_STRING];
  int length;
  MPI_Init(0, 0);
  MPI_Get_library_version(version, &length);
  std::printf("%.4s\\n", version);
  return MPI_Finalize();
}"""
REBUILD = "another MPI's module mpi_f08.*Rebuild it with Weft's mpifort"


class Companions:
    def test_mpif_h_even_with_an_rpath(self):
        flags = [f"-D{self.abi.upper()}", "-DHEADER", "-fallow-argument-mismatch", RPATH]
        self.assert_passes(f"mpif90.{self.abi}", "classic.F90", *flags)

    def test_the_module_mpi(self):
        self.assert_passes(f"mpif90.{self.abi}", "classic.F90", f"-D{self.abi.upper()}", "-Wl,--no-as-needed")

    def test_its_mpi_f08_is_refused_with_advice(self):
        self.build(f"mpif90.{self.abi}", self.write("a.f90", F08_LIBRARY + "\ncall start\nend"))
        with self.assertRaisesRegex(CommandError, f"cannot run '.*/program'.*{REBUILD}"):
            self.launch()

    def test_a_library_may_use_its_mpi_f08_until_it_is_called(self):
        wrapper = f"mpif90.{self.abi}"
        self.build(wrapper, "-shared", "-fPIC", "-Wl,-z,now", self.write("library.f90", F08_LIBRARY))
        library = (self.folder / "program").rename(self.folder / "library.so")
        self.build(wrapper, self.write("main.f90", F08_IF_ASKED), library)
        self.assertEqual(self.launch(ranks=1), "ran\n")
        with self.assertRaisesRegex(CommandError, REBUILD):
            self.launch("./program", "call", ranks=1)

    def test_cxx_with_the_c_interface(self):
        self.build(f"mpicxx.{self.abi}", "-Wl,--no-as-needed,-z,now", self.write("a.cpp", VERSION_IN_CXX))
        self.assertRegex(self.here("readelf", "-d", "program"), r"libmpi(chcxx|_cxx)\.so")
        self.assertEqual(self.launch(ranks=2), "Weft\n" * 2)

    def test_the_cxx_classes_are_refused_with_advice(self):
        source = "#include <mpi.h>\nint main() { MPI::Init(); return MPI::COMM_WORLD.Get_rank(); }"
        self.build(f"mpicxx.{self.abi}", self.write("a.cpp", source))
        with self.assertRaisesRegex(CommandError, "Change it to the C interface"):
            self.launch()

    def test_we_export_all_of_its_routines(self):
        installed(self.package, self.library)
        peer = Mpi(Path(), Path(self.here("gcc", f"-print-file-name={self.library}").strip()))
        theirs = {name for name in peer.symbols() if re.fullmatch(self.routines, name)}
        ours = Mpi(Path(), STAGE / "lib/weft" / self.abi / self.library).symbols()
        self.assertGreater(len(theirs), 400)
        self.assertEqual(theirs - ours.keys(), set())


class Mpich(Companions, Programs):
    abi, package, library = "mpich", "mpich", "libmpichfort.so.12"
    routines = r"mpi_\w*[a-z]_|__mpi_sizeofs_MOD_\w+|__mpi_constants_MOD_[a-z]+"


class OpenMpi(Companions, Programs):
    abi, package, library = "openmpi", "ompi-c", "libmpi_mpifh.so.40"
    routines = r"mpi_\w*[a-z\d]_"
