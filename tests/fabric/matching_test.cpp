#include <gtest/gtest.h>

#include <algorithm>

#include "sim/cluster.hpp"

namespace weft::fabric {
namespace {

using namespace sim;

// The model's own reading of the rule, so that Pattern::matches() is under test too.
bool wants(const Pattern& pattern, const Envelope& envelope) {
  if (pattern.source != any_source && pattern.source != envelope.source) return false;
  return ((pattern.context ^ envelope.context) & ~std::uint64_t{pattern.context_ignore}) == 0 &&
         (pattern.tag | pattern.ignore) == (envelope.tag | pattern.ignore);
}

template <class T, class Predicate>
T* oldest(const std::vector<T*>& queue, const Predicate& predicate) {
  const auto found = std::find_if(queue.begin(), queue.end(), predicate);
  return found == queue.end() ? nullptr : *found;
}

/// Draws from spaces small enough that things often match, with as many shapes as the seed says.
struct Draws {
  Draws(std::uint64_t seed, int source_count) : dice(seed), sources(source_count) {}

  std::uint64_t tag() { return dice.below(tags) | dice.below(2) << 63; }
  Envelope envelope() {
    return {dice.below(2) << 40 | dice.below(notes), tag(), static_cast<std::int32_t>(dice.below(sources))};
  }
  Pattern pattern() {
    const Envelope like = envelope();
    if (!dice.percent(wildcard_percent)) return {like.context, like.tag, 0, like.source};
    const auto ignore = dice.one_of<std::uint64_t>({0, ~0UL, 1, 0xF0, 1UL << 63});
    return {like.context, like.tag, ignore, dice.percent(50) ? any_source : like.source,
            notes > 1 && dice.percent(50) ? UINT32_MAX : 0};
  }

  Dice dice;
  int sources;
  std::uint64_t notes = 1;  // Values in the lower half of the context.
  std::uint64_t tags = dice.one_of({1, 4, 40});
  std::uint64_t wildcard_percent = dice.one_of({0, 5, 50});
};

// Queues swell and drain in turn, so that their indexes are built, outgrown and emptied.
bool should_grow(Dice& dice, int step) { return dice.percent(step / 400 % 2 == 0 ? 75 : 15); }

TEST(PostedQueue, GivesEachMessageTheOldestReceiveThatWantsIt) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Draws random(seed, 3);
    random.notes = 1 + seed % 2;
    std::deque<Receive> receives;
    std::vector<Receive*> model;
    PostedQueue queue;
    for (int step = 0; step < 1600; ++step) {
      if (should_grow(random.dice, step)) {
        model.push_back(&receives.emplace_back());
        model.back()->pattern = random.pattern();
        queue.push(*model.back());
      } else if (!model.empty() && random.dice.percent(30)) {
        Receive* cancelled = model[random.dice.below(model.size())];
        queue.erase(*cancelled);
        std::erase(model, cancelled);
      } else {
        const Envelope envelope = random.envelope();
        Receive* expected =
            oldest(model, [&](Receive* receive) { return wants(receive->pattern, envelope); });
        ASSERT_EQ(queue.take(envelope), expected) << "seed " << seed << ", step " << step;
        std::erase(model, expected);
      }
      ASSERT_EQ(queue.front(), model.empty() ? nullptr : model.front()) << "seed " << seed;
    }
  }
}

TEST(ArrivalQueue, GivesEachReceiveTheOldestMessageThatItWants) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Draws random(seed, 3);
    random.notes = 1 + seed % 2;
    std::deque<Arrival> arrivals;
    std::vector<Arrival*> model;
    ArrivalQueue queue;
    for (int step = 0; step < 1600; ++step) {
      if (should_grow(random.dice, step)) {
        model.push_back(&arrivals.emplace_back());
        model.back()->envelope = random.envelope();
        queue.push(*model.back());
        continue;
      }
      const Pattern pattern = random.pattern();
      Arrival* taken = oldest(model, [&](Arrival* arrival) { return wants(pattern, arrival->envelope); });
      ASSERT_EQ(queue.find(pattern), taken) << "seed " << seed << ", step " << step;
      if (taken == nullptr && !model.empty()) taken = model[random.dice.below(model.size())];
      if (taken == nullptr || random.dice.percent(20)) continue;
      queue.erase(*taken);
      std::erase(model, taken);
    }
  }
}

