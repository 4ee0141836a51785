// The primary in this process, on a store whose writes last as long as the test likes.

#include "cluster/daemon/office.hpp"

#include <semaphore>

#include "cluster/daemon.hpp"
#include "cluster/daemon/service.hpp"

namespace weft::test {
namespace {

using namespace management;

struct HeldStore final : Store {
  [[nodiscard]] std::string name() const override { return "held"; }
  [[nodiscard]] bool is_shared() const noexcept override { return false; }
  Result<Standing> campaign(const std::string& /*address*/) override { return Standing{}; }
  void resign() override {}
  Result<Contents> load() override { return Contents{}; }
  Result<> write(Term /*term*/, std::span<const Change> /*changes*/) override {
    begun.release();
    may_end.acquire();
    return {};
  }

  std::binary_semaphore begun{0};
  std::binary_semaphore may_end{0};
};

TEST(TheOffice, DoesNotAcceptAHolderWhileItsSuccessorIsBeingStored) {
  const User user;
  const Heartbeat old{5, "META", {1, "host", 42}};
  const Heartbeat successor{5, "META", {2, "host", 43}};
  Instant time = now() - 1h;
  Registry registry({}, {}, time);
  registry.apply(registry.plan_join(old).change.value(), time);
  while (registry.counts().failures == 0) registry.sweep(time += 250ms);

  HeldStore store;
  Office office(store, {});
  office.take(Term{1}, Instant::max(), std::move(registry));
  const rpc::Server server = rpc::Server::listen(free_port, {.spins = false}).value();
  serve_management(server, office).value();
  server.start().value();
  const rpc::Client client = rpc::Client::open({.spins = false}).value();
  const rpc::CallOptions patiently{.timeout = 60s};

  const auto second = client.start(server.address(), heartbeat, successor, patiently);
  store.begun.acquire();
  const auto first = client.start(server.address(), heartbeat, old, patiently);
  ASSERT_TRUE(client.call(server.address(), find_primary, {}, patiently));  // So that one has been heard.
  store.may_end.release();
  EXPECT_EQ(second.wait().value().ruling.verdict, Verdict::done);
  EXPECT_EQ(first.wait().value().ruling.verdict, Verdict::postponed);
}

}  // namespace
}  // namespace weft::test
