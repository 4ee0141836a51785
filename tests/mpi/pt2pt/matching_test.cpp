// Plays seeded scripts of sends, receives, probes and cancellations, beside a model made of two lists.
// All ranks roll the same dice. Senders take turns, so even MPI_ANY_SOURCE has just one right answer.

#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "mpi/harness/harness.hpp"
#include "sim/dice.hpp"

namespace weft::test {
namespace {

constexpr int longest = 100'000;

struct Message {
  int comm;
  int source;
  int tag;
  int length;
  std::uint64_t seed;
};

struct Pattern {
  int comm;
  int source;
  int tag;

  [[nodiscard]] bool matches(const Message& message) const {
    return comm == message.comm && (source == MPI_ANY_SOURCE || source == message.source) &&
           (tag == MPI_ANY_TAG || tag == message.tag);
  }
};

struct Receive {
  Pattern pattern;
  std::optional<Message> expected;
  std::unique_ptr<std::uint8_t[]> buffer;  // Left untouched, so that it costs no memory.
  MPI_Request request = MPI_REQUEST_NULL;
};

class Script {
 public:
  Script(std::uint64_t seed, int receiver) : dice_(seed), receiver_(receiver) {}

  // Stretches of mostly sends and of mostly receives make both queues long, and drain them again.
  void play() {
    for (int stretch = 0; stretch < 4; ++stretch) {
      const int sending_chance = dice_.one_of({3, 25, 90});
      for (int step = 0; step < 60; ++step) play_step(sending_chance);
    }
    while (!waiting_.empty()) cancel(0);
    while (!unexpected_.empty()) post({unexpected_.back().comm, MPI_ANY_SOURCE, MPI_ANY_TAG});
    if (rank_ == receiver_) std::ranges::for_each(receives_, check);
    MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
  }

 private:
  void play_step(int sending_chance) {
    if (dice_.percent(sending_chance)) {
      send_burst();
    } else if (dice_.percent(15)) {
      probe(roll_pattern());
    } else if (dice_.percent(5) && !waiting_.empty()) {
      cancel(dice_.below(waiting_.size()));
    } else {
      post(roll_pattern());
    }
  }

  int roll(int limit) { return static_cast<int>(dice_.below(limit)); }

  Pattern roll_pattern() {
    return {roll(2), dice_.percent(35) ? MPI_ANY_SOURCE : roll(size_),
            dice_.percent(25) ? MPI_ANY_TAG : roll(tags_)};
  }

  void send_burst() {
    const int source = roll(size_);
    if (rank_ == receiver_) signal_to(source);
    if (rank_ == source) await_signal_from(receiver_);
    for (int left = roll(6); left >= 0; --left) {
      const int length = roll(dice_.one_of({1, 50, 50, 2000, 2000, longest}));
      send({roll(2), source, roll(tags_), length, dice_.next()}, dice_.percent(20));
    }
    // One rank's messages reach another in order, whatever their communicators.
    if (rank_ == source) signal_to(receiver_);
    if (rank_ == receiver_) await_signal_from(source);
  }

  void send(const Message& message, bool is_synchronous) {
    const auto taker =
        std::ranges::find_if(waiting_, [&](Receive* receive) { return receive->pattern.matches(message); });
    if (taker == waiting_.end()) {
      unexpected_.push_back(message);
    } else {
      (*taker)->expected = message;
      waiting_.erase(taker);
    }
    if (rank_ != message.source) return;
    const Payload& bytes = sent_.emplace_back(payload(message.length, message.seed));
    (is_synchronous ? MPI_Issend : MPI_Isend)(bytes.data(), message.length, MPI_BYTE, receiver_, message.tag,
                                              comms_[message.comm], &sends_.emplace_back());
  }

  auto first_unexpected(const Pattern& pattern) {
    return std::ranges::find_if(unexpected_,
                                [&](const Message& message) { return pattern.matches(message); });
  }

  void post(const Pattern& pattern) {
    Receive& receive = receives_.emplace_back(Receive{pattern});
    if (const auto message = first_unexpected(pattern); message == unexpected_.end()) {
      waiting_.push_back(&receive);
    } else {
      receive.expected = *message;
      unexpected_.erase(message);
    }
    if (rank_ != receiver_) return;
    receive.buffer = std::make_unique_for_overwrite<std::uint8_t[]>(longest);
    MPI_Irecv(receive.buffer.get(), longest, MPI_BYTE, pattern.source, pattern.tag, comms_[pattern.comm],
              &receive.request);
  }

  void probe(const Pattern& pattern) {
    if (rank_ != receiver_) return;
    int found = -1;
    MPI_Status status;
    MPI_Iprobe(pattern.source, pattern.tag, comms_[pattern.comm], &found, &status);
    const auto message = first_unexpected(pattern);
    ASSERT_EQ(found != 0, message != unexpected_.end());
    if (found != 0) expect_describes(status, *message);
  }

  void cancel(std::size_t position) {
    if (rank_ == receiver_) MPI_Cancel(&waiting_[position]->request);
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(position));
  }

  static void expect_describes(const MPI_Status& status, const Message& message) {
    EXPECT_EQ((std::array{status.MPI_SOURCE, status.MPI_TAG, count_of(status, MPI_BYTE)}),
              (std::array{message.source, message.tag, message.length}));
  }

  static void check(Receive& receive) {
    MPI_Status status;
    MPI_Wait(&receive.request, &status);
    ASSERT_EQ(was_cancelled(status), !receive.expected);
    if (!receive.expected) return;
    expect_describes(status, *receive.expected);
    const std::uint8_t* first = receive.buffer.get();
    EXPECT_TRUE(is_payload({first, first + receive.expected->length}, receive.expected->seed));
  }

  sim::Dice dice_;
  int receiver_;
  int rank_ = rank_in(MPI_COMM_WORLD);
  int size_ = size_of(MPI_COMM_WORLD);
  int tags_ = dice_.one_of({2, 8, 100});
  std::array<OwnedComm, 2> comms_{duplicate(MPI_COMM_WORLD), duplicate(MPI_COMM_WORLD)};

  std::vector<Message> unexpected_;
  std::vector<Receive*> waiting_;

  std::deque<Receive> receives_;
  std::vector<Payload> sent_;
  std::vector<MPI_Request> sends_;
};

using Matching = Ranks;

TEST_F(Matching, AgreesWithTheModel) {
  for (int seed = 0; seed < 32 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Script(seed, seed % size).play();
    MPI_Barrier(world);
  }
}

}  // namespace
}  // namespace weft::test
