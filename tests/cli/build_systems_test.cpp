#include "launch/jobs.hpp"

namespace weft::test {
namespace {

constexpr std::string_view hello = R"(
#include <mpi.h>
#include <stdio.h>
int main(int argc, char** argv) {
  int size = 0;
  MPI_Init(&argc, &argv);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  printf("one of %d\n", size);
  return MPI_Finalize();
}
)";

/// A project that is built with a copy of Weft, moved to a folder with an awkward name.
class MovedTree : public testing::Test {
 protected:
  void SetUp() override {
    scratch.write("hello.c", hello);
    scratch.write("hello.cpp", hello);
    ASSERT_TRUE(printed(run({.words = {"cp", "-a", staged(""), prefix}}), {}));
  }

  [[nodiscard]] Outcome shell(const std::string& script) const {
    return run({.words = {"sh", "-ec", script},
                .environment = {"PATH=" + prefix + "/bin:" + std::getenv("PATH"), "CC", "CXX", "MPICH_CC",
                                "OMPI_CC"},
                .directory = scratch.path(),
                .limit = std::chrono::seconds(55)});
  }

  /// The script must leave ./hello, which has to find the copy's library with and without a launcher.
  void expect_builds(const std::string& script) const {
    const Outcome build = shell(script);
    ASSERT_EQ(build.status, 0) << build;
    EXPECT_TRUE(printed(shell("./hello; mpiexec -n 2 ./hello"), {"one of 1", "one of 2", "one of 2"}));
    EXPECT_THAT(shell("ldd ./hello").out, testing::HasSubstr(prefix + "/lib/libmpi_abi.so.1"));
  }

  Scratch scratch;
  std::string prefix = scratch.path() + "/my weft";
};

TEST_F(MovedTree, TheWrappersBuildCAndCxx) {
  expect_builds("mpicc -Wall -Werror -c hello.c; mpicc hello.o -o hello");
  expect_builds("rm hello; mpicxx -Wall -Werror hello.cpp -o hello");
  expect_builds(R"sh(rm hello; eval "$(mpicc -show hello.c -o hello)")sh");
}

TEST_F(MovedTree, CMakeFindsIt) {
  scratch.write("CMakeLists.txt", R"(
cmake_minimum_required(VERSION 3.25)
project(Hello C CXX)
find_package(MPI 5.0 REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello MPI::MPI_C)
)");
  expect_builds("cmake -G Ninja .; ninja");
}

TEST_F(MovedTree, MesonFindsIt) {
  scratch.write("meson.build", R"(
project('hello', 'c')
executable('hello', 'hello.c', dependencies: dependency('mpi', language: 'c', method: 'config-tool'))
)");
  expect_builds("meson setup build; ninja -C build; cp build/hello .");
}

TEST_F(MovedTree, AutoconfTakesItAsTheCompiler) {
  scratch.write("configure.ac", R"(
AC_INIT([hello], [1])
AC_PROG_CC([mpicc])
AC_CHECK_HEADER([mpi.h], [], [AC_MSG_ERROR([no header])], [/* Nothing else. */])
AC_CHECK_FUNC([MPI_Init], [], [AC_MSG_ERROR([no library])])
AC_CONFIG_FILES([build.sh])
AC_OUTPUT
)");
  scratch.write("build.sh.in", "@CC@ @CFLAGS@ hello.c -o hello @LIBS@\n");
  expect_builds("autoconf; ./configure; sh build.sh");
}

}  // namespace
}  // namespace weft::test
