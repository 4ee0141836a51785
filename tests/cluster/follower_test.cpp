// How a client looks for the primary, among daemons that the test plays.

#include <deque>
#include <weft/rpc.hpp>

#include "cluster/daemon.hpp"

namespace weft::test {
namespace {

using namespace management;

class Search : public testing::Test {
 protected:
  /// With no ruling it never answers.
  std::string add_daemon(const std::optional<Ruling>& ruling,
                         const rpc::Options& options = {.spins = false}) {
    const rpc::Server& server = daemons.emplace_back(rpc::Server::listen(free_port, options).value());
    const auto answer = [this, ruling](rpc::Nothing, rpc::Deferred<Answer<rpc::Nothing>> call) {
      if (ruling) return call.reply(Answer<rpc::Nothing>{*ruling});
      unanswered.push_back(std::move(call));
      ++calls_to_the_silent;
    };
    server.serve(find_primary, answer).value();
    server.start().value();
    return server.address();
  }

  User user;
  std::atomic<int> calls_to_the_silent = 0;
  std::deque<rpc::Deferred<Answer<rpc::Nothing>>> unanswered;
  std::deque<rpc::Server> daemons;
};

TEST_F(Search, WaitsForASilentPrimaryOnceInARoundHoweverManyNameIt) {
  const std::string silent = add_daemon(std::nullopt);
  const Ruling sent_on{Verdict::not_primary, silent};
  const Words servers{add_daemon(sent_on), silent, add_daemon(sent_on), add_daemon(Ruling{})};
  EXPECT_TRUE(follower_of(servers).ask(find_primary, {}, in_good_time()));
  EXPECT_LE(calls_to_the_silent, 1);
}

TEST_F(Search, GoesOnPastADaemonWithAnotherKeyOrABadAddressButReportsItIfThereIsNoPrimary) {
  const std::string foreign = add_daemon(Ruling{}, {.key_file = user.home + "/other", .spins = false});
  const std::string confused = add_daemon(Ruling{Verdict::not_primary, "head:7000"});
  EXPECT_TRUE(follower_of({foreign, confused, add_daemon(Ruling{})}).ask(find_primary, {}, in_good_time()));
  EXPECT_TRUE(fails(follower_of({foreign}).ask(find_primary, {}, in_good_time()), Errc::denied));
}

}  // namespace
}  // namespace weft::test
