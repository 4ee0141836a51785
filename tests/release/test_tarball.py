"""The tarball, unpacked and moved, is all that a user needs."""

import os
import re
import unittest

from release import BUILD, SOURCE, is_elf, plain_files, run, scratch

C = """
#include <mpi.h>
#include <stdio.h>
int main(void) {
  int one = 1, sum = 0;
  MPI_Init(NULL, NULL);
  MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  printf("%d\\n", sum);
  return MPI_Finalize();
}
"""

FORTRAN = """
program hello
  use mpi_f08
  integer :: sum
  call MPI_Init()
  call MPI_Allreduce(1, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  print '(i0)', sum
  call MPI_Finalize()
end
"""

NATIVE = """
#include <weft/abi.h>
#include <cstdio>
int main() { std::puts(weft_last_error() != nullptr ? "linked" : "broken"); }
"""

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(Hello C CXX Fortran)
find_package(MPI 5.0 REQUIRED)
set(sources hello.c hello.cpp hello.f90)
set(languages C CXX Fortran)
foreach(source language IN ZIP_LISTS sources languages)
  add_executable(hello_${language} ${source})
  target_link_libraries(hello_${language} MPI::MPI_${language})
endforeach()
find_package(weft 0.1 REQUIRED)
add_executable(native native.cpp)
target_link_libraries(native Weft::weft)
"""


class Tarball(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.work = scratch()
        run("cpack", "-G", "TGZ", "--config", BUILD / "CPackConfig.cmake", "-B", cls.work / "packed")
        run("tar", "xf", *cls.work.glob("packed/*.tar.gz"), "-C", cls.work)
        (unpacked,) = cls.work.glob("weft-*")
        cls.tree = unpacked.rename(cls.work / "moved")
        for name, text in {"hello.c": C, "hello.cpp": C, "hello.f90": FORTRAN, "native.cpp": NATIVE}.items():
            (cls.work / name).write_text(text)

    def shell(self, script, **variables):
        path = f"{self.tree}/bin:{os.environ['PATH']}"
        return run("sh", "-ec", script, folder=self.work, PATH=path, **variables)

    def test_no_file_names_where_it_was_made(self):
        files = plain_files(self.tree)
        self.assertGreater(len(files), 50)
        for file in files:
            for folder in (BUILD, SOURCE, self.work):
                # Not as the end of a relative path, since a checkout may be in /weft or /src.
                pattern = rb"(?<![\w.~}/-])" + re.escape(bytes(folder)) + b"/"
                if bytes(folder) in (data := file.read_bytes()):
                    self.assertIsNone(re.search(pattern, data), f"{file} names {folder}")

    def test_links_and_run_paths_stay_inside(self):
        for path in self.tree.rglob("*"):
            self.assertTrue(path.resolve(strict=True).is_relative_to(self.tree.resolve()), path)
        for file in filter(is_elf, plain_files(self.tree)):
            for folders in re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", run("readelf", "-d", file)):
                self.assertRegex(folders, r"^\$ORIGIN[^:]*$", file)

    def test_its_commands_run(self):
        self.assertIn(f", in {self.tree.resolve()}\n", self.shell("weft info"))
        self.assertIn("is correct", self.shell("weft bench --sizes 8 --time 1"))
        self.assertIn("list-nodes", self.shell("weft mgmtd --help; weft admin --help"))
        self.assertIn(str(self.tree), self.shell("man -w weft"))

    def test_the_manual_has_no_dead_link(self):
        pages = list((self.tree / "share/doc/weft").rglob("*.md"))
        self.assertGreater(len(pages), 20)
        for page in pages:
            for target in re.findall(r"\]\(([\w./-]+)[#)]", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name} links to {target}")

    def test_the_wrappers_show_it(self):
        for wrapper in ("mpicc", "mpicxx", "mpifort"):
            for question in ("-show", "--showme"):
                self.assertIn(f" -L{self.tree.resolve()}/lib ", self.shell(f"{wrapper} {question}"))

    def test_cmake_finds_mpi_for_each_language_and_the_native_api(self):
        (self.work / "CMakeLists.txt").write_text(PROJECT)
        self.shell("cmake -G Ninja -B out; ninja -C out")
        for program in ("out/hello_C", "out/hello_CXX", "out/hello_Fortran"):
            self.assertEqual(self.shell(f"mpiexec -n 2 {program}"), "2\n2\n")
            self.assertIn(f"{self.tree.resolve()}/lib/libmpi_abi.so.1", self.shell(f"ldd {program}"))
        self.assertEqual(self.shell("out/native"), "linked\n")

    def test_pkg_config_finds_the_native_api(self):
        script = "c++ native.cpp -o native $(pkg-config --cflags --libs weft); ./native"
        self.assertEqual(self.shell(script, PKG_CONFIG_PATH=self.tree / "lib/pkgconfig"), "linked\n")
