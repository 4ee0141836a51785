// `weft mgmtd`, `weft agent` and `weft admin`, as an administrator uses them.

#include <netinet/in.h>
#include <sys/prctl.h>
#include <csignal>

#include "cluster/daemon.hpp"
#include "support/kernel.hpp"
#include "support/memory_cap.hpp"
#include "support/slowdown.hpp"

namespace weft::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// shm, tcp, e810, or two real devices such as rxe0_to_rxe1.
class Churn : public testing::TestWithParam<std::string> {
 public:
  // The daemon inherits this. A huge page, which the kernel makes when it likes, would look like a leak.
  static void SetUpTestSuite() { ::prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0); }

 protected:
  [[nodiscard]] Words environment(bool of_daemon) const {
    const std::string& kind = GetParam();
    Words all{"WEFT_LINKS=" + link, "ASAN_OPTIONS=verify_asan_link_order=0"};
    if (const std::size_t middle = kind.find("_to_"); middle != std::string::npos)
      all.push_back("WEFT_DEVICES=" + (of_daemon ? kind.substr(middle + 4) : kind.substr(0, middle)));
    if (kind == "e810") {
      std::ignore = run({.words = {"touch", user.home + "/fabric"}});
      all.insert(all.end(), {"LD_PRELOAD=" VERBS_STAND_IN, "FAKE_VERBS_CARDS=e810_roce",
                             "FAKE_VERBS_FABRIC=" + user.home + "/fabric"});
    }
    return all;
  }

  [[nodiscard]] Command client(const std::string& name, const Words& arguments) const {
    Command command = daemon.client(name, arguments);
    command.environment = environment(false);
    return command;
  }

  [[nodiscard]] long on_link(const std::string& metric) const {
    return daemon.metric(metric + "{link=\"" + link + "\"}");
  }
  [[nodiscard]] std::string of_daemon(const char* file) const {
    return "/proc/" + std::to_string(daemon.pid()) + file;
  }
  [[nodiscard]] long descriptors() const {
    return std::distance(std::filesystem::directory_iterator(of_daemon("/fd")), {});
  }
  [[nodiscard]] long kilobytes() const {
    const std::string status = contents_of(of_daemon("/status"));
    return std::stol(status.substr(status.find("RssAnon:") + 8));
  }

  void list_nodes(int times) const {
    for (; times > 0; --times) {
      const Outcome outcome = run(client("admin", {"list-nodes"}));
      ASSERT_TRUE(outcome.status == 0 && outcome.err.empty()) << outcome;
      ASSERT_THAT(outcome.out, ContainsRegex("\n100 +META +HEARTBEAT_CONNECTING "));
    }
  }

  User user;
  const std::string link = GetParam() == "shm" || GetParam() == "tcp" ? GetParam() : "verbs";
  // Well under the clients' 10 s, or their own probes would leave the daemon no silence to probe.
  const int liveness = std::clamp(slowdown(), 2, 6);
  Daemon daemon{Daemon::command(
      user,
      "heartbeat_interval = 3600\nheartbeat_timeout = 10800\nliveness = " + std::to_string(liveness) +
          (link == "verbs" ? "\nlisten = 'RDMA://127.0.0.1:0'" : ""),
      environment(true))};
};

