// What each access does, on every link and whichever way it goes.

#include "fabric/remote/arena.hpp"
#include "fabric/remote/update.hpp"
#include "support/memory_cap.hpp"

namespace weft::fabric {
namespace {

class Accesses : public SetupTest {
 protected:
  template <class T>
  void check_atomics(Element element) {
    Exposed& memory = expose(64);
    const T top = static_cast<T>(T{1} << (8 * sizeof(T) - 1));  // Where signed and unsigned differ.
    const T first = top | 0b1100;
    const T operand = 0b1010;
    const std::pair<Operator, T> cases[] = {
        {Operator::sum, top | 22},     {Operator::band, 0b1000},
        {Operator::bor, top | 0b1110}, {Operator::bxor, top | 0b0110},
        {Operator::replace, operand},  {Operator::min, std::min(first, operand)},
        {Operator::no_op, first},      {Operator::max, std::max(first, operand)}};
    const auto expect = [&](const Ask& ask, T after) {
      store(&memory.bytes[16], first);
      Blob expected = memory.bytes;
      store(&expected[16], after);
      const Posted& access = run(memory.region, ask);
      EXPECT_EQ(access.outcome, Errc::ok);
      EXPECT_EQ(access.fetched, access.returns_data() ? blob_of(first) : Blob());
      EXPECT_EQ(memory.bytes, expected) << "operator " << static_cast<int>(ask.op);
    };
    for (const auto& [op, after] : cases) {
      for (const bool fetches : {false, true})
        expect({Kind::update, {16, sizeof(T)}, blob_of(operand), op, element, fetches}, after);
    }
    expect({Kind::compare_swap, {16, sizeof(T)}, blob_of(operand, first), {}, element}, operand);
    expect({Kind::compare_swap, {16, sizeof(T)}, blob_of(operand, top), {}, element}, first);
  }
};

Blob bytes_in(const Blob& memory, const Span& span) {
  Blob bytes;
  for (std::uint64_t block = 0; block < span.count; ++block) {
    const std::byte* start = memory.data() + (span.offset + block * span.stride);
    bytes.insert(bytes.end(), start, start + span.length);
  }
  return bytes;
}

TEST_P(Accesses, PutAndGetMoveJustTheirBytesAtEverySize) {
  Exposed& memory = expose(4 * mib);
  Blob expected = memory.bytes;
  std::size_t total = 0;
  for (const std::size_t size :
       {0UL, 1UL, 8UL, 33UL, 2976UL, 2977UL, 4097UL, 64 * kib, 64 * kib + 1, 3 * mib + 5}) {
    const Blob data = payload(size + 1, size);
    copy_bytes(&expected[7], data.data(), size);
    ASSERT_EQ(run(memory.region, put(7, data)).outcome, Errc::ok);
    ASSERT_TRUE(memory.bytes == expected) << size;
    ASSERT_TRUE(run(memory.region, get(7, size)).fetched == data) << size;
    total += size;
  }
  const sim::Traffic& traffic = cluster.network().traffic;
  EXPECT_EQ(traffic.put_natively, can.native_put ? total : 0);
  EXPECT_EQ(traffic.got_natively, can.native_get ? total : 0);
  if (is_simulated()) {
    EXPECT_EQ(traffic.in_bodies > total, can.loose_bodies);
    EXPECT_EQ((traffic.in_frames + traffic.in_bodies) / total,
              (can.native_put ? 0 : 1) + (can.native_get ? 0 : 1));
  }
}

TEST_P(Accesses, EveryAtomicWorksOnEveryWidthFetchingOrNot) {
  check_atomics<std::int32_t>(Element::int32);
  check_atomics<std::uint32_t>(Element::uint32);
  EXPECT_EQ(cluster.network().traffic.updated_natively, 0);
  check_atomics<std::int64_t>(Element::int64);
  check_atomics<std::uint64_t>(Element::uint64);
  // Two sums and two swaps of each.
  EXPECT_EQ(cluster.network().traffic.updated_natively, can.native_atomics ? 64 : 0);
}

TEST_P(Accesses, AtomicsFromEverywhereFetchDistinctValues) {
  Exposed& memory = expose(8);
  store(memory.bytes.data(), 0UL);
  std::vector<const Posted*> adds;
  adds.reserve(1500);
  for (int count = 0; count < 1500; ++count) adds.push_back(&post(count % 3, memory.region, add(0, 1)));
  std::vector<bool> seen(adds.size());
  for (const Posted* access : adds) {
    ASSERT_EQ(finish(*access), Errc::ok);
    seen.at(load<std::uint64_t>(access->fetched.data())) = true;
  }
  EXPECT_EQ(seen, std::vector(adds.size(), true));
  EXPECT_EQ(memory.word(0), adds.size());
}

TEST_P(Accesses, AnAtomicWorksInARegionThatStartsAtAnOddAddress) {
  Blob memory(17);
  const RemoteRegion region = cluster[0].expose(MutableBytes(memory).subspan(1)).value();
  EXPECT_EQ(run(region, add(8, 5)).outcome, Errc::ok);
  EXPECT_EQ(run(region, add(8, 5)).fetched, blob_of(5UL));
}

TEST_P(Accesses, ALongTypedUpdateIsCutBetweenElements) {
  // Twelve bytes each, so no frame holds a whole number of them.
  constexpr int count = 50'000;
  WireWriter before;
  WireWriter operands;
  WireWriter after;
  for (int index = 0; index < count; ++index) {
    before.put(index * 1.0).put(1);
    operands.put(count * 0.5 + 0.25).put(2);
    after.put(std::max(index * 1.0, count * 0.5 + 0.25)).put(index > count / 2 ? 1 : 2);
  }
  Exposed& memory = expose(count * 12);
  for (const Spread spread : {Spread::contiguous, Spread::scattered}) {
    std::ranges::copy(before.bytes(), memory.bytes.begin());
    const Posted& access = run(memory.region, {.kind = Kind::update,
                                               .target = {0, count * 12},
                                               .source = WireWriter(operands).take(),
                                               .op = Operator::maxloc,
                                               .element = Element::pair_float64_int32,
                                               .fetches = true,
                                               .spread = spread});
    EXPECT_TRUE(std::ranges::equal(access.fetched, before.bytes()));
    EXPECT_TRUE(std::ranges::equal(memory.bytes, after.bytes()));
  }
}

TEST_P(Accesses, ALongConditionalSwapKeepsEachElementWithItsTwoOperands) {
  constexpr std::int32_t count = 50'000;
  WireWriter before;
  WireWriter operands;
  WireWriter after;
  for (std::int32_t index = 0; index < count; ++index) {
    before.put(index % 7);
    operands.put(-index).put(3);
    after.put(3 < index % 7 ? -index : index % 7);
  }
  Exposed& memory = expose(count * 4);
  std::ranges::copy(before.bytes(), memory.bytes.begin());
  const Posted& access = run(memory.region, {.kind = Kind::update,
                                             .target = {0, count * 4},
                                             .source = operands.take(),
                                             .op = Operator::swap_if_less,
                                             .element = Element::int32,
                                             .fetches = true});
  EXPECT_TRUE(std::ranges::equal(access.fetched, before.bytes()));
  EXPECT_TRUE(std::ranges::equal(memory.bytes, after.bytes()));
}

TEST_P(Accesses, AChosenKeyNamesOneRegionAtATime) {
  const RegionOptions options{.key = RegionKey{7}};
  const Exposed& memory = expose(8, options);
  EXPECT_EQ(run({RegionKey{7}, 8}, get(0, 8)).fetched, memory.bytes);
  Blob other(8);
  EXPECT_FALSE(cluster[0].expose(other, options));
  EXPECT_TRUE(cluster[0].withdraw(RegionKey{7}));
  EXPECT_EQ(run(memory.region, get(0, 8)).outcome, Errc::stale_key);
  EXPECT_TRUE(cluster[0].expose(other, options));
}

TEST_P(Accesses, ARegionThatIsNotReadableCanOnlyBeWritten) {
  const Exposed& memory = expose(8, {.is_readable = false});
  EXPECT_EQ(run(memory.region, put(0, blob_of(5UL))).outcome, Errc::ok);
  EXPECT_EQ(run(memory.region, get(0, 8)).outcome, Errc::denied);
  EXPECT_EQ(run(memory.region, add(0, 1)).outcome, Errc::denied);
  EXPECT_EQ(memory.word(0), 5);
}

TEST_P(Accesses, AStridedSpanTouchesOnlyItsBlocks) {
  Exposed& memory = expose(mib);
  for (const Span span : {Span{5, 3, 10, 30'000}, Span{900'000, 70'001, -100'000, 9}, Span{64, 0, 8, 5}}) {
    const Blob data = payload(span.count, span.size());
    Blob expected = memory.bytes;
    for (std::uint64_t block = 0; block < span.count; ++block)
      copy_bytes(&expected[span.offset + block * span.stride], data.data() + block * span.length,
                 span.length);
    EXPECT_EQ(run(memory.region, {.target = span, .source = data, .spread = Spread::scattered}).outcome,
              Errc::ok);
    EXPECT_TRUE(memory.bytes == expected);
    EXPECT_TRUE(
        run(memory.region, {.kind = Kind::get, .target = span, .spread = Spread::scattered}).fetched == data);
    EXPECT_TRUE(
        run(memory.region, {Kind::update, span, data, Operator::bxor, Element::uint8, true}).fetched == data);
    EXPECT_TRUE(bytes_in(memory.bytes, span) == Blob(span.size()));
  }
}

TEST_P(Accesses, ANoticeComesAfterItsDataAndAllEarlierPuts) {
  Exposed& memory = expose(600 * kib);
  const auto context = static_cast<std::uint64_t>(memory.region.key);
  for (const int from : {1, 2}) {
    const sim::Received& notice = cluster.receive(0, from, {.size = 0, .tag = 42, .context = context});
    const Blob data = payload(from, memory.bytes.size());
    post(from, memory.region, unconfirmed(put(0, {data.begin(), data.begin() + 100})));
    Ask rest = unconfirmed(put(100, {data.begin() + 100, data.end()}));
    rest.notice = 42;
    post(from, memory.region, rest);
    until([&] { return notice.is_done(); });
    EXPECT_TRUE(memory.bytes == data);
    EXPECT_EQ(notice.message.peer, sim::Cluster::peer(from));
  }
  EXPECT_EQ(run(memory.region, {.notice = 43}).outcome, Errc::ok);
  EXPECT_TRUE(cluster[0].probe({context, 43, 0, any_source}));
}

TEST_P(Accesses, AFlushMeansThatAllEarlierPutsHaveLanded) {
  Exposed& memory = expose(8 * 3000);
  for (const int from : {1, 2, 0}) {
    const Blob data = payload(from + 1, memory.bytes.size());
    for (std::size_t at = 0; at < data.size(); at += 8) {
      if (!cluster[from].try_put(sim::Cluster::peer(0), memory.region, at, Buffer::of(&data[at], 8)))
        post(from, memory.region, unconfirmed(put(at, {&data[at], &data[at] + 8})));
    }
    EXPECT_EQ(flush(from), Errc::ok);
    EXPECT_TRUE(memory.bytes == data);
  }
}

TEST_P(Accesses, AFenceKeepsALaterPutFromALongGet) {
  Exposed& memory = expose(8 * mib);
  const Posted& read = post(2, memory.region, get(0, memory.bytes.size()));
  Ask write = put(memory.bytes.size() - 8, blob_of(1UL));
  write.is_fenced = true;
  EXPECT_EQ(finish(post(2, memory.region, write)), Errc::ok);
  EXPECT_TRUE(sim::is_payload(read.fetched, 0, memory.bytes.size()));
  EXPECT_EQ(memory.word(memory.bytes.size() - 8), 1);
}

TEST_P(Accesses, RepliesThatMeetAFullLinkWaitWithinTheirBounds) {
  Exposed& memory = expose(8 * mib);
  Exposed& counters = expose(8000);
  std::ranges::fill(counters.bytes, std::byte{});
  for (const int from : {1, 2}) {
    const std::uint64_t start = counters.word(0);
    Ask long_get = get(0, memory.bytes.size());
    long_get.spread = Spread::scattered;
    const Posted& read = post(from, memory.region, long_get);
    std::vector<const Posted*> adds;
    adds.reserve(3 * most_replies_due);
    for (std::size_t count = 0; count < 3 * most_replies_due; ++count)
      adds.push_back(&post(from, counters.region, add(0, 1, count < most_replies_due ? 1000 : 2)));
    for (int round = 0; round < 3; ++round) {
      idle(from);
      idle(0);
    }
    for (std::size_t count = 0; count < adds.size(); ++count) {
      ASSERT_EQ(finish(*adds[count]), Errc::ok);
      ASSERT_EQ(load<std::uint64_t>(&adds[count]->fetched[8]), start + count);
    }
    EXPECT_TRUE(read.fetched == memory.bytes);
  }
}

TEST_P(Accesses, AWatchWaitsForItsValueAndHoldsUpNothing) {
  Exposed& memory = expose(16, {.is_watchable = true});
  store(&memory.bytes[8], 0xF00UL);
  const Posted& three = post(1, memory.region, watch(8, 3, 0xFF));
  const Posted& never = post(2, memory.region, watch(8, 9));
  EXPECT_EQ(run(memory.region, watch(8, 0xF00)).outcome, Errc::ok);
  EXPECT_EQ(run(memory.region, add(8, 2)).outcome, Errc::ok);
  EXPECT_EQ(flush(1), Errc::ok);
  EXPECT_FALSE(three.is_done());
  // The value passes at once, and must not be missed.
  post(2, memory.region, unconfirmed(add(8, 1)));
  post(2, memory.region, unconfirmed(add(8, 1)));
  EXPECT_EQ(finish(three), Errc::ok);
  EXPECT_TRUE(cluster[0].withdraw(memory.region.key));
  EXPECT_EQ(finish(never), Errc::stale_key);
}

TEST_P(Accesses, AWatchTooManyFailsInsteadOfBlockingTheOthers) {
  const test::MemoryCap cap(32);
  Exposed& memory = expose(8, {.is_watchable = true});
  const Posted* last = nullptr;
  for (std::size_t count = 0; count < most_watches; ++count) last = &post(1, memory.region, watch(0, 1));
  EXPECT_EQ(finish(post(1, memory.region, watch(0, 1))), Errc::no_memory);
  post(1, memory.region, put(0, blob_of(1UL)));
  EXPECT_EQ(finish(*last), Errc::ok);
}

TEST_P(Accesses, ASparseRegionIsJustWhatIsAttached) {
  Blob memory(400);
  const auto at = std::bit_cast<std::uint64_t>(memory.data());
  const RemoteRegion region = cluster[0].expose({}, {.is_sparse = true}).value();
  for (const std::size_t start : {0, 100, 300})
    EXPECT_TRUE(cluster[0].attach(region.key, {&memory[start], 100}));
  EXPECT_FALSE(cluster[0].attach(region.key, {&memory[199], 2}));
  EXPECT_FALSE(cluster[0].attach(region.key, {&memory[299], 2}));

  for (const Span outside : {Span{at + 150, 51}, Span{at - 1, 2}, Span{0, 8}, Span{at, 10, 100, 4}})
    EXPECT_EQ(run(region, {.target = outside, .source = payload(1, outside.size())}).outcome,
              Errc::out_of_range);
  EXPECT_EQ(memory, Blob(400));
  for (const Span inside : {Span{at + 50, 150}, Span{at + 10, 20, 150, 3}}) {
    EXPECT_EQ(run(region, {.target = inside, .source = payload(2, inside.size())}).outcome, Errc::ok);
    EXPECT_EQ(bytes_in(memory, {inside.offset - at, inside.length, inside.stride, inside.count}),
              payload(2, inside.size()));
  }
  EXPECT_TRUE(cluster[0].detach(region.key, &memory[100]));
  EXPECT_FALSE(cluster[0].detach(region.key, &memory[100]));
  EXPECT_EQ(run(region, get(at + 100, 1)).outcome, Errc::out_of_range);
}

INSTANTIATE_TEST_SUITE_P(, Accesses, testing::ValuesIn(every_setup()), setup_name);

TEST(MappedMemory, IsReachedWithNoEngine) {
  Blob memory(100 * kib);
  const RemoteRegion region{.size = memory.size()};
  for (const Spread spread : {Spread::contiguous, Spread::scattered}) {
    const Span span{8, 40, 80, 1000};
    const Blob data = payload(1, span.size());
    EXPECT_EQ(
        perform(Posted(region, {.target = span, .source = data, .spread = spread}), memory.data(), nullptr),
        Errc::ok);
    const Posted read(region, {.kind = Kind::get, .target = span, .spread = spread});
    const Posted update(
        region, {Kind::update, span, data, Operator::bxor, Element::uint32, true, true, false, spread});
    for (const Posted* access : {&read, &update}) {
      EXPECT_EQ(perform(*access, memory.data(), nullptr), Errc::ok);
      EXPECT_TRUE(access->into.content() == data);
    }
    EXPECT_TRUE(memory == Blob(memory.size()));
  }
  EXPECT_EQ(perform(Posted(region, add(memory.size() - 7, 1)), memory.data(), nullptr), Errc::out_of_range);
  EXPECT_EQ(perform(Posted(region, watch(0, 0)), memory.data(), nullptr), Errc::invalid);
}

}  // namespace
}  // namespace weft::fabric
