// Many accesses at once: against a model, and from many threads.

#include <thread>

#include "fabric/remote/arena.hpp"
#include "fabric/remote/update.hpp"

namespace weft::fabric {
namespace {

template <class T>
T combined(Operator op, T operand, T old) {
  switch (op) {
    case Operator::sum:
      return old + operand;
    case Operator::bxor:
      return old ^ operand;
    case Operator::max:
      return std::max(old, operand);
    case Operator::replace:
      return operand;
    default:
      return old;
  }
}

/// Does the access to `memory`, an element at a time, and returns what was there.
template <class T>
Blob model(const Ask& ask, Blob& memory) {
  Blob before(ask.target.size());
  for (std::size_t at = 0; at < before.size(); at += sizeof(T)) {
    const Span& span = ask.target;
    std::byte* place = &memory[span.offset + at / span.length * span.stride + at % span.length];
    const T old = load<T>(place);
    store(&before[at], old);
    if (ask.kind == Kind::get) continue;
    const T operand = load<T>(&ask.source[at]);
    const bool keeps = ask.kind == Kind::compare_swap && old != load<T>(&ask.source[sizeof(T)]);
    store(place, keeps ? old : combined(ask.op, operand, old));
  }
  return before;
}

Ask random_ask(sim::Dice& dice, const Blob& memory) {
  Ask ask{.kind = dice.one_of({Kind::put, Kind::get, Kind::update, Kind::update, Kind::compare_swap}),
          .element = dice.one_of({Element::uint32, Element::uint64, Element::uint64}),
          .fetches = dice.percent(50),
          .is_confirmed = dice.percent(30),
          .spread = dice.percent(20) ? Spread::scattered : Spread::contiguous};
  const std::size_t unit = size_of(ask.element);
  // Mostly the same few words, so that a wrong order shows.
  ask.target = {dice.one_of({0UL, 8UL, 16UL, dice.below(1000)}), unit};
  if (ask.kind == Kind::compare_swap) {
    const Bytes present(&memory[ask.target.offset], unit);
    ask.source = WireWriter().put_raw(payload(dice.next(), unit)).put_raw(present).take();
    if (dice.percent(30)) ask.source.back() ^= std::byte{1};
    return ask;
  }
  if (dice.percent(40)) ask.target.length *= dice.below(dice.one_of({4, 100, 100, 9000}));
  if (ask.target.length < 100 && dice.percent(30)) {
    ask.target.count = 1 + dice.below(200);
    ask.target.stride = dice.one_of({0, 8, 104, -104});
    if (ask.target.stride < 0) ask.target.offset += 104 * ask.target.count;
  }
  if (ask.kind == Kind::update)
    ask.op = dice.one_of({Operator::sum, Operator::sum, Operator::bxor, Operator::max, Operator::no_op});
  if (ask.kind != Kind::get) ask.source = payload(dice.next(), ask.target.size());
  return ask;
}

/// One engine's accesses to a region of its own, and what they should come to.
struct Script {
  void post_one(Arena& arena, sim::Dice& dice) {
    Ask ask = random_ask(dice, expected);
    ask.is_fenced = std::exchange(follows_get, ask.kind == Kind::get);
    if (!ask.is_fenced && dice.percent(3)) {
      arena.post(engine, {RegionKey{1}, UINT64_MAX, 2}, ask);  // Which must disturb no other.
      return;
    }
    const Posted& access = arena.post(engine, memory.region, ask);
    Blob before = ask.element == Element::uint32 ? model<std::uint32_t>(ask, expected)
                                                 : model<std::uint64_t>(ask, expected);
    if (access.returns_data()) fetches.emplace_back(&access, std::move(before));
  }

