#include "launch/jobs.hpp"

namespace weft::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const std::string steps = "init count finalize";
const Words two_on_weft(2, "Weft sums 2");

class Redirecting : public testing::TestWithParam<std::string> {
 protected:
  static std::string actor(const std::string& kind) { return built("actor_" + GetParam() + kind); }
  static std::string vendor_library() { return GetParam() == "mpich" ? VENDOR_mpich : VENDOR_openmpi; }
  static std::string vendor_folder() { return vendor_library().substr(0, vendor_library().rfind('/')); }
};

TEST_P(Redirecting, AProgramRunsOnWeftWhereverItLooksForMpi) {
  for (const char* kind : {"", "_rpath", "_library"}) {
    Command command = job({"-n 2", actor(kind), steps});
    command.environment = {"LD_LIBRARY_PATH=" + vendor_folder()};
    EXPECT_TRUE(printed(run(command), two_on_weft)) << kind;
  }
}

TEST_P(Redirecting, OnlyAProgramThatNeedsItGetsTheAuditModule) {
  const Words ask{"system=echo ${LD_AUDIT:-none}"};
  EXPECT_THAT(lines_of(run(job({actor("")}, ask)).out), Contains("none"));
  EXPECT_THAT(run(job({actor("_rpath")}, ask)).out, HasSubstr("libweft-audit.so"));
}

TEST_P(Redirecting, ItHoldsThroughAScriptThatSetsItsOwnLibraryPath) {
  const Scratch scratch;
  const std::string script =
      scratch.write("job.sh", "#!/bin/sh\nLD_LIBRARY_PATH=" + vendor_folder() + " \"$@\"\n", true);
  EXPECT_TRUE(printed(run(job({"-n 2", script, actor(""), steps})), two_on_weft));
}

TEST_P(Redirecting, ItHoldsThroughPython) {
  const std::string program = "import subprocess, sys; subprocess.run(sys.argv[1:], check=True)";
  EXPECT_TRUE(printed(run(job({"-n 2 python3 -c"}, {program, actor("_rpath"), "init", "count", "finalize"})),
                      two_on_weft));
}

TEST_P(Redirecting, ItHoldsForDlopenOfTheVendorsOwnFile) {
  const std::string program = R"(
import ctypes, sys
mpi = ctypes.CDLL(sys.argv[1])
text = ctypes.create_string_buffer(8192)
mpi.MPI_Init(None, None)
mpi.MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
print(b"Weft" in text.value, mpi.MPI_Finalize())
)";
  EXPECT_TRUE(printed(run(job({"-n 2 python3 -c"}, {program, vendor_library()})), Words(2, "True 0")));
}

TEST_P(Redirecting, ItHoldsThroughGdb) {
  const Outcome outcome = run(job({"-n 2 gdb -nx -batch -ex run --args", actor("_rpath"), steps}));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(lines_of(outcome.out), Contains("Weft sums 2").Times(2));
}

TEST_P(Redirecting, AProfilingToolStillSeesTheCalls) {
  const Scratch scratch;
  const std::string source = scratch.write("tool.c", R"(
int puts(const char*), PMPI_Finalize(void);
int MPI_Finalize(void) { puts("tool"); return PMPI_Finalize(); })");
  const std::string tool = scratch.path() + "/tool.so";
  ASSERT_TRUE(printed(run({.words = {"cc", "-shared", "-fPIC", source, vendor_library(), "-o", tool}}), {}));
  EXPECT_TRUE(printed(run(job({"-n 2 -genv LD_PRELOAD", tool, actor("_rpath"), steps})),
                      {"Weft sums 2", "Weft sums 2", "tool", "tool"}));
}

INSTANTIATE_TEST_SUITE_P(, Redirecting, testing::Values("mpich", "openmpi"),
                         [](const auto& run) { return run.param; });

/// Builds `program` in the scratch folder, linked to a library with this soname and source.
std::string build_with_library(const Scratch& scratch, const std::string& soname, const std::string& source) {
  scratch.write("library.c", source);
  scratch.write("program.c",
                "int puts(const char*), f(void); int main(int, char** v) { puts(v[1]); return f(); }");
  const std::string script =
      R"(cc -shared -fPIC library.c -o $0 -Wl,-soname,$0 && cc -std=c2x program.c ./$0 -o program -Wl,-rpath,"$PWD")";
  EXPECT_TRUE(printed(run({.words = {"sh", "-c", script, soname}, .directory = scratch.path()}), {}));
  return scratch.path() + "/program";
}

TEST(Redirection, ALibraryWithMuchStaticThreadStorageStillLoads) {
  for (const std::string size : {"400", "900", "2600", "800000"}) {
    const Scratch scratch;
    const std::string program =
        build_with_library(scratch, "libgreedy.so",
                           "__attribute__((tls_model(\"initial-exec\"))) __thread char room[" + size +
                               "]; int f(void) { return room[9]; }");
    EXPECT_TRUE(printed(
        run(shell_job("-n 1", "echo before; " + program + " once; echo ${GLIBC_TUNABLES:-untouched}")),
        {"before", "once", "untouched"}))
        << size;
  }
}

TEST(Redirection, AnMpiThatWeftCannotStandInForIsRefused) {
  const Scratch scratch;
  const std::string program = build_with_library(scratch, "libmpi.so.20", "int f(void) { return 0; }");
  EXPECT_TRUE(failed_with(run(job({"-n 2", program, "started"})), 126, "it needs libmpi.so.20"));
}

TEST(Redirection, AProgramStartedAloneIsAJobOfOne) {
  EXPECT_TRUE(
      printed(run({.words = {built("actor_standard"), "init", "count", "finalize"}}), {"Weft sums 1"}));
}

TEST(Redirection, ProgramsOfAllThreeAbisShareOneJob) {
  const Outcome outcome = run(job({built("actor_standard"), steps, ":", built("actor_mpich"), steps, ":",
                                   built("actor_openmpi"), steps}));
  EXPECT_TRUE(printed(outcome, Words(3, "Weft sums 3")));
}

}  // namespace
}  // namespace weft::test
