// Three daemons on hosts of their own, with a real etcd on the head.

#include <csignal>

#include "cluster/daemon.hpp"
#include "cluster/daemon/store.hpp"
#include "support/hosts.hpp"

namespace weft::test {
namespace {

using namespace management;

constexpr int daemon_count = 3;
constexpr Duration lease = 4s;

class Failover : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string obstacle = Hosts::obstacle(); !obstacle.empty()) GTEST_SKIP() << obstacle;
    if (run({.words = {"etcd", "--version"}}).status != 0) GTEST_SKIP() << "needs etcd-server";
    hosts = std::make_unique<Hosts>(daemon_count);
    start_etcd();
  }

  // A disk that is busy with other work would hold etcd up for longer than a lease.
  void start_etcd() {
    const std::string url = "http://" + etcd_place;
    etcd.emplace(Command{
        .words = {"sh", "-c", R"(exec etcd "$@" 2>>etcd.log)", "etcd", "--data-dir=etcd", "--unsafe-no-fsync",
                  "--listen-client-urls=" + url, "--advertise-client-urls=" + url},
        .directory = user.home,
        .limit = 170s});
  }

  // Nothing listens at the first of etcd's addresses.
  void start_daemon(int host) {
    const std::string settings = "listen = '" + servers[host] + "'\nstore = 'etcd://" +
                                 Hosts::address(Hosts::head) + ":9," + etcd_place +
                                 "/test'\nlease = 4\nheartbeat_interval = 0.2\nheartbeat_timeout = 12";
    daemons[host].emplace(Hosts::on(host, Daemon::command(user, settings)));
  }

  void start_daemons() {
    for (int host = 0; host < daemon_count; ++host) start_daemon(host);
    follower.emplace(follower_of(servers));
    ASSERT_TRUE(all_daemons_are_listed());
  }

  std::vector<Node> nodes() { return follower->ask(list_nodes, {}, in_good_time()).value().nodes; }

  bool all_daemons_are_listed() {
    return eventually([&] {
      return std::ranges::count_if(nodes(), [](const Node& node) {
               return node.type == daemon_type &&
                      (node.status == Status::primary_mgmtd || node.status == Status::heartbeat_connected);
             }) == daemon_count;
    });
  }

  int primary() {
    const std::vector<Node> all = nodes();
    return std::ranges::find(all, Status::primary_mgmtd, &Node::status)->hostname.back() - '0';
  }

  int takeovers_among_others(int host) {
    int count = 0;
    for (int other = 0; other < daemon_count; ++other) {
      for (const std::string& line : lines_of(other != host ? daemons[other]->log() : ""))
        count += line.ends_with("is PRIMARY_MGMTD") ? 1 : 0;
    }
    return count;
  }

  /// Does something to the primary, and returns its host once another has taken over with all that was
  /// stored.
  int strike(const char* name, const std::function<void(int host)>& blow) {
    const int old = primary();
    const std::uint64_t version = follower->order(set_config, {"META", name}, in_good_time()).value();
    // A member that had missed one primary would be without any for two leases, which is not promised.
    EXPECT_TRUE(eventually([&] { return version_heard == version; })) << name;
    const int before = takeovers_among_others(old);
    blow(old);
    const Instant start = now();
    EXPECT_TRUE(eventually([&] { return takeovers_among_others(old) > before; })) << name;
    std::cout << name << ": a new primary after " << (now() - start) / 1ms << " ms\n";
    EXPECT_LT(now() - start, 2 * lease)
        << name;  // One lease is promised, and the other is for a busy machine.
    EXPECT_NE(primary(), old);
    const Config config = follower->ask(get_config, std::string("META"), in_good_time()).value();
    EXPECT_EQ(std::pair(config.version, config.text), std::pair(version, std::string(name)));
    return old;
  }

  [[nodiscard]] Outcome admin_on(int host, int daemon, const std::string& timeout,
                                 const Words& arguments) const {
    Words words{"admin", "--server", servers[daemon], "--timeout", timeout};
    words.insert(words.end(), arguments.begin(), arguments.end());
    return run(Hosts::on(host, weft_command(words)));
  }

  User user;
  const std::string etcd_place = Hosts::address(Hosts::head) + ":2379";
  const Words servers{"tcp://host0:7000", "tcp://host1:7000", "tcp://host2:7000"};
  std::unique_ptr<Hosts> hosts;
  std::optional<Process> etcd;
  std::array<std::optional<Daemon>, daemon_count> daemons;
  std::optional<Follower> follower;
  std::atomic<std::uint64_t> version_heard = 0;  // By a member.
};

