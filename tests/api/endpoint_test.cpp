// What the public headers promise of an endpoint's operations, on each link.

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <future>
#include <numeric>
#include <span>
#include <thread>

#include "api/user.hpp"
#include "fabric/remote/scarcity.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using Words = std::vector<std::uint64_t>;

static_assert(std::convertible_to<int, Data> && std::convertible_to<std::string, Data>);
static_assert(std::convertible_to<std::span<int>, Buffer> && std::convertible_to<int (&)[3], Buffer>);
static_assert(!std::convertible_to<const char*, Data> &&
              !std::convertible_to<std::vector<std::string>, Data>);
static_assert(!std::convertible_to<Words, KeptData> && !std::convertible_to<int, KeptData>);
static_assert(!std::convertible_to<const Words&, Buffer> &&
              !std::convertible_to<std::span<const int>, Buffer>);
static_assert(!std::convertible_to<const int&, Buffer> && !std::convertible_to<Words, Buffer>);

static_assert(std::convertible_to<Buffer, KeptData> && !std::convertible_to<Data&, KeptData> &&
              !std::convertible_to<Data&, Buffer>);

Words counting(std::size_t count, std::uint64_t first = 1) {
  Words words(count);
  std::iota(words.begin(), words.end(), first);
  return words;
}

bool becomes_readable(int descriptor, int milliseconds) {
  pollfd request{.fd = descriptor, .events = POLLIN};
  return ::poll(&request, 1, milliseconds) == 1;
}

