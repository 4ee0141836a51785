// Calls that reach their server, on each link.

#include <latch>
#include <numeric>

#include "rpc/service.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

using rpc::Nothing;

class Calls : public testing::TestWithParam<std::string> {
 protected:
  void TearDown() override {
    EXPECT_EQ(service.server.statistics(GetParam()).calls, service.server.statistics().calls);
  }

  User user{GetParam()};
  Service service{{}, GetParam() == "verbs" ? "rdma://127.0.0.1:0" : free_port};
  const std::string& address = service.address;
  rpc::Client client = rpc::Client::open().value();
};

TEST_P(Calls, OfEverySizeComeBackWhole) {
  for (const std::size_t size : {0, 1, 100, 5000, 70'000, 200'000, (1 << 20) - 4}) {
    std::string text(size, '\0');
    std::iota(text.begin(), text.end(), static_cast<char>(size));
    EXPECT_TRUE(client.call(address, echo, text, patiently).value() == text) << size;
  }
  EXPECT_EQ(client.link_to(address), GetParam());
}

TEST_P(Calls, FromManyThreadsRunOnceEachAndGetTheirOwnReplies) {
  for (const bool spins : {true, false}) {
    constexpr rpc::Method<int, int> count{"count"};
    std::array<std::atomic<int>, 1200> runs{};
    const Service busy({.spins = spins, .threads = 3});
    busy.server.serve(count, [&](int number) { return ++runs.at(number), -number; }).value();
    const rpc::Client shared = rpc::Client::open({.spins = spins}).value();
    std::vector<std::jthread> callers;
    for (int first : {0, 400, 800}) {
      callers.emplace_back([&, first] {
        std::vector<rpc::Pending<int>> calls;
        for (int number = first; number < first + 400; ++number)
          calls.push_back(shared.start(busy.address, count, number, patiently));
        for (int number = first; const auto& call : calls) EXPECT_EQ(call.wait().value(), -number++);
      });
      if (first == 0) await([&] { return runs[0] != 0; });
    }
    callers.clear();
    EXPECT_TRUE(std::ranges::all_of(runs, [](const auto& times) { return times == 1; }));
  }
}