TEST_F(Failover, AKilledCutOffOrStoppedPrimaryIsReplacedAndClientsFollow) {
  start_daemons();
  const cluster::Events events{
      .on_config = [&](const Config& config) { return version_heard = config.version, true; },
      .on_contact =
          [](const cluster::Contact& contact) { ADD_FAILURE() << "contact has changed: " << contact.cause; }};
  const cluster::Member member = cluster::Member::join({servers, 100, "META"}, events).value();
  EXPECT_EQ(
      admin_on(Hosts::head, (primary() + 1) % daemon_count, "60", {"set-tags", "100", "by=standby"}).status,
      0);

  start_daemon(strike("killed", [&](int host) { daemons[host]->end_with(SIGKILL); }));

  // Its own host still reaches it, and must get neither a change nor an old answer from it.
  const int cut = strike("cut off", [&](int host) { hosts->cut(host); });
  EXPECT_TRUE(failed_with(admin_on(cut, cut, "0.5", {"register-node", "200", "META"}), 1, "no primary"));
  hosts->mend(cut);

  const int stopped = strike("stopped", [&](int host) { ::kill(daemons[host]->pid(), SIGSTOP); });
  ::kill(daemons[stopped]->pid(), SIGCONT);
  EXPECT_EQ(admin_on(Hosts::head, stopped, "60", {"register-node", "201", "META"}).status, 0);

  start_daemon(strike("ended", [&](int host) { EXPECT_EQ(daemons[host]->end_with(SIGTERM), 0); }));
  EXPECT_TRUE(all_daemons_are_listed());
  using testing::Field;
  EXPECT_THAT(nodes(),
              testing::ElementsAre(Field(&Node::id, 1), Field(&Node::id, 2), Field(&Node::id, 3),
                                   Field(&Node::tags, Tags{{"by", "standby"}}), Field(&Node::id, 201)));
  const std::uint64_t last = follower->order(set_config, {"META", "last"}, in_good_time()).value();
  EXPECT_TRUE(eventually([&] { return version_heard == last; }));
}

TEST_F(Failover, ThereIsNoPrimaryWithoutEtcdAndNothingIsLost) {
  start_daemons();
  follower->order(register_node, {100, "META"}, in_good_time()).value();
  etcd.reset();
  EXPECT_FALSE(follower->order(register_node, {101, "META"}, in_good_time()));
  EXPECT_TRUE(eventually([&] { return !follower->ask(find_primary, {}, now() + 200ms); }));
  start_etcd();
  EXPECT_EQ(nodes().back().id, 100);
}

// As a daemon that is stopped between looking at its lease and writing.
TEST_F(Failover, TheStoreRefusesAWriteOfATermThatIsOver) {
  const auto first = open_etcd(etcd_place, lease).value();
  const auto second = open_etcd(etcd_place, lease).value();
  const auto win = [](Store& store, const char* address) {
    Result<Standing> standing;
    EXPECT_TRUE(
        eventually([&] { return (standing = store.campaign(address)) && standing->term != Term::none; }));
    return standing.value();
  };
  const Standing old = win(*first, "first");
  EXPECT_LT(old.until, now() + lease);
  EXPECT_TRUE(first->write(old.term, std::array{Change{"key", "first"}}));
  const Standing fresh = win(*second, "second");
  EXPECT_GE(now(), old.until);
  EXPECT_TRUE(fails(first->write(old.term, std::array{Change{"key", "late"}}), Errc::denied));
  EXPECT_TRUE(second->write(fresh.term, std::array{Change{"other", "second"}}));
  EXPECT_EQ(first->campaign("first").value().primary, "second");
  EXPECT_EQ(first->load().value(), (Contents{{"key", "first"}, {"other", "second"}}));
}

}  // namespace
}  // namespace weft::test
