// `weft proxy` and `weft proxy status`: the socket, whom it admits, and what they say.

#include <grp.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <csignal>
#include <filesystem>

#include "fabric/proxy/errands.hpp"
#include "proxy/fixture.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

namespace fs = std::filesystem;
using testing::AllOf;
using testing::HasSubstr;
using ProxyCommand = WithProxy;

constexpr uid_t stranger = 54321;
constexpr gid_t team = 54322;

// What `action` returns in a child that has become another user.
std::string as_stranger(const std::vector<gid_t>& groups, const std::function<std::string()>& action) {
  std::array<int, 2> ends{};
  EXPECT_EQ(::pipe(ends.data()), 0);
  const Fd from_child(ends[0]);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool has_changed =
        ::setgroups(groups.size(), groups.data()) == 0 && ::setgid(stranger) == 0 && ::setuid(stranger) == 0;
    const std::string said = has_changed ? action() : "still root";
    ::_exit(::write(ends[1], said.data(), said.size()) > 0 ? 0 : 1);
  }
  ::close(ends[1]);
  std::string said(1000, '\0');
  said.resize(std::max<ssize_t>(::read(from_child.get(), said.data(), said.size()), 0));
  ::waitpid(child, nullptr, 0);
  return said;
}

TEST_F(ProxyCommand, ItsSocketIsPrivateAndGoesWithIt) {
  Process& proxy = start(proxy_at(socket));
  EXPECT_EQ(fs::status(socket).permissions(), fs::perms::owner_read | fs::perms::owner_write);
  Process server(client({ACTOR, "serve", free_port}));
  ASSERT_THAT(first_line_of(server), HasSubstr("tcp://"));
  ::kill(proxy.pid(), SIGTERM);
  EXPECT_TRUE(printed(proxy.finish(), {"The proxy listens at " + socket}));
  EXPECT_FALSE(fs::exists(socket));
}

TEST_F(ProxyCommand, ItReplacesAKilledProxysSocketAndNothingElse) {
  Process& first = start(proxy_at(socket));
  EXPECT_TRUE(failed_with(run(proxy_at(socket)), 1, "another process listens at " + socket));
  ::kill(first.pid(), SIGKILL);
  first.finish();
  start(proxy_at(socket));
  EXPECT_EQ(clients().size(), 0);

  const std::string file = scratch.write("thesis", "precious");
  EXPECT_TRUE(failed_with(run(proxy_at(file)), 1, "is not a socket"));
  EXPECT_EQ(fs::file_size(file), 8);
}

TEST_F(ProxyCommand, MistakesAreExplained) {
  const std::string weft = staged("bin/weft");
  EXPECT_TRUE(failed_with(run(command({weft, "proxy"})), 2, "--socket PATH or WEFT_PROXY"));
  EXPECT_TRUE(failed_with(run(proxy_at(socket + std::string(108, 'x'))), 2, "1 to 107 bytes"));
  EXPECT_TRUE(failed_with(run(proxy_at(socket + "/none/proxy")), 1, "No such file or directory"));
  EXPECT_TRUE(
      failed_with(run(command({weft, "proxy", "--socket", socket, "--group", "?"})), 2, "no such group"));
  EXPECT_TRUE(
      failed_with(run(command({weft, "proxy", "status", "--socket", socket})), 1, "no proxy listens"));
  EXPECT_THAT(run(client({ACTOR, "serve", free_port})).out, HasSubstr("weft proxy --socket " + socket));
  EXPECT_THAT(run(command({weft, "info"}, {"WEFT_LINKS=proxy"})).out, HasSubstr("WEFT_PROXY does not name"));

  Process& proxy = start(proxy_at(socket, {"WEFT_SERVICE_LEVEL=3", "WEFT_LINKS=tcp"}));
  EXPECT_THAT(run(client({weft, "info"})).out, HasSubstr("proxy uses " + socket + ", for tcp"));
  EXPECT_THAT(run(client({weft, "info"}, {"WEFT_LINKS=proxy,verbs"})).out,
              HasSubstr("the proxy's WEFT_LINKS allows none"));
  EXPECT_THAT(run(client({ACTOR, "serve", "rdma://127.0.0.1:0"})).out, HasSubstr("needs an RDMA device"));
  ::kill(proxy.pid(), SIGINT);
  EXPECT_THAT(proxy.finish().err, HasSubstr("WEFT_SERVICE_LEVEL has no effect on a proxy"));
}