TEST_P(Calls, MoveBulkDataBothWaysWithinItsBounds) {
  constexpr rpc::Method<Nothing, std::size_t> reverse{"reverse"};
  const auto handler = [](Nothing, const rpc::Call& call) {
    std::vector<int> numbers(call.source_size() / sizeof(int));
    call.read(0, numbers).value();
    EXPECT_TRUE(fails(call.read(1, numbers), Errc::out_of_range, "source"));
    EXPECT_TRUE(fails(call.write(call.sink_size(), 0), Errc::out_of_range, "sink"));
    std::ranges::reverse(numbers);
    call.write(sizeof(int), numbers).value();
    return numbers.size();
  };
  service.server.serve(reverse, handler).value();
  for (const std::size_t count : {0, 3, 800'000}) {
    std::vector<int> source(count);
    std::iota(source.begin(), source.end(), 1);
    std::vector<int> sink(count + 1);
    EXPECT_EQ(client.call(address, reverse, {}, {50s, source, sink}).value(), count);
    EXPECT_EQ(sink[0], 0);
    EXPECT_TRUE(std::equal(source.rbegin(), source.rend(), sink.begin() + 1));
  }
}

TEST_P(Calls, ThatAreCancelledTakeTheirMemoryBackAndTellTheHandler) {
  std::uint64_t word = 1;
  const auto call = client.start(address, hold, 0, {.timeout = 50s, .sink = word});
  rpc::Deferred<int> held = service.next_held();
  EXPECT_TRUE(held.write(0, std::uint64_t{2}));
  EXPECT_GT(held.time_left(), 0s);
  call.cancel();
  EXPECT_TRUE(fails(call.wait(), Errc::abandoned, "may have run"));
  EXPECT_FALSE(held.write(0, std::uint64_t{3}));
  await([&] { return held.is_abandoned(); });
  EXPECT_EQ(word, 2);
  held.reply(5);
  EXPECT_EQ(client.call(address, echo, "on", patiently).value(), "on");
}

TEST_P(Calls, ThatAreWrongSayWhyAndLeaveTheConnectionWorking) {
  const MemoryCap cap(64);
  constexpr rpc::Method<int, std::string> misbehave{"misbehave"};
  const auto handler = [](int how) -> Result<std::string> {
    if (how == 0) return Error{Errc::unreachable, any_peer, "the disk is gone"};
    if (how == 1) throw std::runtime_error("out of luck");
    return std::string(2 << 20, 'x');
  };
  service.server.serve(misbehave, handler).value();
  EXPECT_TRUE(fails(service.server.serve(misbehave, handler), Errc::invalid, "already"));
  EXPECT_TRUE(fails(client.call(address, misbehave, 0, patiently), Errc::failed, "the disk is gone"));
  EXPECT_TRUE(fails(client.call(address, misbehave, 1), Errc::failed, "out of luck"));
  EXPECT_TRUE(fails(client.call(address, misbehave, 2), Errc::failed, "at most 1048576"));
  EXPECT_TRUE(fails(client.call(address, rpc::Method<int, int>{"ecco"}, 0), Errc::unknown_method,
                    "ecco at " + address));
  EXPECT_TRUE(fails(client.call(address, rpc::Method<int, int>{""}, 0), Errc::invalid, "name"));
  EXPECT_TRUE(fails(client.call(address, rpc::Method<int, int>{std::string(256, 'x')}, 0), Errc::invalid,
                    "1 to 255 bytes"));
  EXPECT_TRUE(
      fails(rpc::Server::listen(free_port, {.largest_message = (1 << 30) + 1}), Errc::invalid, "1 GiB"));
  EXPECT_TRUE(
      fails(client.call(address, rpc::Method<char, int>{"echo"}, 0), Errc::invalid, "not of the type"));
  EXPECT_TRUE(fails(client.call(address, rpc::Method<std::string, char>{"echo"}, ""), Errc::failed,
                    "not of the type"));
  EXPECT_TRUE(
      fails(client.call(address, echo, std::string(1 << 20, 'x')), Errc::too_large, "at most 1048576"));
  const auto dropped = client.start(address, hold, 0);
  service.next_held();
  EXPECT_TRUE(fails(dropped.wait(), Errc::failed, "without a reply"));
  EXPECT_EQ(client.call(address, echo, "on").value(), "on");
  EXPECT_EQ(service.server.statistics().clients, 1);
}

rpc::Task<std::string> echo_twice(const rpc::Client& client, std::string address, std::string text) {
  const Result<std::string> first = co_await client.start(address, echo, text, patiently);
  // A blocking call in a coroutine must not wait for the thread that it is holding.
  co_return first.value() + client.call(address, echo, text, patiently).value();
}

TEST_P(Calls, AreAwaitedByCoroutinesOnBothSides) {
  const rpc::Client onward = rpc::Client::open({.spins = false}).value();
  constexpr rpc::Method<std::string, std::string> relay{"relay"};
  const auto handler = [&](std::string text, rpc::Deferred<std::string> call) -> rpc::Task<> {
    call.reply(co_await echo_twice(onward, address, std::move(text)));
  };
  service.server.serve(relay, handler).value();
  EXPECT_EQ(client.call(address, relay, "ab", patiently).value(), "abab");
  EXPECT_EQ(echo_twice(client, address, "c").wait(), "cc");
  EXPECT_THROW(echo_twice(client, "nowhere", "d").wait(), Exception);
}

TEST_P(Calls, ThatAreAbandonedInTheQueueNeverRun) {
  constexpr rpc::Method<int, Nothing> block{"block"};
  std::latch gate(1);
  std::atomic<int> runs = 0;
  service.server.serve(block, [&](int) { return ++runs, gate.wait(), Nothing(); }).value();
  const auto first = client.start(address, block, 1, patiently);
  await([&] { return runs == 1; });
  EXPECT_TRUE(fails(client.call(address, block, 2, {.timeout = 20ms}), Errc::timed_out, "within 0.02 s"));
  client.start(address, block, 3, patiently).cancel();
  // It comes after the cancellation, and is refused with no help from a handler's thread.
  EXPECT_TRUE(fails(client.call(address, rpc::Method<int, int>{"none"}, 0, patiently), Errc::unknown_method));
  std::this_thread::sleep_for(20ms);  // The server counts from the request's arrival.
  gate.count_down();
  EXPECT_TRUE(client.call(address, block, 4, patiently));
  EXPECT_EQ(runs, 2);
}

INSTANTIATE_TEST_SUITE_P(, Calls,
                         testing::ValuesIn(std::getenv("VERBS_TEST_DEVICES") != nullptr
                                               ? std::vector<std::string>{"verbs"}
                                               : std::vector<std::string>{"shm", "tcp"}),
                         [](const auto& run) { return run.param; });

}  // namespace
}  // namespace weft::test