TEST_P(Churn, OfClientsLeavesTheDaemonAsItWas) {
  if (GetParam() == "e810" && !kernel_copies_between_processes())
    GTEST_SKIP() << "the fake cards need process_vm_writev";
  const int listings = slowdown() > 1 ? 5 : 100;
  ASSERT_EQ(run(client("admin", {"register-node", "100", "META"})).status, 0);
  Process idle(client("agent", {"--id", "7", "--type", "STORAGE"}));
  ASSERT_TRUE(idle.wait_for_output("joined"));
  list_nodes(listings / 5);
  ASSERT_TRUE(eventually([&] { return on_link("weft_rpc_clients") == 1; }));
  const auto [descriptors_before, kilobytes_before] = std::pair(descriptors(), kilobytes());

  list_nodes(listings - listings / 5);
  Process stopped(client("admin", {"list-nodes", "--watch"}));
  Process killed(client("admin", {"list-nodes", "--watch"}));
  ASSERT_TRUE(stopped.wait_for_output("META") && killed.wait_for_output("META"));
  ::kill(stopped.pid(), SIGSTOP);
  ::kill(killed.pid(), SIGKILL);
  const long probes = on_link("weft_rpc_probes_total");
  EXPECT_TRUE(eventually(
      [&] { return on_link("weft_rpc_probes_total") > probes && on_link("weft_rpc_clients") == 1; }));

  ::kill(stopped.pid(), SIGKILL);  // Until then it may read shared memory, so one descriptor watches it.
  EXPECT_GT(on_link("weft_rpc_calls_total"), listings);
  EXPECT_TRUE(eventually([&] { return descriptors() <= descriptors_before; })) << descriptors();
#ifndef __SANITIZE_ADDRESS__  // Which holds freed memory back, and looks for leaks at the exit.
  // The figure includes qemu-user's own table of pages, which keeps every mapping that there has been.
  if (link != "shm" || std::getenv("QEMU_LD_PREFIX") == nullptr) {
    EXPECT_LT(kilobytes(), kilobytes_before + 256);
  }
#endif
  std::cout << "descriptors " << descriptors_before << " -> " << descriptors() << ", KiB " << kilobytes_before
            << " -> " << kilobytes() << "\n";
  ::kill(idle.pid(), SIGTERM);
  EXPECT_EQ(idle.finish().status, 0);
  EXPECT_EQ(daemon.end_with(SIGTERM), 0) << daemon.log();
}

Words kinds_of_link() {
  const char* devices = std::getenv("VERBS_TEST_DEVICES");
  return devices != nullptr ? Words{devices} : Words{"shm", "tcp", "e810"};
}

INSTANTIATE_TEST_SUITE_P(, Churn, testing::ValuesIn(kinds_of_link()),
                         [](const auto& run) { return run.param; });

class Commands : public testing::Test {
 protected:
  [[nodiscard]] bool comes_to_list(const std::string& pattern) const {
    return eventually([&] { return testing::Value(daemon.ask({"list-nodes"}), ContainsRegex(pattern)); });
  }

  User user;
  Daemon daemon{Daemon::command(user, "heartbeat_interval = 0.05\nheartbeat_timeout = 2")};
};

