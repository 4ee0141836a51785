#include "joining/portrayal.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/process.hpp"
#include "bootstrap/inspection/own_process.hpp"
#include "fabric/survey.hpp"

namespace weft::joining {
namespace {

using bootstrap::Depth;
using bootstrap::Need;
using bootstrap::Portrait;
using bootstrap::Unmatched;
using bootstrap::Wait;
using fabric::PeerId;

// A portrait stays small however long the queues are.
constexpr std::size_t most_needs = 16;
constexpr std::size_t most_unmatched = 32;

class Painter final : fabric::Explanation {
 public:
  Painter(fabric::Engine& engine, int job_size, const Vocabulary& vocabulary)
      : engine_(engine), survey_(engine, job_size), job_size_(job_size), vocabulary_(vocabulary) {}

  Portrait paint(int rank, Depth depth);

 private:
  void needs_message(const fabric::Pattern& pattern, PeerId depends_on) override {
    wait_.needs.push_back(message_need(pattern, depends_on));
  }
  void needs_receiver(PeerId peer, const fabric::Envelope& envelope, std::size_t size) override {
    wait_.needs.push_back({.kind = Need::Kind::receiver,
                           .scope = envelope.context,
                           .peer = rank_of(peer),
                           .tag = static_cast<std::int64_t>(envelope.tag),
                           .size = size});
  }
  void needs_receivers_of_all_sends() override {
    survey_.for_each_offer([&](const fabric::Send& send) { needs(send); });
  }
  void needs_meeting(const Meeting& meeting) override {
    wait_.needs.push_back(
        {.kind = meeting.is_blocking ? Need::Kind::collective : Need::Kind::nonblocking_collective,
         .scope = meeting.context,
         .peer = rank_of(meeting.next),
         .number = meeting.number});
  }
  void needs_lock(std::uint64_t context, PeerId owner, bool is_exclusive) override {
    wait_.needs.push_back({.kind = is_exclusive ? Need::Kind::exclusive_lock : Need::Kind::shared_lock,
                           .scope = context,
                           .peer = rank_of(owner)});
  }
  void needs_something_else() override { wait_.needs.emplace_back(); }
  void needs_just_one() override { wait_.needs_just_one = true; }

  [[nodiscard]] Wait describe(const fabric::LongWait& wait, Depth depth);
  void add_queues(Portrait& portrait) const;
  void add_links(Portrait& portrait) const;
  [[nodiscard]] Need message_need(const fabric::Pattern& pattern, PeerId depends_on) const;
  [[nodiscard]] int rank_of(PeerId peer) const noexcept;
  [[nodiscard]] std::string call_named(std::uint32_t label) const;

