// The SQLite store: what it keeps, and what it refuses.

#include <csignal>
#include <random>

#include "cluster/daemon.hpp"

namespace weft::test {
namespace {

using namespace management;

TEST(Store, KeepsWhatWasAcknowledgedThroughKillsAtAnyMoment) {
  const User user;
  std::mt19937 dice(1);
  // Each writer counts, in a configuration of its own whose text is its version.
  std::array<std::atomic<std::uint64_t>, 3> acknowledged{};
  const auto type_of = [](std::size_t writer) { return "TYPE" + std::to_string(writer); };
  const auto text_of = [](std::uint64_t version) { return std::to_string(version) + std::string(9000, '.'); };
  for (int round = 0; round < 12; ++round) {
    {
      const Process infant(Daemon::command(user));
      std::this_thread::sleep_for(dice() % 40 * 1ms);
    }
    Daemon daemon(Daemon::command(user));
    std::atomic<bool> is_alive = true;
    std::atomic<int> writing = 0;
    std::vector<std::jthread> writers;
    writers.reserve(acknowledged.size());
    for (std::size_t writer = 0; writer < acknowledged.size(); ++writer) {
      writers.emplace_back([&, writer] {
        Follower follower =
            Follower::open({daemon.address}, "", [&](Instant) { return is_alive.load(); }).value();
        const Result<Config> found = follower.ask(get_config, type_of(writer), in_good_time());
        std::uint64_t version = found ? found->version : 0;
        EXPECT_THAT(version - acknowledged[writer], testing::AnyOf(0, 1));
        EXPECT_TRUE(!found || found->text == text_of(version));
        for (const std::uint64_t first = ++version;
             follower.order(set_config, {type_of(writer), text_of(version)}, in_good_time()); ++version) {
          acknowledged[writer] = version;
          if (version == first) ++writing;
        }
      });
    }
    EXPECT_TRUE(eventually([&] { return writing == std::ssize(acknowledged); }));
    std::this_thread::sleep_for(dice() % 20'000 * 1us);
    daemon.end_with(SIGKILL);
    is_alive = false;
  }
}

class Damage : public testing::Test {
 protected:
  Damage() {
    Daemon daemon(Daemon::command(user));
    daemon.ask({"register-node", "100", "META"});
    EXPECT_TRUE(failed_with(run(Daemon::command(user)), 1, "store.db is in use"));
    EXPECT_EQ(daemon.end_with(SIGTERM), 0);
    sound = contents_of(file);
  }

  void expect_refusal(const std::string& saying) const {
    const std::string before = contents_of(file);
    EXPECT_TRUE(failed_with(run(Daemon::command(user)), 1, saying));
    EXPECT_TRUE(contents_of(file) == before) << saying;
    write_file(file, sound);
  }

  User user;
  const std::string file = user.home + "/store.db";
  std::string sound;
};

TEST_F(Damage, IsNamedAndTheFileIsLeftAsItIs) {
  write_file(file, "This is a text, which somebody has named by mistake.\n");
  expect_refusal("store.db is damaged");
  write_file(file, sound.substr(0, sound.size() / 2));
  expect_refusal("store.db is damaged");
  write_file(file, std::string(sound).replace(sound.find("META"), 4, "BETA"));
  expect_refusal("its entry 'nodes/100' cannot be read");
  for (const auto& [sql, saying] :
       std::map<std::string, std::string>{{"UPDATE entries SET value = '2' WHERE key = 'format'",
                                           "has format 2, and this release reads only format 1"},
                                          {"DROP TABLE entries", "store.db is damaged"},
                                          {"PRAGMA application_id = 0", "another program's database"}}) {
    ASSERT_EQ(run({.words = {"sqlite3", file, sql}}).status, 0);
    expect_refusal(saying);
  }
  EXPECT_THAT(Daemon(Daemon::command(user)).ask({"list-nodes"}),
              testing::ContainsRegex("\n1 +MGMTD [^\n]*\n100 +META"));
}

TEST_F(Damage, OfAFullDiskRefusesTheChangeAndKeepsTheRest) {
  Command cramped = Daemon::command(user);
  cramped.words.insert(cramped.words.begin(), {"sh", "-c", R"(ulimit -f 200; exec "$@")", "sh"});
  cramped.environment = {"WEFT_LINKS=tcp"};  // The limit holds for shared memory too.
  const Daemon daemon(cramped);
  write_file(user.home + "/big", std::string(400'000, 'x'));
  EXPECT_TRUE(
      failed_with(daemon.admin({"set-config", "META", user.home + "/big"}), 1, "the store store.db: "));
  EXPECT_TRUE(failed_with(daemon.admin({"get-config", "META"}), 1, "has no configuration"));
  daemon.ask({"disable-node", "100"});
}

}  // namespace
}  // namespace weft::test
