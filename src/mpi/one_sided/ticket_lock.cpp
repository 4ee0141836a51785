#include "mpi/one_sided/ticket_lock.hpp"

#include "mpi/recovery/obstacle.hpp"

namespace weft::mpi::one_sided {
namespace {

using fabric::Access;
using fabric::Entry;

constexpr std::uint64_t one_writer = 1;
constexpr std::uint64_t one_reader = std::uint64_t{1} << 32;
constexpr std::uint64_t writers = one_reader - 1;

constexpr fabric::Span requests_word{offsetof(LockWords, requests), sizeof(std::uint64_t)};
constexpr fabric::Span completions_word{offsetof(LockWords, completions), sizeof(std::uint64_t)};

// A lock is mostly held for less time than a watch takes.
constexpr int looks_before_watching = 64;
// On a shared core, each look may cost somebody else's whole time slice.
constexpr Duration longest_looking = std::chrono::milliseconds(1);

std::uint64_t weight_of(Hold hold) noexcept { return hold == Hold::exclusive ? one_writer : one_reader; }

struct Turn {
  Turn(std::uint64_t ticket, Hold hold) noexcept
      : mask(hold == Hold::exclusive ? ~std::uint64_t{0} : writers), value(ticket & mask) {}

  [[nodiscard]] bool has_come(std::uint64_t completions) const noexcept {
    return (completions & mask) == value;
  }

  std::uint64_t mask;
  std::uint64_t value;
};

Transfer addition_of(const std::uint64_t& amount) noexcept {
  return {.kind = Access::Kind::update,
          .op = fabric::Operator::sum,
          .element = fabric::Element::uint64,
          .source = fabric::Buffer::of(&amount, sizeof amount)};
}

void await_turn(Entry& entry, const Comm& comm, const Target& target, Turn turn) {
  auto watch = std::make_unique<Access>();
  Transfer{.kind = Access::Kind::watch}.describe(*watch, target.lock_region, completions_word, 0);
  watch->peer = target.peer;
  watch->mask = turn.mask;
  watch->value = turn.value;
  engine().post(*watch);
  const auto dead = [&] { return obstacle_to(comm); };
  const auto explain = [&](fabric::Explanation& to) {
    to.needs_lock(comm.context_of(Channel::messages), target.peer, turn.mask != writers);
  };
  engine().wait(entry,
                fabric::Explained{[&] { return watch->is_done() || dead() != fabric::no_peer; }, explain});
  if (!watch->is_done()) {
    watch.release()->on_done = [](fabric::Operation& ended) { delete static_cast<Access*>(&ended); };
    throw mpi::problem_with(dead());
  }
  if (watch->outcome != Errc::ok) throw problem_with(target, watch->outcome);
}

void acquire_mapped(Entry& entry, const Comm& comm, const Target& target, Hold hold) {
  const std::atomic_ref completions(target.lock_words->completions);
  const Turn turn(std::atomic_ref(target.lock_words->requests).fetch_add(weight_of(hold)), hold);
  // The load pairs with the addition in release(): all that earlier holders wrote is visible.
  if (turn.has_come(completions.load())) return;
  const Instant deadline = real_clock().now() + longest_looking;
  for (int looks = 1; !turn.has_come(completions.load()); ++looks) {
    if (looks >= looks_before_watching || real_clock().now() > deadline) {
      await_turn(entry, comm, target, turn);
    } else if (!engine().progress(entry)) {
      engine().pause(entry);
    }
  }
}

// The ticket and the first look at the completions travel together.
void acquire_remote(Entry& entry, const Comm& comm, const Target& target, Hold hold) {
  const auto fetch = [&](Access& access, const fabric::Span& word, const std::uint64_t& amount,
                         std::uint64_t& before) {
    Transfer addition = addition_of(amount);
    addition.fetches = true;
    addition.result = fabric::Buffer::of(&before, sizeof before);
    addition.describe(access, target.lock_region, word, 0);
    access.peer = target.peer;
    engine().post(access);
  };
  const std::uint64_t weight = weight_of(hold);
  const std::uint64_t nothing = 0;
  LockWords seen;
  Access take;
  Access look;
  fetch(take, requests_word, weight, seen.requests);
  fetch(look, completions_word, nothing, seen.completions);
  engine().wait(entry, [&] { return take.is_done() && look.is_done(); });
  for (const Errc outcome : {take.outcome, look.outcome}) {
    if (outcome != Errc::ok) throw problem_with(target, outcome);
  }
  if (const Turn turn(seen.requests, hold); !turn.has_come(seen.completions))
    await_turn(entry, comm, target, turn);
}

}  // namespace

void acquire(Entry& entry, const Comm& comm, const Target& target, Hold hold) {
  target.lock_words != nullptr ? acquire_mapped(entry, comm, target, hold)
                               : acquire_remote(entry, comm, target, hold);
}

void release(Entry& entry, Traffic& traffic, Target& target, Hold hold) {
  std::uint64_t amount = weight_of(hold);
  // Accesses to our own dynamic window go through the engine, and the release must not overtake them.
  if (target.is_direct) {
    const std::uint64_t completions =
        std::atomic_ref(target.lock_words->completions).fetch_add(amount) + amount;
    // Whoever asks after this load sees our addition. Among readers alone, nobody waits.
    const std::uint64_t open = std::atomic_ref(target.lock_words->requests).load() - completions;
    if ((hold == Hold::exclusive ? open : open & writers) == 0) return;
    amount = 0;  // It only makes the owner's engine look at its watches.
  }
  Transfer addition = addition_of(amount);
  addition.is_fenced = true;  // A get that is still being answered must not see the next holder's data.
  traffic.post(entry, target, target.lock_region, addition, completions_word);
  if (target.is_direct) engine().flush();
}

}  // namespace weft::mpi::one_sided