// A queue that scanned would take minutes over this, so the test's time limit is the check on the indexes.
TEST(DeepQueues, AreMatchedInAnyOrder) {
  constexpr std::size_t depth = 200'000;
  std::vector<Receive> receives(depth);
  std::vector<Arrival> arrivals(depth);
  std::vector<std::uint64_t> tags(depth);
  PostedQueue posted;
  ArrivalQueue arrived;
  for (std::uint64_t tag = 0; tag < depth; ++tag) {
    tags[tag] = tag;
    receives[tag].pattern = {1, tag, 0, tag % 2 == 0 ? any_source : 5};
    arrivals[tag].envelope = {1, tag, 5};
    posted.push(receives[tag]);
    arrived.push(arrivals[tag]);
  }
  Dice(1).shuffle(tags);
  for (const std::uint64_t tag : tags) {
    ASSERT_EQ(posted.take(arrivals[tag].envelope), &receives[tag]);
    ASSERT_EQ(arrived.find(receives[tag].pattern), &arrivals[tag]);
    arrived.erase(arrivals[tag]);
  }
}

/// Does random things to a cluster and to two plain queues for each engine, and compares the results.
class Model {
 public:
  Model(int engines, std::uint64_t seed)
      : cluster_(random_options(engines, seed)), random_(seed, engines), queues_(engines) {}

  void step() {
    // Most of it happens at one engine, so that its queues grow.
    const int at = dice().percent(70) ? 0 : static_cast<int>(dice().below(queues_.size()));
    switch (dice().below(8)) {
      case 0:
      case 1:
        return send_burst(at);
      case 2:
        return probe_and_claim(at);
      case 3:
        return dice().percent(50) ? cancel_receive(at) : withdraw(at);
      default:
        return receive(at, random_.pattern());
    }
  }

  void finish() {
    for (int at = 0; at < cluster_.size(); ++at) {
      while (!queues_[at].posted.empty()) cancel_receive(at);
      while (!queues_[at].arrived.empty()) {
        const Envelope last = queues_[at].arrived.back()->envelope;
        receive(at, {last.context, last.tag, 0, last.source});
      }
    }
    for (const auto& [sent, at, claimed] : claims_) post_claimed(*sent, at, claimed);
    cluster_.settle();
    for (const auto& [sent, received] : matches_) {
      ASSERT_TRUE(received->holds(*sent) && sent->ended(Errc::ok)) << "message " << sent->id;
      ASSERT_EQ(received->message.peer, Cluster::peer(sent->envelope.source));
    }
    for (const Received* received : cancelled_) ASSERT_TRUE(received->ended(Errc::cancelled));
  }

 private:
  struct Queues {
    std::vector<Received*> posted;
    std::vector<Sent*> arrived;
  };