Queue::Event next_event(const Queue& queue) {
  for (;;) {
    if (auto event = queue.poll()) return std::move(*event);
    if (!becomes_readable(queue.descriptor(), 20'000)) throw std::runtime_error("the queue stays silent");
  }
}

// The server's program does nothing unless a test says so.
class Connected : public testing::TestWithParam<std::string> {
 protected:
  Peer introduce() {
    client.send(to_server, 0, 'x').value();
    char greeting = 0;
    return server->receive(any_peer, 0, greeting).value().peer;
  }

  User user{GetParam()};
  std::optional<Endpoint> server = Endpoint::listen(free_port).value();
  Endpoint client = Endpoint::open().value();
  Peer to_server = client.connect(server->address()).value();
  Peer to_client = introduce();
  Words memory = Words(1 << 18);
  std::optional<Region> region = server->expose(memory).value();
  Remote remote{to_server, region->key()};
  std::uint64_t word = 0;
};

TEST_P(Connected, MessagesAreMatchedBySenderAndTagInOrder) {
  EXPECT_EQ(client.link_to(to_server), GetParam());
  const Endpoint other = Endpoint::open().value();
  other.send(other.connect(server->address()).value(), 1, 9UL).value();
  for (const std::uint64_t value : {10, 21, 30}) client.send(to_server, 1 + value % 2, value).value();
  for (const auto& [tag, value] : {std::pair(Tag{2}, 21), {any_tag, 10}, {1, 30}}) {
    const Completion message = server->receive(to_client, tag, word).value();
    EXPECT_EQ(word, value);
    EXPECT_EQ(std::tuple(message.peer, message.tag, message.size), std::tuple(to_client, 1 + value % 2, 8));
  }
  EXPECT_NE(server->receive(any_peer, 1, word).value().peer, to_client);
  EXPECT_EQ(word, 9);
}

TEST_P(Connected, AStartedSendOfAnySizeArrivesWithNoFurtherCall) {
  const Words sent = counting(1 << 21);
  Words received(sent.size());
  const Request send = server->start_send(to_client, 5, sent);
  EXPECT_EQ(client.receive(to_server, 5, received).value().size, 16 << 20);
  EXPECT_TRUE(received == sent);
  while (!send.is_done()) continue;
  EXPECT_TRUE(send.wait());
}

TEST_P(Connected, ABufferThatIsPassedOnStandsForItsBytes) {
  std::uint64_t sent = 6;
  Buffer from = sent;
  Buffer into = word;
  client.send(to_server, 1, from).value();
  EXPECT_EQ(server->receive(to_client, 1, into).value().size, sizeof sent);
  EXPECT_EQ(word, 6);
}

TEST_P(Connected, ALongMessageIsTruncatedAndAMistakeIsNamed) {
  client.send(to_server, 1, counting(3)).value();
  EXPECT_TRUE(
      fails(server->receive(any_peer, 1, word), Errc::truncated, "sent 24 bytes, and the buffer holds 8"));
  EXPECT_EQ(word, 1);
  EXPECT_TRUE(fails(client.send(Peer{7}, 0, word), Errc::invalid, "no such peer"));
  EXPECT_TRUE(fails(client.fence(Peer{7}), Errc::invalid, "no such peer"));
  EXPECT_EQ(client.link_to(Peer{7}), "");
  EXPECT_TRUE(fails(client.start_send(any_peer, 0, word).wait(), Errc::invalid, "any_peer"));
  EXPECT_TRUE(fails(client.send(to_server, any_tag, word), Errc::invalid, "any_tag"));
  EXPECT_TRUE(fails(client.update<std::uint64_t>(remote, 4, Op::add, 1), Errc::invalid, "multiple"));
  EXPECT_TRUE(fails(client.update<std::uint64_t>(remote, 0, Op{99}, 1), Errc::invalid, "does not know"));
  EXPECT_THROW(client.send(Peer{7}, 0, word).value(), Exception);
}

TEST_P(Connected, ARequestThatIsCancelledOrDestroyedTakesNoMessage) {
  const Request receive = server->start_receive(to_client, 1, word);
  EXPECT_FALSE(receive.is_done());
  receive.cancel();
  EXPECT_TRUE(fails(receive.wait(), Errc::cancelled));
  std::ignore = server->start_receive(to_client, 1, word);
  std::ignore = client.start_send(to_server, 1, memory);
  client.send(to_server, 1, 4UL).value();
  server->receive(to_client, 1, word).value();
  EXPECT_EQ(word, 4);
}

TEST_P(Connected, PutsLandBeforeTheirNoticeAndGetsSeeThem) {
  const Words data = counting(memory.size());
  client.put(remote, 0, data[0]).value();
  client.put_and_notify(remote, 8, std::span(data).subspan(1), 77).value();
  const Completion notice = server->receive_notice(*region).value();
  EXPECT_EQ(std::pair(notice.peer, notice.tag), std::pair(to_client, Tag{77}));
  EXPECT_TRUE(memory == data);

  Words copy(memory.size());
  const Request get = client.start_get(remote, 0, copy);
  client.fence(to_server).value();
  EXPECT_TRUE(fails(client.put(remote, 8 * memory.size(), word), Errc::out_of_range));
  client.put(remote, 8 * (memory.size() - 1), 0UL).value();
  client.start_flush(to_server).wait().value();
  EXPECT_TRUE(get.is_done());
  EXPECT_TRUE(copy == data);
  client.get(remote, 8 * (memory.size() - 1), word = 1).value();
  EXPECT_EQ(word, 0);
}

TEST_P(Connected, AnUpdateLandsWithNoFlushAndNoCallOnEitherSide) {
  client.update<std::uint64_t>(remote, 0, Op::add, 3).value();
  while (std::atomic_ref(memory[0]).load() != 3) std::this_thread::sleep_for(1ms);
}

TEST_P(Connected, AtomicsKnowTheirWidthAndSign) {
  const std::tuple<Op, std::int32_t, std::int32_t> steps[] = {
      {Op::swap, 12, 0}, {Op::bit_and, 10, 12}, {Op::bit_or, 3, 8}, {Op::bit_xor, 6, 11},
      {Op::min, -5, 13}, {Op::max, 2, -5},      {Op::add, -3, 2},   {Op::add, 0, -1}};
  for (const auto& [op, operand, before] : steps)
    EXPECT_EQ(client.fetch_update<std::int32_t>(remote, 0, op, operand).value(), before);
  EXPECT_EQ(client.fetch_update<std::uint32_t>(remote, 0, Op::min, 7).value(), UINT32_MAX);
  EXPECT_EQ(client.compare_swap<std::int32_t>(remote, 0, 6, 1).value(), 7);
  EXPECT_EQ(client.compare_swap<std::int32_t>(remote, 0, 7, 9).value(), 7);
  EXPECT_EQ(client.compare_swap<std::int64_t>(remote, 0, 9, -1).value(), 9);
  client.update<std::int64_t>(remote, 0, Op::max, 1L << 40).value();
  client.start_fetch_update<std::uint64_t>(remote, 0, Op::add, 1, word).wait().value();
  EXPECT_EQ(word, 1UL << 40);
  EXPECT_EQ(server->fetch_update<std::uint64_t>({server->self(), remote.key}, 0, Op::add, 0).value(),
            word + 1);
}

TEST_P(Connected, ARefusalComesFromTheAccessOrElseTheFlush) {
  const Region fixed = server->expose_read_only(memory).value();
  word = 1;
  EXPECT_TRUE(fails(client.start_put({to_server, fixed.key()}, 0, word).wait(), Errc::denied, "read-only"));
  EXPECT_TRUE(fails(client.get(remote, 8 * memory.size() - 7, word), Errc::out_of_range, server->address()));
  region.reset();
  EXPECT_TRUE(fails(client.get(remote, 0, word), Errc::stale_key));
  EXPECT_TRUE(client.put(remote, 0, word));
  EXPECT_TRUE(fails(client.flush(to_server), Errc::stale_key, "no region with this key"));
  client.get({to_server, fixed.key()}, 0, word).value();
  EXPECT_EQ(word, 0);
}

TEST_P(Connected, ThreadsShareAnEndpoint) {
  constexpr std::size_t each = 1000;
  Words drawn(4 * each);
  {
    std::vector<std::jthread> threads;
    for (std::size_t first = 0; first < drawn.size(); first += each) {
      threads.emplace_back([&, first] {
        for (std::uint64_t& ticket : std::span(drawn).subspan(first, each))
          ticket = client.fetch_update<std::uint64_t>(remote, 0, Op::add, 1).value();
      });
    }
  }
  std::ranges::sort(drawn);
  EXPECT_EQ(drawn, counting(drawn.size(), 0));
}

TEST_P(Connected, CallbacksRunByThemselvesAndMayStartMore) {
  struct Chain {
    void go_on() {
      if (++links == 50'000) {
        finished.set_value();
      } else {  // Sends that are done at once must not pile up on the stack.
        client.start_send(to, 3, std::span<char>()).then([this](const Result<Completion>& /*done*/) {
          go_on();
        });
      }
    }
    const Endpoint& client;
    Peer to;
    std::promise<void> finished;
    int links = 0;
  } chain{client, to_server};
  const std::future<void> finished = chain.finished.get_future();
  chain.go_on();
  finished.wait();

  std::promise<Tag> heard;
  std::future<Tag> tag = heard.get_future();
  client.start_receive(to_server, any_tag, word)
      .then([&, heard = std::move(heard)](const Result<Completion>& done) mutable {
        client.get(remote, 0, word).value();
        heard.set_value(done.value().tag);
      });
  server->send(to_client, 8, 5UL).value();
  EXPECT_EQ(tag.get(), 8);
  EXPECT_EQ(word, 0);
}

TEST_P(Connected, AQueuesDescriptorWakesAnEventLoopAndIsOtherwiseQuiet) {
  const Queue queue = server->make_queue().value();
  for (std::uint64_t round = 1; round <= 50; ++round) {
    queue.add(server->start_receive(to_client, 1, word), round).value();
    EXPECT_FALSE(queue.poll());
    client.send(to_server, 1, round).value();
    ASSERT_TRUE(becomes_readable(queue.descriptor(), 20'000));
    const Queue::Event event = next_event(queue);
    EXPECT_EQ(std::tuple(event.token, event.result->peer, word), std::tuple(round, to_client, round));
  }
  queue.add(server->start_send(Peer{9}, 1, word), 0).value();
  EXPECT_TRUE(becomes_readable(queue.descriptor(), 0));
  EXPECT_TRUE(fails(next_event(queue).result, Errc::invalid));
  EXPECT_TRUE(fails(queue.add(client.start_flush(to_server), 0), Errc::invalid, "different endpoints"));

  queue.add(server->start_receive_notice(*region), 0).value();
  int wakings = 0;
  while (!queue.poll() && becomes_readable(queue.descriptor(), 50) && wakings < 100) ++wakings;
  EXPECT_LT(wakings, 100);
}

TEST_P(Connected, ShortOperationsAllocateNothing) {
  const auto exercise = [&] {
    std::atomic<bool> was_called = false;
    const Request receive = client.start_receive(to_server, 1, word);
    server->start_send(to_client, 1, remote.owner).then([&](const Result<Completion>& /*done*/) {
      was_called = true;
    });
    const bool all_went_well = receive.wait() && client.put(remote, 0, word) && client.get(remote, 0, word) &&
                               client.fetch_update<std::uint32_t>(remote, 8, Op::add, 1) &&
                               client.flush(to_server);
    while (!was_called) std::this_thread::yield();
    return all_went_well;
  };
  EXPECT_TRUE(exercise());
  int successes = 0;
  {
    const fabric::Scarcity none_at_all(0);
    for (int round = 0; round < 200; ++round) successes += exercise() ? 1 : 0;
  }
  EXPECT_EQ(successes, 200);
  EXPECT_EQ(fabric::Scarcity::refusals(), 0);
}

TEST_P(Connected, AFailedAllocationIsAnErrorLikeAnyOther) {
  std::optional<fabric::Scarcity> scarcity(64);
  const Result<Region> on_the_reserve = client.expose(word);
  const Result<Region> refused = client.expose(word);
  scarcity.reset();
  EXPECT_TRUE(fails(refused, Errc::no_memory));
  EXPECT_TRUE(client.expose(word));
}

TEST_P(Connected, ClosingDeliversWhatWasSentAndEndsTheRest) {
  const Request left = server->start_receive(any_peer, 1, word);
  const Request for_later = server->start_receive(to_client, 1, word);
  Request unclaimed = server->start_receive(to_client, 2, word);
  const Queue queue = server->make_queue().value();
  queue.add(server->start_receive_notice(*region), 6).value();
  server->send(to_client, 1, 3UL).value();
  server.reset();

  EXPECT_TRUE(fails(left.wait(), Errc::peer_closed, "this endpoint has been closed"));
  EXPECT_TRUE(fails(for_later.wait(), Errc::peer_closed, "this endpoint has been closed"));
  EXPECT_TRUE(fails(next_event(queue).result, Errc::peer_closed));
  EXPECT_FALSE(queue.poll());
  int calls = 0;
  std::move(unclaimed).then([&](const Result<Completion>& done) { calls += done ? 0 : 1; });
  EXPECT_EQ(calls, 1);

  client.receive(to_server, 1, word).value();
  EXPECT_EQ(word, 3);
  EXPECT_TRUE(fails(client.receive(to_server, 1, word), Errc::peer_closed, "has left"));
  EXPECT_TRUE(fails(client.get(remote, 0, word), Errc::peer_closed));
}

TEST_P(Connected, AForkedChildThatCleansUpLeavesTheParentUndisturbed) {
  std::optional<Request> receive = server->start_receive(to_client, 1, word);
  std::optional<Queue> queue = server->make_queue().value();
  queue->add(server->start_receive_notice(*region), 0).value();
  const pid_t child = ::fork();
  if (child == 0) {
    ::alarm(10);
    receive.reset();
    queue.reset();
    region.reset();
    server.reset();
    ::_exit(0);
  }
  int status = -1;
  ASSERT_EQ(::waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  client.send(to_server, 1, 7UL).value();
  EXPECT_TRUE(receive->wait());
  EXPECT_EQ(word, 7);
  client.put_and_notify(remote, 0, word, 1).value();
  EXPECT_TRUE(next_event(*queue).result);
}

INSTANTIATE_TEST_SUITE_P(, Connected, testing::Values("shm", "tcp"),
                         [](const auto& run) { return run.param; });

TEST(Abi, TakesALongerStructureOnlyIfItsNewFieldsAreZero) {
  const User user;
  weft_endpoint* endpoint = nullptr;
  ASSERT_EQ(weft_listen(nullptr, &endpoint), 0);
  struct {
    weft_operation known{.size = sizeof(weft_operation) + 8, .kind = WEFT_FLUSH};
    std::uint64_t newer = 0;
  } operation;
  struct {
    weft_completion known{.size = sizeof(weft_completion) + 8, .peer = 5};
    std::uint64_t newer = 0;
  } done;
  EXPECT_EQ(weft_run(endpoint, &operation.known, &done.known), 0);
  EXPECT_EQ(std::pair(done.known.peer, done.newer), std::pair(0U, 0UL));
  operation.newer = 1;
  EXPECT_EQ(weft_run(endpoint, &operation.known, nullptr), WEFT_INVALID);
  operation.known.size = 8;
  EXPECT_EQ(weft_run(endpoint, &operation.known, nullptr), WEFT_INVALID);
  EXPECT_THAT(weft_last_error(), testing::HasSubstr("does not know this operation"));
  weft_close(endpoint);
}

}  // namespace
}  // namespace weft::test
