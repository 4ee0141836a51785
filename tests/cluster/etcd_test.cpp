// How much of etcd's replies the daemon takes, and believes.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include "cluster/daemon.hpp"
#include "cluster/daemon/etcd_gateway.hpp"
#include "cluster/daemon/store.hpp"

namespace weft::test {
namespace {

using namespace management;

struct LoopbackListener {
  LoopbackListener() {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* any = reinterpret_cast<sockaddr*>(&address);
    EXPECT_TRUE(::bind(socket.get(), any, size) == 0 && ::listen(socket.get(), 1) == 0 &&
                ::getsockname(socket.get(), any, &size) == 0);
    place = "127.0.0.1:" + std::to_string(ntohs(address.sin_port));
  }

  Fd socket{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  std::string place;
};

// Gives one reply on each connection.
class ScriptedEtcd {
 public:
  explicit ScriptedEtcd(std::vector<std::string> bodies)
      : thread_([this, bodies = std::move(bodies)] {
          for (const std::string& body : bodies) serve(body);
        }) {}

  [[nodiscard]] std::string place() const { return listener_.place; }

 private:
  void serve(const std::string& body) const {
    pollfd events{.fd = listener_.socket.get(), .events = POLLIN};
    ASSERT_EQ(::poll(&events, 1, 20'000), 1);
    const Fd socket(::accept(listener_.socket.get(), nullptr, nullptr));
    std::array<char, 4096> request{};
    ::recv(socket.get(), request.data(), request.size(), 0);
    for (const std::string_view part : {std::string_view("HTTP/1.0 200 OK\r\n\r\n"), std::string_view(body)})
      ::send(socket.get(), part.data(), part.size(), MSG_NOSIGNAL);
    ::shutdown(socket.get(), SHUT_WR);
    while (::recv(socket.get(), request.data(), request.size(), 0) > 0) {
    }
  }

  LoopbackListener listener_;
  std::jthread thread_;
};

TEST(Etcd, AReplyBeyondTheLimitIsRefused) {
  const auto reply_of = [](std::size_t size) {
    std::vector<std::string> bodies;
    bodies.emplace_back(size, ' ');
    const ScriptedEtcd etcd(std::move(bodies));
    std::atomic<std::size_t> turn = 0;
    return EtcdGateway({etcd.place()}, turn, 60s).post("kv/range", "{}");
  };
  EXPECT_EQ(reply_of(128 << 20).value().body.size(), 128 << 20);
  EXPECT_TRUE(fails(reply_of((128 << 20) + 1), Errc::timed_out, "its reply is larger than 128 MiB"));
}

TEST(Etcd, ALeaseOfAgesCountsAsADay) {
  const ScriptedEtcd etcd(
      {"{}", R"({"ID":"7","TTL":"9223372036854775807"})", R"({"header":{"revision":"2"},"succeeded":true})"});
  const Instant before = now();
  const Standing standing = open_etcd(etcd.place(), 5s).value()->campaign("tcp://a:1").value();
  EXPECT_GE(standing.until, before + 24h);
  EXPECT_LE(standing.until, now() + 24h);
}

TEST(Etcd, PagesThatLeadNowhereAreRefused) {
  const std::string page = R"({"kvs":[{"key":"L3dlZnQvZGF0YS9mb3JtYXQ=","value":"MQ=="}],"more":true})";
  const ScriptedEtcd etcd({page, page});
  EXPECT_TRUE(fails(open_etcd(etcd.place(), 5s).value()->load(), Errc::unreachable, "has more entries"));
}

TEST(Etcd, AStoreOfManyPagesIsLoadedWhole) {
  if (run({.words = {"etcd", "--version"}}).status != 0) GTEST_SKIP() << "needs etcd-server";
  const User user;
  const auto [place, peer_place] = [] {
    const std::array<LoopbackListener, 2> free;
    return std::pair(free[0].place, free[1].place);
  }();
  const Process etcd(
      {.words = {"sh", "-c", R"(exec etcd "$@" 2>etcd.log)", "etcd", "--data-dir=etcd",
                 "--listen-client-urls=http://" + place, "--advertise-client-urls=http://" + place,
                 "--listen-peer-urls=http://" + peer_place},
       .directory = user.home,
       .limit = 170s});
  const std::unique_ptr<Store> store = open_etcd(place, 120s).value();
  Term term = Term::none;
  ASSERT_TRUE(eventually([&] {
    const Result<Standing> standing = store->campaign("tcp://a:1");
    if (standing) term = standing->term;
    return term != Term::none;
  }));
  Contents written;
  for (int round = 0; round < 6; ++round) {
    std::vector<Change> changes;
    for (int count = 0; count < 25; ++count) {
      const std::string key = "nodes/" + std::to_string(written.size());
      changes.push_back({key, written[key] = "value of " + key});
    }
    ASSERT_TRUE(store->write(term, changes));
    EXPECT_EQ(store->load().value(), written);
  }
}

}  // namespace
}  // namespace weft::test