  Dice& dice() { return random_.dice; }
  std::size_t size() { return dice().below(dice().percent(3) ? 40'000 : dice().one_of({20, 300, 2000})); }
  Spread spread() { return dice().percent(20) ? Spread::scattered : Spread::contiguous; }
  Sent* first_wanted(int at, const Pattern& pattern) {
    return oldest(queues_[at].arrived, [&](Sent* sent) { return wants(pattern, sent->envelope); });
  }

  // From one sender, whose order is kept; between senders there is none, so the cluster settles afterwards.
  void send_burst(int at) {
    const int from = random_.envelope().source;
    for (auto left = 1 + dice().below(4); left > 0; --left) {
      const Envelope like = random_.envelope();
      const SendMode mode = dice().percent(15) ? SendMode::synchronous : SendMode::standard;
      Sent& sent =
          cluster_.send(from, at, {size(), like.tag, like.context, mode, spread(), dice().percent(50)});
      if (auto* taker =
              oldest(queues_[at].posted, [&](Received* r) { return wants(r->pattern, sent.envelope); })) {
        std::erase(queues_[at].posted, taker);
        matches_.emplace_back(&sent, taker);
      } else {
        queues_[at].arrived.push_back(&sent);
      }
    }
    cluster_.settle();
  }

  void receive(int at, const Pattern& pattern) {
    Received& received = cluster_.receive(at, pattern.source,
                                          {size(), pattern.tag, pattern.context, pattern.ignore, spread()});
    if (Sent* sent = first_wanted(at, pattern)) {
      std::erase(queues_[at].arrived, sent);
      matches_.emplace_back(sent, &received);
      cluster_[at].cancel(received);  // Too late.
    } else {
      queues_[at].posted.push_back(&received);
    }
  }

  void probe_and_claim(int at) {
    const Pattern pattern = random_.pattern();
    Sent* expected = first_wanted(at, pattern);
    const std::optional<MessageInfo> seen = cluster_[at].probe(pattern);
    ASSERT_EQ(seen.has_value(), expected != nullptr);
    if (!seen) return;
    ASSERT_EQ(seen->size, expected->data.size);
    ASSERT_EQ(seen->envelope.tag, expected->envelope.tag);
    if (dice().percent(50)) return;
    std::erase(queues_[at].arrived, expected);
    claims_.emplace_back(expected, at, cluster_[at].claim(pattern));
  }

  void post_claimed(Sent& sent, int at, Arrival* claimed) {
    matches_.emplace_back(&sent, &cluster_.receive(at, any_source, {.size = size(), .claimed = claimed}));
  }

  void cancel_receive(int at) {
    std::vector<Received*>& posted = queues_[at].posted;
    if (posted.empty()) return;
    Received* received = posted[dice().below(posted.size())];
    cluster_[at].cancel(*received);
    std::erase(posted, received);
    cancelled_.push_back(received);
  }

  void withdraw(int at) {
    Sent* offered =
        oldest(queues_[at].arrived, [&](Sent* sent) { return !sent->is_done() && dice().percent(30); });
    if (offered == nullptr) return;
    cluster_[offered->envelope.source].cancel(*offered);
    cluster_.settle();
    ASSERT_TRUE(offered->ended(Errc::cancelled));
    std::erase(queues_[at].arrived, offered);
  }

  Cluster cluster_;
  Draws random_;
  std::vector<Queues> queues_;
  std::vector<std::pair<Sent*, Received*>> matches_;
  std::vector<std::tuple<Sent*, int, Arrival*>> claims_;
  std::vector<Received*> cancelled_;
};

class Engines : public testing::TestWithParam<int> {};

TEST_P(Engines, MatchAsTheModelDoes) {
  for (std::uint64_t run = 0; run < 12 && !HasFailure(); ++run) {
    const std::uint64_t seed = 100 * GetParam() + run;
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Model model(GetParam(), seed);
    for (int step = 0; step < 300 && !HasFailure(); ++step) model.step();
    model.finish();
  }
}

TEST_P(Engines, KeepEachSendersOrderWhenAllSendAtOnce) {
  const int engines = GetParam();
  for (std::uint64_t seed = 0; seed < 10 && !HasFailure(); ++seed) {
    Cluster cluster(random_options(engines, 100 * engines + seed));
    Dice dice(seed);
    std::map<std::pair<int, int>, std::deque<const Sent*>> unreceived;  // By receiver and sender.
    std::vector<std::pair<int, const Received*>> receives;
    for (int message = 0; message < 200; ++message) {
      const auto from = static_cast<int>(dice.below(engines));
      const auto to = static_cast<int>(dice.below(engines));
      const SendOptions options{.size = dice.below(dice.one_of({30, 30, 2000, 20'000})),
                                .tag = dice.next(),
                                .may_skip_queue = dice.percent(50)};
      unreceived[{to, from}].push_back(&cluster.send(from, to, options));
      for (auto steps = dice.below(4); steps > 0; --steps) cluster.step();
      receives.emplace_back(to, &cluster.receive(to, any_source, {.size = 20'000, .ignore = ~0UL}));
    }
    cluster.settle();
    for (const auto& [at, received] : receives) {
      std::deque<const Sent*>& candidates = unreceived[{at, received->message.envelope.source}];
      ASSERT_TRUE(!candidates.empty() && received->holds(*candidates.front())) << "seed " << seed;
      candidates.pop_front();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, Engines, testing::Values(1, 3, 7, 16), testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::fabric