TEST_F(ProxyCommand, StatusShowsEachClientsAttributesAndTraffic) {
  start(proxy_at(socket, {"LD_PRELOAD=" VERBS_STAND_IN, "FAKE_VERBS_CARDS=mlx5_ib"}));
  Process server(client({ACTOR, "serve", free_port}, {"WEFT_MTU=1024", "WEFT_SERVICE_LEVEL=5"}));
  Process caller(client({ACTOR, "call", first_line_of(server), "0"}, {"WEFT_TRAFFIC_CLASS=106"}));
  ASSERT_EQ(first_line_of(caller), "link proxy");

  const nlohmann::json shown = clients();
  ASSERT_EQ(shown.size(), 2);
  const auto digest = [](const nlohmann::json& one) {
    const auto& verbs = one["verbs"];
    EXPECT_GT(one["links"][0]["bytes_sent"], 3 * mib);
    EXPECT_GT(one["links"][0]["bytes_received"], 3 * mib);
    return std::vector<int>{one["pid"],   one["links"][0]["connections"], one["links"][1]["bytes_sent"],
                            verbs["mtu"], verbs["service_level"],         verbs["traffic_class"]};
  };
  EXPECT_EQ(digest(shown[0]), (std::vector{server.pid(), 1, 0, 1024, 5, 0}));
  EXPECT_EQ(digest(shown[1]), (std::vector{caller.pid(), 1, 0, 4096, 0, 106}));
  EXPECT_THAT(
      run(command({staged("bin/weft"), "proxy", "status", "--socket", socket})).out,
      AllOf(HasSubstr("has 2 clients"), HasSubstr("proxy_actor, process " + std::to_string(caller.pid())),
            HasSubstr("verbs  connections 1"), testing::ContainsRegex("mtu +1024")));
}

TEST_F(ProxyCommand, AnotherUserNeedsBothThePermissionAndTheCredentials) {
  if (::geteuid() != 0) GTEST_SKIP() << "only root can become another user";
  fs::permissions(scratch.path(), fs::perms(0755));
  const auto ask = [&] {
    const auto status = fabric::proxy::status(socket);
    return status ? std::to_string(status->size()) + " clients" : status.error().message;
  };
  Command shared = proxy_at(socket);
  shared.words.insert(shared.words.end(), {"--group", std::to_string(team)});
  start(shared);
  Process server(client({ACTOR, "serve", free_port}));
  ASSERT_THAT(first_line_of(server), HasSubstr("tcp://"));

  EXPECT_EQ(ask(), "1 clients");
  EXPECT_EQ(as_stranger({team}, ask), "0 clients");
  EXPECT_THAT(as_stranger({}, ask), HasSubstr("permissions"));
  fs::permissions(socket, fs::perms(0666));
  EXPECT_THAT(as_stranger({}, ask), HasSubstr("does not admit user 54321"));
  const auto open_low_port = [&] {
    const auto door = fabric::SideDoor::take_everywhere(socket, {1023, 1023});
    return door ? "opened" : door.error().message;
  };
  EXPECT_THAT(as_stranger({team}, open_low_port), HasSubstr("only for its own user"));
}

TEST_F(ProxyCommand, DropsAUsersCallsBeyondTheLimitAndSaysSo) {
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  // Each call has a thread.
  const char* script = R"(ulimit -s 256; exec "$0" proxy --socket "$1" 2>&1)";
  Process& proxy = start(command({"sh", "-c", script, staged("bin/weft"), socket}));
  const MemoryCap cap(1536, proxy.pid());
  sockaddr_un address{.sun_family = AF_UNIX};
  socket.copy(address.sun_path, sizeof address.sun_path - 1);
  std::vector<Fd> calls(4097);
  for (Fd& call : calls) {
    call = Fd(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    ASSERT_EQ(::connect(call.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), 0);
  }
  ASSERT_TRUE(proxy.wait_for_output("has too many calls open")) << proxy.output_so_far();
  char letter = 0;
  EXPECT_EQ(::recv(calls.back().get(), &letter, 1, 0), 0);
  EXPECT_FALSE(is_readable(calls[4095].get()));
}

}  // namespace
}  // namespace weft::test
