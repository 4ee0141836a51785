#include <csignal>

#include "api/user.hpp"
#include "support/command.hpp"

namespace weft::test {
namespace {

TEST(BlockExample, GetsItsBlocksBackOnEachLink) {
  const User user;
  Process server({.words = {EXAMPLES "/block_server", free_port}});
  ASSERT_TRUE(server.wait_for_output("\n"));
  const std::string address = lines_of(server.output_so_far())[0];
  for (const std::string link : {"shm", "tcp"}) {
    const Outcome outcome =
        run({.words = {EXAMPLES "/block_client", address}, .environment = {"WEFT_LINKS=" + link}});
    EXPECT_EQ(outcome.out, "16 of 16 blocks came back intact over " + link + "\n") << outcome;
  }
  ::kill(server.pid(), SIGTERM);
  EXPECT_EQ(server.finish().status, 0);
}

}  // namespace
}  // namespace weft::test