TEST_F(Commands, TakeANodeThroughItsLife) {
  EXPECT_THAT(daemon.ask({"list-nodes"}),
              ContainsRegex(
                  "^Id +Type +Status +Hostname +Pid +Tags +LastHeartbeatTime +ConfigVersion +ReleaseVersion\n"
                  "1 +MGMTD +PRIMARY_MGMTD +[^ ]+ +" +
                  std::to_string(daemon.pid()) + " +- +20.*Z +0 +" WEFT_VERSION));
  Process watcher(daemon.client("admin", {"list-nodes", "--watch", "--json"}));
  const std::string file = user.home + "/meta.toml";
  write_file(user.home + "/given", "size = 1\n");
  EXPECT_THAT(daemon.ask({"set-config", "meta", user.home + "/given"}), HasSubstr("META is at version 1"));
  const Command agent_command =
      daemon.client("agent", {"--id", "100", "--type", "META", "--config-file", file});
  Process agent(agent_command);
  ASSERT_TRUE(agent.wait_for_output("joined as node 100"));
  EXPECT_EQ(contents_of(file), "size = 1\n");

  Command second = daemon.client("admin", {"set-config", "META", "-"});
  second.input = "size = 2\n";
  EXPECT_EQ(run(second).status, 0);
  ASSERT_TRUE(agent.wait_for_output("configuration 2"));
  EXPECT_EQ(contents_of(file), second.input);
  EXPECT_EQ(daemon.ask({"get-config", "META"}), second.input);
  EXPECT_EQ(daemon.ask({"get-config", "META", "--json"}),
            R"({"Type":"META","ConfigVersion":2,"Text":"size = 2\n"})"
            "\n");
  daemon.ask({"set-tags", "100", "rack=7", "role=a=b"});
  EXPECT_TRUE(comes_to_list("100 +META +HEARTBEAT_CONNECTED .* " + std::to_string(agent.pid()) +
                            " +rack=7,role=a=b +20.*Z +2 "));
  EXPECT_TRUE(watcher.wait_for_output(R"("Tags":{"rack":"7","role":"a=b"})"));
  EXPECT_TRUE(failed_with(daemon.admin({"unregister-node", "100"}), 1, "Stop it first"));

  daemon.ask({"disable-node", "100"});
  EXPECT_TRUE(agent.wait_for_output("lost contact: node 100 is disabled"));
  EXPECT_TRUE(comes_to_list("100 +META +DISABLED"));
  daemon.ask({"enable-node", "100"});
  EXPECT_TRUE(agent.wait_for_output("in contact again"));
  ::kill(agent.pid(), SIGKILL);
  EXPECT_TRUE(comes_to_list("100 +META +HEARTBEAT_FAILED"));
  daemon.ask({"unregister-node", "100"});
  EXPECT_THAT(daemon.ask({"list-nodes"}), Not(HasSubstr("META")));
}

TEST_F(Commands, KeepControlCharactersAsText) {
  // NOLINTNEXTLINE(misc-misleading-bidirectional): that character is among those tested.
  const std::string nasty = "a\n\x1b[2J\"\\\xc2\x9b\xff\xe2\x80\xaeé";
  Process agent(daemon.client("agent", {"--id", "5", "--type", "META", "--hostname", nasty}));
  ASSERT_TRUE(agent.wait_for_output("joined"));
  daemon.ask({"set-tags", "5", "\t=" + nasty});

  const std::string shown = R"(a\x0a\x1b[2J"\\\xc2\x9b\xff\xe2\x80\xaeé)";
  EXPECT_THAT(lines_of(daemon.ask({"list-nodes"})),
              testing::ElementsAre(testing::_, testing::_,
                                   AllOf(HasSubstr(" " + shown + " "), HasSubstr("\\x09=" + shown))));
  const std::string quoted = R"("a\n\u001b[2J\"\\\u009b\ufffd\u202e\u00e9")";
  EXPECT_THAT(daemon.ask({"list-nodes", "--json"}),
              AllOf(HasSubstr("\"Hostname\":" + quoted), HasSubstr("{\"\\t\":" + quoted)));
  const std::string label = R"("a\\x0a\\x1b[2J\"\\\\\\xc2\\x9b\\xff\\xe2\\x80\\xaeé")";
  EXPECT_THAT(daemon.metrics(),
              AllOf(HasSubstr("hostname=" + label), HasSubstr(R"(name="\\x09",value=)" + label + "} 1\n")));
}

