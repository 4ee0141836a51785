// Which failures concern which communicator, and which of them the program has acknowledged.

#include <algorithm>

#include "mpi/recovery/notices.hpp"
#include "mpi/recovery/obstacle.hpp"
#include "mpi/recovery/recovery.hpp"
#include "mpi/recovery/roster.hpp"

namespace weft::mpi {
namespace recovery {
namespace {

using fabric::no_peer;
using fabric::PeerId;

// Guarded by the engine, and never destroyed.
class Referee final : public fabric::Referee, fabric::Operation {
 public:
  Referee() noexcept : fabric::Referee(notice_context) {
    on_done = [](fabric::Operation& self) { static_cast<Referee&>(self).deal_with_news(); };
  }

  /// In the order of their coming. An id may since have passed to another process.
  [[nodiscard]] std::span<const PeerId> failures() const noexcept { return failures_; }

  PeerId failure_in(std::uint64_t context) noexcept override;
  void on_message() noexcept override {
    if (!std::exchange(has_news_, true)) engine().complete(*this, Errc::ok);
  }
  void on_end(PeerId peer, bool is_failure) override {
    if (is_failure) failures_.push_back(peer);
    has_ends_ = true;
    on_message();
  }

 private:
  void deal_with_news() {
    const fabric::Entry entry = engine().enter();
    has_news_ = false;
    // What a peer said last goes before its end.
    if (take_notices()) return on_message();
    // To agree, all must come to see the same deaths. So one whom we alone cannot reach has to go.
    for (const PeerId peer : std::span(failures_).subspan(std::exchange(reported_, failures_.size()))) {
      if (engine().knows(peer) && engine().failure_of(peer).code == Errc::unreachable) give_up_on(peer);
    }
    if (std::exchange(has_ends_, false)) {
      reroute_revocations();
      review_agreements();
    }
    engine().flush();
  }

  std::vector<PeerId> failures_;
  std::size_t reported_ = 0;
  bool has_news_ = false;
  bool has_ends_ = false;
};

Referee* referee = nullptr;

bool has(const Group& group, PeerId peer) noexcept { return std::ranges::count(group.members(), peer) != 0; }

struct Losses final : CommPart {
  static Losses& of(const Comm& comm) {
    std::unique_ptr<CommPart>& part = comm.faults_part();
    if (!part) part = std::make_unique<Losses>();
    auto& losses = static_cast<Losses&>(*part);
    while (losses.seen < referee->failures().size()) losses.note(comm, referee->failures()[losses.seen++]);
    return losses;
  }

  void note(const Comm& comm, PeerId peer) {
    const bool is_peer = has(comm.peer_group(), peer);
    if (!is_peer && !has(comm.group(), peer)) return;
    if (const Errc end = engine().failure_of(peer).code; end == Errc::ok || end == Errc::peer_closed) return;
    if (first == no_peer) first = peer;
    if (is_peer && std::ranges::count(among_peers, peer) == 0) among_peers.push_back(peer);
  }

  std::size_t seen = 0;
  PeerId first = no_peer;  // In either group.
  std::vector<PeerId> among_peers;
  std::size_t acknowledged = 0;
};

// An acknowledgement lets receives from any source wait again. Nothing mends the collectives.
PeerId Referee::failure_in(std::uint64_t context) noexcept {
  PeerId failure = engine().ended_among(fabric::every_peer);
  with_comm_of(context, [&](const Comm& comm) {
    const Losses& losses = Losses::of(comm);
    if (context != comm.context_of(Channel::messages)) {
      failure = losses.first;
    } else {
      failure =
          losses.acknowledged < losses.among_peers.size() ? losses.among_peers[losses.acknowledged] : no_peer;
    }
  });
  return failure;
}

Ref<const Group> group_of(const Comm& comm, std::span<const PeerId> members) {
  std::vector<int> ranks;
  for (const PeerId member : members)
    ranks.push_back(static_cast<int>(std::ranges::find(comm.peers(), member) - comm.peers().begin()));
  return include(comm.peer_group(), ranks);
}

}  // namespace

bool is_acknowledged(const Comm& comm, PeerId member) {
  const Losses& losses = Losses::of(comm);
  return std::ranges::count(std::span(losses.among_peers).first(losses.acknowledged), member) != 0;
}

}  // namespace recovery

using recovery::Losses;

void start_recovery() {
  recovery::forget_revocations();
  recovery::forget_agreements();
  engine().appoint(*(recovery::referee = new recovery::Referee));
}

fabric::PeerId find_obstacle_to(const Comm& comm) noexcept {
  return engine().is_revoked(comm.context_of(Channel::messages)) ? fabric::revoker : Losses::of(comm).first;
}

Ref<const Group> failed_members(const Comm& comm) {
  fabric::Entry entry = engine().enter();
  engine().progress(entry);
  return recovery::group_of(comm, Losses::of(comm).among_peers);
}

Ref<const Group> acknowledged_members(const Comm& comm) {
  const fabric::Entry entry = engine().enter();
  const Losses& losses = Losses::of(comm);
  return recovery::group_of(comm, std::span(losses.among_peers).first(losses.acknowledged));
}

int acknowledge_failures(const Comm& comm, int count) {
  if (count < 0) reject(ErrorClass::arg, "num_to_ack", count, "it must not be negative");
  const fabric::Entry entry = engine().enter();
  Losses& losses = Losses::of(comm);
  losses.acknowledged = std::clamp<std::size_t>(count, losses.acknowledged, losses.among_peers.size());
  engine().review_stalled();
  return static_cast<int>(losses.acknowledged);
}

}  // namespace weft::mpi
