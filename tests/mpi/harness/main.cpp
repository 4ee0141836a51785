#include <cstdio>

#include "mpi/harness/harness.hpp"

namespace weft::test {
namespace {

class RankListener : public testing::EmptyTestEventListener {
 public:
  void OnTestStart(const testing::TestInfo& test) override {
    name_ = std::string(test.test_suite_name()) + "." + test.name();
    // A job that hangs then shows where.
    if (rank_ == 0) std::printf("%s\n", name_.c_str());
    std::fflush(stdout);
  }

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (result.passed()) return;
    has_failed_ = true;
    std::fprintf(stderr, "FAILED on rank %d: %s\n%s:%d: %s\n", rank_, name_.c_str(),
                 result.file_name() != nullptr ? result.file_name() : "", result.line_number(),
                 result.message());
  }

  void OnTestEnd(const testing::TestInfo& /*test*/) override {
    // The others may be waiting for something that this rank left undone.
    if (has_failed_) MPI_Abort(MPI_COMM_WORLD, 1);
    MPI_Barrier(MPI_COMM_WORLD);
  }

 private:
  int rank_ = rank_in(MPI_COMM_WORLD);
  std::string name_;
  bool has_failed_ = false;
};

}  // namespace
}  // namespace weft::test

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  testing::InitGoogleTest(&argc, argv);
  if (const std::string filter = GTEST_FLAG_GET(filter); weft::test::size_of(MPI_COMM_WORLD) == 1) {
    GTEST_FLAG_SET(filter, filter + (filter.find('-') == std::string::npos ? "-" : ":") + "*Pair.*");
  }

  testing::UnitTest& tests = *testing::UnitTest::GetInstance();
  delete tests.listeners().Release(tests.listeners().default_result_printer());
  tests.listeners().Append(new weft::test::RankListener);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  if (tests.test_to_run_count() != 0) return status;
  std::fprintf(stderr, "The filter chose no test.\n");
  return 1;
}
