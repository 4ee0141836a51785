"""Weft's own mpif.h, modules and mpifort."""

from programs import HERE, MPIFORT, Programs
from toolchain import STAGE, CommandError

STRICT = ("-O2", "-Wall", "-Werror")


class Bindings(Programs):
    def test_mpif_h(self):
        self.assert_passes(STAGE / "bin/mpif77", "classic.F90", "-DHEADER")

    def test_the_module_mpi(self):
        self.assert_passes(STAGE / "bin/mpif90", "classic.F90", *STRICT)

    def test_the_module_mpi_f08(self):
        self.assert_passes(MPIFORT, "modern.f90", *STRICT, "-std=f2018")

    def test_array_sections(self):
        self.assert_passes(MPIFORT, "sections.f90", *STRICT)

    def test_fortran_and_c_in_one_program(self):
        self.here(STAGE / "bin/mpicc", "-c", HERE / "mixed.c", "-o", "c.o")
        self.assert_passes(MPIFORT, "mixed.f", "c.o")
        self.assertEqual(self.here("./program"), "passed\n")

    def test_the_modules_refuse_wrong_arguments(self):
        for module, call in {
            "mpi": "MPI_Barrier(MPI_COMM_WORLD)",
            "mpi_f08": "MPI_Barrier(MPI_INTEGER)",
        }.items():
            with self.subTest(module), self.assertRaisesRegex(CommandError, "Error: .*(ierror|mpi_barrier)"):
                self.build(MPIFORT, self.write("wrong.f90", f"use {module}\ncall {call}\nend"))

    def test_a_section_that_is_too_small_is_named(self):
        source = """use mpi_f08
                    real a(8)
                    call MPI_Init
                    call MPI_Bcast(a(::2), 5, MPI_REAL, 0, MPI_COMM_SELF)
                    end"""
        self.build(MPIFORT, self.write("small.f90", source))
        with self.assertRaisesRegex(
            CommandError, "MPI_Bcast: buffer is an array section of 16 bytes, but 5 of"
        ):
            self.launch(ranks=1)

    def test_cmake_finds_all_three_interfaces(self):
        self.write("hello.f90", "use mpi_f08\ncall MPI_Init\nprint '(a)', 'hello'\ncall MPI_Finalize\nend")
        self.write(
            "CMakeLists.txt",
            """cmake_minimum_required(VERSION 3.25)
            project(Hello Fortran)
            find_package(MPI 5.0 REQUIRED)
            message(STATUS "has ${MPI_Fortran_HAVE_F77_HEADER} ${MPI_Fortran_HAVE_F90_MODULE}")
            add_executable(program hello.f90)
            target_link_libraries(program MPI::MPI_Fortran)""",
        )
        self.assertIn("has TRUE TRUE", self.here("cmake", "-G", "Ninja", f"-DMPI_HOME={STAGE}", "."))
        self.here("ninja")
        self.assertEqual(self.launch(ranks=2), "hello\n" * 2)