  int engine;
  const Exposed& memory;
  Blob expected = memory.bytes;
  bool follows_get = false;
  std::vector<std::pair<const Posted*, Blob>> fetches;
};

class RandomAccesses : public testing::TestWithParam<std::string> {};

TEST_P(RandomAccesses, MatchAModelThatDoesThemOneByOne) {
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    SCOPED_TRACE(seed);
    sim::ClusterOptions options = options_for(GetParam(), seed);
    const sim::ClusterOptions drawn = sim::random_options(3, seed);
    options.weather = drawn.weather;
    options.can.max_frame = drawn.can.max_frame;
    options.can.shares_memory = drawn.can.shares_memory;
    Arena arena(options);
    sim::Dice dice(seed);
    std::vector<Script> scripts;
    for (const int engine : {0, 1, 2}) scripts.push_back({engine, arena.expose(80 * kib)});
    for (int count = 0; count < 500; ++count) {
      scripts[dice.below(3)].post_one(arena, dice);
      for (std::uint64_t steps = dice.one_of({0, 0, 0, 2, 30}); steps != 0; --steps) arena.cluster.step();
    }
    for (const Script& script : scripts) {
      ASSERT_EQ(arena.flush(script.engine, script.memory.region), Errc::ok);
      ASSERT_TRUE(script.memory.bytes == script.expected);
      for (const auto& [access, before] : script.fetches) ASSERT_TRUE(access->fetched == before);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, RandomAccesses, testing::ValuesIn(every_setup()), setup_name);

// Long updates, while `rival` adds to the last word from another thread, lose nothing.
void expect_no_lost_update(Arena& arena, Exposed& memory, FunctionRef<void()> rival) {
  constexpr std::uint64_t updates = 3000;
  std::ranges::fill(memory.bytes, std::byte{});
  std::atomic<bool> is_over = false;
  std::uint64_t rival_adds = 0;
  std::thread other([&] {
    for (; !is_over; ++rival_adds) rival();
  });
  for (std::uint64_t count = 0; count < updates; ++count)
    arena.post(1, memory.region, unconfirmed(add(0, 1, 8)));
  EXPECT_EQ(arena.flush(1), Errc::ok);
  is_over = true;
  other.join();
  EXPECT_EQ(memory.word(56), updates + rival_adds);
}

TEST(LongUpdates, AreAtomicTowardsALinksOwnAtomics) {
  Arena arena(options_for("native"));
  Exposed& memory = arena.expose(64);
  const std::atomic_ref word(*reinterpret_cast<std::uint64_t*>(&memory.bytes[56]));
  expect_no_lost_update(arena, memory, [&] { ++word; });
}

TEST(LongUpdates, AreAtomicTowardsOthersWhoHoldTheGuard) {
  SharedLock guard;
  Arena arena(options_for("shm"));
  Exposed& memory = arena.expose(64, {.guard = &guard});
  const Posted direct(memory.region, add(56, 1));
  expect_no_lost_update(arena, memory, [&] { std::ignore = perform(direct, memory.bytes.data(), &guard); });
}

// Each completion posts the next long update, from whichever thread is making progress.
struct Chain : Access {
  static constexpr std::size_t words = 10'000;
  static constexpr int links = 4;

  void start(Engine& by, PeerId to, const RemoteRegion& of, bool fetching) {
    engine = &by;
    kind = Kind::update;
    op = Operator::sum;
    element = Element::uint64;
    fetches = fetching;
    peer = to;
    region = of;
    target = {0, words * 8};
    source = Buffer::of(ones.data(), words * 8);
    before.resize(fetching ? words : 0);
    result = Buffer::of(before.data(), before.size() * 8);
    on_done = [](Operation& operation) { static_cast<Chain&>(operation).go_on(); };
    const Entry entry = by.enter();
    by.post(*this);
  }

  void go_on() {
    EXPECT_EQ(outcome, Errc::ok);
    const Entry entry = engine->enter();
    if (++completed == links) kind = Kind::flush;
    if (completed <= links) engine->post(*this);
    engine->announce();
  }

  inline static const std::vector<std::uint64_t> ones = std::vector<std::uint64_t>(words, 1);
  Engine* engine = nullptr;
  std::vector<std::uint64_t> before;
  int completed = 0;
};

class Callbacks : public testing::TestWithParam<std::string> {};

TEST_P(Callbacks, PostFurtherLongUpdatesFromWithinProgressOnManyEngines) {
  constexpr int count = 32;
  static constexpr std::array distances{0, 1, 2, 7};
  struct Node {
    std::vector<std::uint64_t> memory = std::vector<std::uint64_t>(Chain::words);
    std::array<Chain, distances.size()> chains{};
    RemoteRegion region;
    std::unique_ptr<Engine> engine;
  };
  std::vector<Node> nodes(count);
  for (int index = 0; index < count; ++index) {
    Node& node = nodes[index];
    node.engine =
        Engine::create({.links = options_for(GetParam()).links_of(index % 3), .crowded = true}).value();
    node.region = node.engine->expose(std::as_writable_bytes(std::span(node.memory))).value();
  }
  for (const Node& node : nodes) {
    for (const Node& other : nodes) node.engine->add_peer(other.engine->address());
    ASSERT_TRUE(node.engine->start_helper());
  }
  for (std::size_t chain = 0; chain < distances.size(); ++chain) {
    for (int index = 0; index < count; ++index) {
      const int to = (index + distances[chain]) % count;
      nodes[index].chains[chain].start(*nodes[index].engine, PeerId(to), nodes[to].region, chain % 2 == 0);
    }
  }
  // All engines but the one waited on are left to their helpers.
  for (const Node& node : nodes) {
    Entry entry = node.engine->enter();
    for (const Chain& chain : node.chains)
      node.engine->wait(entry, [&] { return chain.completed > Chain::links; });
  }
  for (const Node& node : nodes) {
    const Entry entry = node.engine->enter();
    EXPECT_TRUE(node.memory == std::vector<std::uint64_t>(Chain::words, distances.size() * Chain::links));
  }
}

INSTANTIATE_TEST_SUITE_P(, Callbacks, testing::Values("shm", "tcp", "mixed"), setup_name);

}  // namespace
}  // namespace weft::fabric
