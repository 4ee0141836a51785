// Sends, receives, RDMA and atomics between two connected endpoints.

#include <cstring>
#include <map>
#include <thread>

#include "dat/rig.hpp"
#include "support/memory_cap.hpp"

namespace weft::test {
namespace {

constexpr std::size_t large = 300'000;  // Offered, and not sent at once.

using Transfers = Connected;
INSTANTIATE_TEST_SUITE_P(Over, Transfers, every_link, by_name);

DAT_IB_EXTENSION_EVENT_DATA extension_of(const DAT_EVENT& event) {
  EXPECT_EQ(event.event_number, static_cast<DAT_EVENT_NUMBER>(DAT_IB_DTO_EVENT));
  DAT_IB_EXTENSION_EVENT_DATA data;
  std::memcpy(&data, event.event_extension_data, sizeof data);
  return data;
}

std::uint64_t word_of(const Memory& memory) {
  std::uint64_t word = 0;
  std::memcpy(&word, memory.bytes.data(), sizeof word);
  return word;
}

TEST_P(Transfers, OfEverySizeCompleteInOrderWhetherOrNotTheReceiveCameFirst) {
  const std::vector<std::size_t> sizes{large, 1, 0, 4097, large, 33, 70'000};
  for (const bool receives_first : {true, false}) {
    std::vector<std::pair<Memory*, Memory*>> pairs;
    pairs.reserve(sizes.size());
    for (const std::size_t size : sizes)
      pairs.emplace_back(&client.enrol(pattern(size, pairs.size())),
                         &server.enrol(std::string(size + 3, '-')));
    for (const bool is_receiving : {receives_first, !receives_first}) {
      for (std::size_t next = 0; next < sizes.size(); ++next) {
        is_receiving ? server.receive(pairs[next].second->local(0, sizes[next] + 3), next)
                     : client.send(pairs[next].first->local(0, sizes[next]), next);
      }
    }
    for (std::size_t next = 0; next < sizes.size(); ++next) {
      expect_completion(server.receives, next, sizes[next]);
      expect_completion(client.requests, next, sizes[next]);
      EXPECT_TRUE(pairs[next].second->bytes == pairs[next].first->bytes + "---") << sizes[next];
    }
  }
}

TEST_P(Transfers, GatherAndScatterSegments) {
  for (const std::size_t part : {std::size_t{5}, large}) {
    const Memory& source = client.enrol(pattern(3 * part, 1));
    const Memory& target = server.enrol(std::string(3 * part, '-'));
    std::array from{source.local(2 * part, part), source.local(0, 0), source.local(0, 2 * part)};
    std::array into{target.local(part + 1, 2 * part - 1), target.local(0, part + 1)};
    const std::string sent = source.bytes.substr(2 * part) + source.bytes.substr(0, 2 * part);
    must(::dat_ep_post_recv(server.endpoint, 2, into.data(), cookie(1), signalled));
    must(::dat_ep_post_send(client.endpoint, 3, from.data(), cookie(2), signalled));
    expect_completion(server.receives, 1, 3 * part);
    expect_completion(client.requests, 2, 3 * part);
    EXPECT_TRUE(target.bytes.substr(part + 1) + target.bytes.substr(0, part + 1) == sent);

    const DAT_RMR_TRIPLET whole = target.remote(0, 3 * part);
    must(::dat_ep_post_rdma_write(client.endpoint, 3, from.data(), cookie(3), &whole, signalled));
    expect_completion(client.requests, 3, 3 * part);
    EXPECT_TRUE(target.bytes == sent);

    const Memory& copy = client.enrol(std::string(3 * part, '-'));
    std::array back{copy.local(2 * part, part), copy.local(0, 2 * part)};
    must(::dat_ep_post_rdma_read(client.endpoint, 2, back.data(), cookie(4), &whole, signalled));
    expect_completion(client.requests, 4, 3 * part);
    EXPECT_TRUE(copy.bytes == source.bytes);
  }
}

TEST_P(Transfers, ASendArrivesOnlyAfterTheWritesBeforeIt) {
  const Memory& source = client.enrol(pattern(8 * large, 2));
  const Memory& target = server.enrol(std::string(8 * large, '-'));
  server.receive(target.local(0, 0), 9);
  for (int part = 0; part < 8; ++part)
    client.write(source.local(part * large, large), target.remote(part * large, large), part);
  client.send(source.local(0, 0), 8);
  expect_completion(server.receives, 9, 0);
  EXPECT_TRUE(target.bytes == source.bytes);
  for (int part = 0; part <= 8; ++part) expect_completion(client.requests, part, part < 8 ? large : 0);
}

TEST_P(Transfers, AFencedWriteDoesNotDisturbTheReadBeforeIt) {
  const Memory& far = server.enrol(pattern(4 * large, 3));
  const Memory& copy = client.enrol(std::string(4 * large, '-'));
  DAT_LMR_TRIPLET news = client.enrol("new").local(0, 3);
  const DAT_RMR_TRIPLET end = far.remote(4 * large - 3, 3);
  client.read(copy.local(0, 4 * large), far.remote(0, 4 * large), 1);
  must(::dat_ep_post_rdma_write(client.endpoint, 1, &news, cookie(2), &end,
                                DAT_COMPLETION_BARRIER_FENCE_FLAG));
  expect_completion(client.requests, 1, 4 * large);
  expect_completion(client.requests, 2, 3);
  EXPECT_TRUE(copy.bytes == pattern(4 * large, 3));
  EXPECT_THAT(far.bytes.substr(4 * large - 3), "new");
}

// On verbs, that order is the card's own.
using Watching = Connected;
INSTANTIATE_TEST_SUITE_P(Over, Watching, testing::Values("shm", "tcp"), by_name);

TEST_P(Watching, TheLastByteShowsTheWholeWriteWithNoCallAtEitherEnd) {
  Memory& source = client.enrol(std::string(5001, '\0'));
  const Memory& target = server.enrol(std::string(5001, '\0'));
  for (char round = 1; round < 20; ++round) {
    std::ranges::fill(source.bytes, round);
    client.write(source.local(0, 5001), target.remote(0, 5001), round);
    while (__atomic_load_n(&target.bytes.back(), __ATOMIC_ACQUIRE) != round) std::this_thread::yield();
    EXPECT_TRUE(target.bytes == source.bytes);
    expect_completion(client.requests, round, 5001);
  }
}

TEST_P(Transfers, AWriteWithImmediateDataTakesAReceiveAndLeavesItsBuffer) {
  const Memory& source = client.enrol(pattern(large, 4));
  const Memory& target = server.enrol(std::string(large, '-'));
  const Memory& untouched = server.enrol("same");
  for (const std::size_t size : {large, std::size_t{0}}) {
    server.receive(untouched.local(0, 4), 1);
    DAT_LMR_TRIPLET from = source.local(0, size);
    DAT_RMR_TRIPLET to = size != 0 ? target.remote(0, size) : DAT_RMR_TRIPLET{};
    must(dat_ib_post_rdma_write_immed(client.endpoint, 1, &from, cookie(2), &to, 0xFEDC'BA98, signalled));
    const auto arrival = extension_of(expect_completion(server.receives, 1, size));
    EXPECT_EQ(arrival.type, DAT_IB_RDMA_WRITE_IMMED_DATA);
    EXPECT_EQ(arrival.val.immed.data, 0xFEDC'BA98);
    EXPECT_TRUE(target.bytes == source.bytes);
    EXPECT_EQ(untouched.bytes, "same");
    EXPECT_EQ(extension_of(expect_completion(client.requests, 2, size)).type, DAT_IB_RDMA_WRITE_IMMED);
  }
}

TEST_P(Transfers, AtomicsReturnWhatWasThere) {
  const Memory& word = server.enrol(std::string(32, '\0'));
  const Memory& before = client.enrol(std::string(32, '-'));
  DAT_LMR_TRIPLET result = before.local(0, 8);
  DAT_RMR_TRIPLET target = word.remote(0, 8);
  const auto expect = [&](DAT_IB_EXT_TYPE type, std::uint64_t was, std::uint64_t is) {
    EXPECT_EQ(extension_of(expect_completion(client.requests, 1, 8)).type, type);
    EXPECT_EQ(word_of(before), was);
    EXPECT_EQ(word_of(word), is);
  };
  constexpr std::uint64_t wide = 0x1'0000'0005;
  must(dat_ib_post_fetch_and_add(client.endpoint, wide, &result, cookie(1), &target, signalled));
  expect(DAT_IB_FETCH_AND_ADD, 0, wide);
  must(dat_ib_post_cmp_and_swap(client.endpoint, 5, 7, &result, cookie(1), &target, signalled));
  expect(DAT_IB_CMP_AND_SWAP, wide, wide);
  must(dat_ib_post_cmp_and_swap(client.endpoint, wide, 7, &result, cookie(1), &target, signalled));
  expect(DAT_IB_CMP_AND_SWAP, wide, 7);

  target = word.remote(4, 8);
  EXPECT_THAT(dat_ib_post_fetch_and_add(client.endpoint, 1, &result, cookie(1), &target, signalled),
              has_type(DAT_INVALID_PARAMETER));
}

TEST_P(Transfers, ARemoteRegionOpensAPartOfMemoryUntilItIsBoundAnew) {
  const Memory& memory = server.enrol("0123456789", DAT_MEM_PRIV_LOCAL_WRITE_FLAG);
  const Memory& copy = client.enrol("----");
  DAT_RMR_HANDLE region = nullptr;
  must(::dat_rmr_create(server.zone, &region));
  const auto bind = [&](std::size_t offset) {
    const DAT_LMR_TRIPLET part = memory.local(offset, 4);
    DAT_RMR_CONTEXT context = 0;
    must(::dat_rmr_bind(region, memory.handle, &part, DAT_MEM_PRIV_REMOTE_READ_FLAG, DAT_VA_TYPE_ZB,
                        server.endpoint, cookie(offset), signalled, &context));
    const auto bound = next_event(server.requests).event_data.rmr_completion_event_data;
    EXPECT_EQ(bound.rmr_handle, region);
    EXPECT_EQ(bound.user_cookie.as_64, offset);
    client.read(copy.local(0, 4), {0, 4, context}, 1);
    expect_completion(client.requests, 1, 4);
    EXPECT_EQ(copy.bytes, memory.bytes.substr(offset, 4));
    return context;
  };
  const DAT_RMR_CONTEXT first = bind(2);
  bind(5);
  EXPECT_THAT(::dat_lmr_free(memory.handle), has_type(DAT_INVALID_STATE));
  client.read(copy.local(0, 4), {0, 4, first}, 2);
  expect_completion(client.requests, 2, 0, DAT_DTO_ERR_REMOTE_ACCESS);
  must(::dat_rmr_free(region));
  must(::dat_lmr_free(memory.handle));
}

class Refusals : public Connected {
 protected:
  void expect_broken_and_reconnect() {
    for (const Side* side : {&client, &server}) {
      side->expect_connection_event(DAT_CONNECTION_EVENT_BROKEN);
      must(::dat_ep_reset(side->endpoint));
    }
    connect(client, server);
  }
};
INSTANTIATE_TEST_SUITE_P(Over, Refusals, testing::Values("shm", "tcp"), by_name);

TEST_P(Refusals, OfAWriteChangeNothingFlushWhatFollowsAndBreakTheConnection) {
  DAT_PZ_HANDLE other_zone = nullptr;
  must(::dat_pz_create(server.adapter, &other_zone));
  const Memory& source = client.enrol("abcd");
  const Memory& open = server.enrol("....");
  const Memory& freed = server.enrol("....");
  client.read(client.enrol("?").local(0, 1), freed.remote(0, 1), 0);
  expect_completion(client.requests, 0, 1);
  must(::dat_lmr_free(freed.handle));

  for (const DAT_RMR_TRIPLET target :
       {freed.remote(0, 4), freed.remote(0, 4), open.remote(1, 4), open.remote(-1, 4),
        server.enrol("....", DAT_MEM_PRIV_REMOTE_READ_FLAG).remote(0, 4),
        server.enrol("....", everything, other_zone).remote(0, 4)}) {
    server.receive(open.local(0, 4), 3);
    client.write(source.local(0, 4), target, 1);
    client.send(source.local(0, 4), 2, DAT_COMPLETION_SUPPRESS_FLAG);
    expect_completion(client.requests, 1, 0, DAT_DTO_ERR_REMOTE_ACCESS);
    expect_completion(client.requests, 2, 0, DAT_DTO_ERR_FLUSHED);
    expect_completion(server.receives, 3, 0, DAT_DTO_ERR_FLUSHED);
    expect_broken_and_reconnect();
  }
  for (const Memory& memory : server.memories) EXPECT_EQ(memory.bytes, "....");
}

TEST_P(Refusals, OfAMessageThatHasNoRoomBreakTheConnection) {
  const Memory& source = client.enrol("abcd");
  const Memory& target = server.enrol("....");
  server.receive(target.local(0, 3), 1);
  client.send(source.local(0, 4), 2, DAT_COMPLETION_SUPPRESS_FLAG);
  expect_completion(server.receives, 1, 0, DAT_DTO_ERR_LOCAL_LENGTH);
  EXPECT_EQ(target.bytes.back(), '.');
  expect_broken_and_reconnect();

  const Memory& freed = server.enrol("....");
  server.receive(freed.local(0, 4), 3);
  must(::dat_lmr_free(freed.handle));
  client.send(source.local(0, 4), 4, DAT_COMPLETION_SUPPRESS_FLAG);
  expect_completion(server.receives, 3, 0, DAT_DTO_ERR_LOCAL_PROTECTION);
  EXPECT_EQ(freed.bytes, "....");
  expect_broken_and_reconnect();
}

TEST_P(Refusals, OfBadSegmentsComeAtOnceAndLeaveTheConnectionWhole) {
  const MemoryCap cap(64);
  DAT_PZ_HANDLE other_zone = nullptr;
  must(::dat_pz_create(client.adapter, &other_zone));
  const Memory& good = client.enrol("abcd");
  const auto receive = [&](DAT_LMR_TRIPLET into, DAT_COUNT count = 1) {
    return ::dat_ep_post_recv(client.endpoint, count, &into, cookie(0), signalled);
  };
  EXPECT_THAT(receive(good.local(1, 4)), has_type(DAT_INVALID_PARAMETER));
  EXPECT_THAT(receive(good.local(0, 4), -1), has_type(DAT_INVALID_PARAMETER));
  EXPECT_THAT(receive(good.local(0, 4), 17), has_type(DAT_INVALID_PARAMETER));
  EXPECT_THAT(receive({good.local(0, 4).virtual_address, 4, 9999}), has_type(DAT_PRIVILEGES_VIOLATION));
  EXPECT_THAT(receive(client.enrol("abcd", DAT_MEM_PRIV_REMOTE_READ_FLAG).local(0, 4)),
              has_type(DAT_PRIVILEGES_VIOLATION));
  EXPECT_THAT(receive(client.enrol("abcd", everything, other_zone).local(0, 4)),
              has_type(DAT_PROTECTION_VIOLATION));

  const Memory& target = server.enrol("....");
  DAT_LMR_TRIPLET from = good.local(0, 4);
  const DAT_RMR_TRIPLET too_short = target.remote(0, 3);
  EXPECT_THAT(::dat_ep_post_rdma_write(client.endpoint, 1, &from, cookie(0), &too_short, signalled),
              has_type(DAT_LENGTH_ERROR));
  EXPECT_THAT(::dat_ep_post_send(client.make_endpoint(), 1, &from, cookie(0), signalled),
              has_type(DAT_INVALID_STATE));
  client.write(from, target.remote(0, 4), 1);
  expect_completion(client.requests, 1, 4);
  EXPECT_TRUE(is_empty(client.receives));
}

TEST_P(Refusals, OfATransferOfTwoGiBComeAtOnce) {
  constexpr std::size_t sixteenth = 1 << 27;
  std::vector segments(16, client.enrol(std::string(sixteenth, 'x')).local(0, sixteenth));
  const MemoryCap cap(64);
  EXPECT_THAT(::dat_ep_post_send(client.endpoint, 16, segments.data(), cookie(0), signalled),
              has_type(DAT_LENGTH_ERROR));
}

TEST_P(Refusals, OfPostsBeyondAQueuesLengthEndWhenItHasRoom) {
  constexpr int length = 1024;
  const Memory& source = client.enrol(std::string(large, 'x'));
  const Memory& target = server.enrol(std::string(large, '-'));
  // The first stays pending until it is received, and the others complete after it.
  for (int next = 0; next < length; ++next) client.send(source.local(0, next == 0 ? large : 1), next);
  DAT_LMR_TRIPLET one_more = source.local(0, 1);
  EXPECT_THAT(::dat_ep_post_send(client.endpoint, 1, &one_more, cookie(0), signalled),
              has_type(DAT_INSUFFICIENT_RESOURCES));
  for (int next = 0; next < length; ++next) server.receive(target.local(0, large), next);
  // The dispatchers are far shorter than this, and yet lose nothing.
  for (int next = 0; next < length; ++next) {
    expect_completion(client.requests, next, next == 0 ? large : 1);
    expect_completion(server.receives, next, next == 0 ? large : 1);
  }
  client.send(one_more, length);
  expect_completion(client.requests, length, 1);

  for (int next = 0; next < length; ++next) client.receive(one_more, next);
  EXPECT_THAT(::dat_ep_post_recv(client.endpoint, 1, &one_more, cookie(0), signalled),
              has_type(DAT_INSUFFICIENT_RESOURCES));
}

TEST(SharedQueue, ServesEachEndpointInItsOwnOrderAndWarnsWhenLow) {
  Side server(only_over("shm"));
  Side clients[]{Side(only_over("shm")), Side(only_over("shm"))};
  DAT_SRQ_ATTR attributes{.max_recv_dtos = 5, .max_recv_iov = 1};
  DAT_SRQ_HANDLE queue = nullptr;
  must(::dat_srq_create(server.adapter, server.zone, &attributes, &queue));
  const Memory& buffers = server.enrol(std::string(6 * large, '-'));
  for (int next = 0; next <= 5; ++next) {
    DAT_LMR_TRIPLET buffer = buffers.local(next * large, large);
    EXPECT_THAT(::dat_srq_post_recv(queue, 1, &buffer, cookie(next)),
                has_type(next < 5 ? DAT_SUCCESS : DAT_INSUFFICIENT_RESOURCES));
  }
  must(::dat_srq_set_lw(queue, 2));
  std::map<DAT_EP_HANDLE, std::deque<std::string>> expected;
  for (Side& client : clients) {
    server.endpoint = server.make_endpoint(queue);
    connect(client, server);
    EXPECT_TRUE(is_empty(server.async));
    for (const std::size_t size : {large, std::size_t{9}}) {
      const Memory& message = client.enrol(pattern(size, expected.size()));
      client.send(message.local(0, size), 0);
      expected[server.endpoint].push_back(message.bytes);
    }
  }
  for (int left = 4; left > 0; --left) {
    const auto got = next_event(server.receives).event_data.dto_completion_event_data;
    std::deque<std::string>& due = expected.at(got.ep_handle);
    EXPECT_TRUE(buffers.bytes.substr(got.user_cookie.as_64 * large, got.transfered_length) == due.at(0));
    due.pop_front();
  }
  const auto warning = next_event(server.async).event_data.asynch_error_event_data;
  EXPECT_EQ(warning.dat_handle, queue);
  EXPECT_EQ(warning.reason, DAT_SRQ_LOW_WATERMARK_EVENT);

  // An endpoint's end leaves the queue's buffers to the others.
  must(::dat_ep_disconnect(clients[1].endpoint, DAT_CLOSE_GRACEFUL_FLAG));
  server.expect_connection_event(DAT_CONNECTION_EVENT_DISCONNECTED);
  EXPECT_EQ(next_event(server.async).event_data.asynch_error_event_data.dat_handle, server.endpoint);
  DAT_SRQ_PARAM parameters;
  must(::dat_srq_query(queue, DAT_SRQ_FIELD_ALL, &parameters));
  EXPECT_EQ(parameters.available_dto_count, 1);
  EXPECT_THAT(::dat_srq_free(queue), has_type(DAT_INVALID_STATE));
  for (const auto& [endpoint, due] : expected) must(::dat_ep_free(endpoint));
  must(::dat_srq_free(queue));
}

}  // namespace
}  // namespace weft::test