TEST_F(Commands, RefuseMistakesWithTheCauseAndChangeNothing) {
  const MemoryCap cap(128);
  const MemoryCap daemons_cap(32, daemon.pid());
  Words many_tags{"set-tags", "100"};
  for (int tag = 0; tag < 33; ++tag) many_tags.push_back("tag" + std::to_string(tag) + "=1");
  daemon.ask({"register-node", "100", "META"});
  write_file(user.home + "/big", std::string(management::largest_config + 1, 'x'));
  for (const auto& [arguments, status, saying] : std::vector<std::tuple<Words, int, std::string>>{
           {{"register-node", "100", "STORAGE"}, 1, "node 100 is registered as META"},
           {{"register-node", "-3", "META"}, 2, "not a node id"},
           {{"register-node", "3", "ME TA"}, 1, "not a node type"},
           {{"register-node", "3", std::string(33, 'A')}, 1, "1 to 32 letters"},
           {many_tags, 1, "at most 32 tags"},
           {{"set-config", "META", "/dev/zero"}, 2, "more than the 524288 bytes"},
           {{"disable-node", "9"}, 1, "node 9 is not registered"},
           {{"disable-node", "1"}, 1, "cannot be disabled"},
           {{"set-tags", "100", "rack"}, 2, "not NAME=VALUE"},
           {{"set-tags", "100", "rack=" + std::string(256, 'x')}, 1, "255 bytes"},
           {{"get-config", "META"}, 1, "has no configuration"},
           {{"set-config", "META", user.home + "/big"}, 2, "more than the 524288 bytes"},
           {{"set-config", "META", user.home}, 2, "Is a directory"},
           {{"--key-file", user.home + "/other", "disable-node", "100"}, 1, "holds another key"},
           {{"walk"}, 2, "walk"},
           {{}, 2, "name a command"}}) {
    EXPECT_TRUE(failed_with(daemon.admin(arguments), status, saying));
  }
  EXPECT_TRUE(
      failed_with(run(daemon.client("agent", {"--id", "100", "--type", "CLIENT"})), 1, "registered as META"));
  EXPECT_TRUE(failed_with(run(weft_command({"agent"})), 2, "--server"));
  EXPECT_THAT(daemon.ask({"list-nodes"}),
              ContainsRegex("\n100 +META +HEARTBEAT_CONNECTING +- +- +- +- +0 +-\n$"));
}