  fabric::Engine& engine_;
  fabric::Survey survey_;
  int job_size_;
  const Vocabulary& vocabulary_;
  Wait wait_;  // The one that is being explained.
};

void sum_up(Wait& wait, Depth depth) {
  const auto is_of_job = [](const Need& need) {
    return need.kind != Need::Kind::other && need.peer != bootstrap::outsider && !need.involves_outsiders;
  };
  wait.awaits_only_the_job = !wait.needs.empty() && std::ranges::all_of(wait.needs, is_of_job);
  const std::size_t kept = std::min(wait.needs.size(), depth == Depth::full ? most_needs : 0);
  wait.more_needs = wait.needs.size() - kept;
  wait.needs.resize(kept);
}

Portrait Painter::paint(int rank, Depth depth) {
  Portrait portrait{.rank = rank, .state = Portrait::State::running};
  for (const auto* wait = survey_.first_long_wait(); wait != nullptr; wait = wait->hook.next) {
    portrait.state = Portrait::State::waiting;
    portrait.waits.push_back(describe(*wait, depth));
    portrait.mark += wait->since.time_since_epoch().count();
  }
  // This is all that the watch ever costs a rank that is at work.
  if (portrait.waits.empty() && depth != Depth::full) return portrait;

  portrait.other_threads = bootstrap::count_threads() - 1;
  portrait.has_traffic_under_way = survey_.has_traffic_under_way();
  portrait.mark += survey_.mark();
  if (depth == Depth::sounding) survey_.ping_all();
  if (depth == Depth::full) {
    portrait.process = ::getpid();
    portrait.host = own_host_name();
    if (vocabulary_.current_call != nullptr)
      portrait.call = call_named(vocabulary_.current_call->load(std::memory_order_relaxed));
    add_queues(portrait);
    add_links(portrait);
  }
  if (vocabulary_.retell != nullptr) vocabulary_.retell(portrait, depth);
  for (Wait& wait : portrait.waits) sum_up(wait, depth);
  return portrait;
}

Wait Painter::describe(const fabric::LongWait& wait, Depth depth) {
  wait_ = {.call = call_named(wait.label), .length = real_clock().now() - wait.since};
  // A thread that leads the waiting turns the engine, so it is the one that answers.
  if (depth == Depth::full && wait.thread == this_thread_tag()) wait_.site = bootstrap::own_call_site();
  wait.condition.explain(*this);
  return std::move(wait_);
}

void Painter::add_queues(Portrait& portrait) const {
  for (const auto* next = survey_.first_receive(); next != nullptr && portrait.receives.size() < most_needs;
       next = fabric::PostedQueue::after(*next)) {
    portrait.receives.push_back(message_need(next->pattern, next->depends_on));
  }
  for (const auto* next = survey_.first_arrival(); next != nullptr;
       next = fabric::ArrivalQueue::after(*next)) {
    const Unmatched message{next->envelope.context, rank_of(next->peer),
                            static_cast<std::int64_t>(next->envelope.tag), next->size};
    const auto alike = std::ranges::find_if(portrait.unmatched, [&](const Unmatched& known) {
      return known.scope == message.scope && known.from == message.from && known.tag == message.tag;
    });
    if (alike != portrait.unmatched.end()) {
      ++alike->count;
    } else if (portrait.unmatched.size() < most_unmatched) {
      portrait.unmatched.push_back(message);
    } else {
      ++portrait.more_unmatched;
    }
  }
}

void Painter::add_links(Portrait& portrait) const {
  for (int rank = 0; rank < job_size_; ++rank) {
    const auto peer = static_cast<PeerId>(rank);
    if (rank == portrait.rank || !survey_.has_used(peer)) continue;
    bootstrap::LinkUse use{std::string(engine_.link_to(peer)), engine_.why_link_to(peer)};
    if (const Error end = engine_.failure_of(peer); end.code != Errc::ok) {
      use = {"", end.message};
    } else if (use.link.empty()) {
      use.reason = "still connecting";
    } else {
      use.reason = use.reason.empty() ? "the fastest that is allowed" : "since " + use.reason;
    }
    auto known = std::ranges::find_if(portrait.links, [&](const bootstrap::LinkUse& one) {
      return one.link == use.link && one.reason == use.reason;
    });
    if (known == portrait.links.end()) known = portrait.links.insert(known, std::move(use));
    known->peers.add(rank);
  }
}

Need Painter::message_need(const fabric::Pattern& pattern, PeerId depends_on) const {
  return {.kind = Need::Kind::message,
          .scope = pattern.context,
          .peer = rank_of(depends_on),
          .peer_in_scope = pattern.source,
          .tag = pattern.ignore != 0 ? bootstrap::any_tag : static_cast<std::int64_t>(pattern.tag)};
}

int Painter::rank_of(PeerId peer) const noexcept {
  if (peer == fabric::no_peer || peer == fabric::every_peer) return bootstrap::any_rank;
  return peer < static_cast<PeerId>(job_size_) ? static_cast<int>(peer) : bootstrap::outsider;
}

std::string Painter::call_named(std::uint32_t label) const {
  if (label == 0 || label > vocabulary_.call_names.size()) return {};
  const std::string_view rest = vocabulary_.call_names.substr(label - 1);
  return std::string(rest.substr(0, rest.find('\0')));
}

}  // namespace

Portrait portray(fabric::Engine& engine, int rank, int job_size, const Vocabulary& vocabulary, Depth depth) {
  return Painter(engine, job_size, vocabulary).paint(rank, depth);
}

}  // namespace weft::joining