TEST_F(Commands, MetricsWaitWhileSixtyFourOthersAreConnected) {
  const MemoryCap cap(32, daemon.pid());
  const std::string& url = daemon.metrics_url();
  const sockaddr_in port{AF_INET, htons(std::stoi(url.substr(url.rfind(':') + 1))), {htonl(INADDR_LOOPBACK)}};
  std::vector<Fd> idlers(64);
  for (Fd& idler : idlers) {
    idler = Fd(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(::connect(idler.get(), reinterpret_cast<const sockaddr*>(&port), sizeof port), 0);
  }
  EXPECT_EQ(run({.words = {"curl", "--silent", "--noproxy", "*", "--max-time", "0.3", url}}).out, "");
  idlers.pop_back();
  EXPECT_EQ(daemon.metric("weft_mgmtd_primary"), 1);
}

// As when the daemon is a system service.
TEST_F(Commands, OfAnotherUserWhoHasTheKeyGoStraightToTcp) {
  // The capability lets it read the build and the key, wherever they are.
  const Words as_stranger{"setpriv", "--reuid=54321", "--inh-caps=+dac_override",
                          "--ambient-caps=+dac_override"};
  Command command = daemon.client("admin", {"list-nodes"});
  command.words.insert(command.words.begin(), as_stranger.begin(), as_stranger.end());
  command.environment.emplace_back("WEFT_LOG=info");
  const Outcome outcome = run(command);
  if (outcome.err.starts_with("setpriv: "))
    GTEST_SKIP() << "only root can become another user: " << outcome.err;
  EXPECT_THAT(outcome.out, HasSubstr("PRIMARY_MGMTD")) << outcome;
  EXPECT_THAT(outcome.err,
              ContainsRegex("shm does not reach peer .: the peer belongs to user 0\n.*over tcp"));
}

TEST_F(Commands, SayWhyADaemonDoesNotAnswer) {
  const Command hasty =
      weft_command({"admin", "--server", daemon.address, "--timeout", "0.3", "register-node", "5", "META"});
  ::kill(daemon.pid(), SIGSTOP);
  EXPECT_TRUE(failed_with(run(hasty), 1, "nobody has answered there"));
  daemon.end_with(SIGKILL);
  EXPECT_TRUE(failed_with(run(hasty), 1, daemon.address));
}

TEST_F(Commands, AndMembersSeeEachOtherAndHearOfLostContact) {
  std::atomic<std::size_t> connected = 0;
  std::atomic<std::uint64_t> offers = 0;
  std::atomic<int> losses = 0;
  std::atomic<bool> is_in_contact = true;
  follower_of({daemon.address}).order(management::set_config, {"META", "text"}, in_good_time()).value();
  const cluster::Events events{.on_config = [&](const cluster::Config& /*config*/) { return ++offers == 3; },
                               .on_nodes =
                                   [&](const std::vector<cluster::Node>& nodes) {
                                     connected = std::ranges::count(
                                         nodes, cluster::Status::heartbeat_connected, &cluster::Node::status);
                                   },
                               .on_contact =
                                   [&](const cluster::Contact& contact) {
                                     is_in_contact = contact.is_in_contact;
                                     losses += contact.is_in_contact ? 0 : 1;
                                   }};
  const cluster::Member watcher = cluster::Member::join({{daemon.address}, 10, "META"}, events).value();
  EXPECT_EQ(connected, 1);
  EXPECT_TRUE(comes_to_list("\n10 +META .*Z +1 "));
  EXPECT_EQ(offers, 3);
  {
    const cluster::Member other = cluster::Member::join({{daemon.address}, 11, "STORAGE"}).value();
    EXPECT_TRUE(eventually([&] { return connected == 2; }));
  }
  EXPECT_TRUE(eventually([&] { return connected == 1; }));

  daemon.end_with(SIGKILL);
  EXPECT_TRUE(eventually([&] { return !is_in_contact; }));
  const Daemon again(Daemon::command(user, "listen = '" + daemon.address + "'"));
  EXPECT_TRUE(eventually([&] { return is_in_contact.load(); }));
  EXPECT_GE(losses, 1);
}

TEST(Configuration, ThatIsBadIsNamedByLineBeforeAnythingIsMade) {
  const MemoryCap cap(128);
  const User user;
  for (const auto& [settings, saying] :
       std::map<std::string, std::string>{{"lease = 5\nlisen = 1", ".toml:2: there is no setting 'lisen'"},
                                          {"\n\nlease = ", ".toml:3: "},
                                          {"lease = 1", "lease must be a number of seconds from 3"},
                                          {"advertise = 'head:7000'", "advertise must be an address such as"},
                                          {"liveness = nan", "liveness must be"},
                                          {"node_id = -1", "node_id must be a whole number"},
                                          {"listen = 7000", "listen must be a string"},
                                          {"heartbeat_interval = 5", "at least three times"},
                                          {"listen = 'udp://127.0.0.1:0'", "not an address"},
                                          {"store = 'etcd://'", "not a store such as"},
                                          {"store = 'redis://127.0.0.1'", "neither a file nor"}}) {
    EXPECT_TRUE(failed_with(run(Daemon::command(user, settings)), 2, saying));
  }
  EXPECT_TRUE(failed_with(run(weft_command({"mgmtd", "--config", user.home + "/none"})), 2, "No such file"));
  EXPECT_TRUE(
      failed_with(run(weft_command({"mgmtd", "--config", "/dev/zero"})), 2, "more than the 1048576 bytes"));
  EXPECT_TRUE(failed_with(run(weft_command({"mgmtd", "--listen", free_port})), 2, "name a store"));
  EXPECT_FALSE(std::filesystem::exists(user.home + "/store.db"));
}

TEST(Configuration, ThatIsInstalledWorksAndFlagsOverrideIt) {
  const User user;
  Command command = weft_command({"mgmtd", "--config", staged("share/weft/mgmtd.toml"), "--listen", free_port,
                                  "--store", "here.db", "--key-file", user.home + "/key"});
  command.directory = user.home;
  const Daemon daemon(command);
  daemon.ask({"--key-file", user.home + "/key", "list-nodes"});
  EXPECT_TRUE(std::filesystem::exists(user.home + "/here.db"));
}

}  // namespace
}  // namespace weft::test
