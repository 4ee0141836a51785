#include "mpi/inspection/retelling.hpp"

#include <algorithm>
#include <map>

#include "bootstrap/inspection/picture.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/one_sided/window.hpp"
#include "mpi/recovery/roster.hpp"

namespace weft::mpi {
namespace {

using bootstrap::Need;
using bootstrap::Portrait;
using bootstrap::Scope;
using fabric::PeerId;

constexpr std::size_t most_tallies = 1024;
constexpr std::size_t most_locks = 1024;

// By the context of each one's own communicator.
std::map<Context, Window*>& open_windows() {
  static Immortal<std::map<Context, Window*>> instance;
  return instance.value;
}

Channel channel_of(std::uint64_t context) noexcept { return static_cast<Channel>(context % context_stride); }
std::uint64_t scope_of(std::uint64_t context) noexcept { return context - (context % context_stride); }
int rank_in_job(PeerId peer) noexcept {
  return is_guest(peer) ? bootstrap::outsider : static_cast<int>(peer);
}

/// Whether a message in this context is one that the program itself has sent or asked for.
bool is_programs_own(std::uint64_t context) {
  return channel_of(context) == Channel::messages && !open_windows().contains(Context{context});
}

Scope scope_for(const Comm& comm) {
  Scope scope{.id = static_cast<std::uint64_t>(comm.context()), .name = comm.name()};
  if (comm.context() == finalize_context) scope.kind = Scope::Kind::finale;
  if (const auto window = open_windows().find(comm.context()); window != open_windows().end()) {
    scope.kind = Scope::Kind::window;
    scope.name = window->second->name();
  }
  std::vector<int> members;
  for (const Group* group : {&comm.group(), &comm.peer_group()}) {
    for (const PeerId member : group->members()) {
      if (!is_guest(member)) members.push_back(static_cast<int>(member));
    }
  }
  scope.members = bootstrap::Ranks(std::move(members));
  return scope;
}

void retell_peer(Need& need, Channel channel, const Comm& comm) {
  const std::span peers = comm.peers();
  // On the other channels, a source is no rank of the communicator.
  if (need.kind == Need::Kind::message && (channel == Channel::messages || channel == Channel::partitions)) {
    if (need.peer_in_scope >= 0) need.peer = rank_in_job(peers[need.peer_in_scope]);
  } else {
    const auto place = std::ranges::find(peers, static_cast<PeerId>(need.peer));
    need.peer_in_scope = place != peers.end() ? static_cast<int>(place - peers.begin()) : bootstrap::any_rank;
  }
  const bool depends_on_all = need.peer == bootstrap::any_rank || need.is_collective() || need.is_lock();
  need.involves_outsiders =
      depends_on_all && has_had_guests() &&
      (std::ranges::any_of(peers, is_guest) || std::ranges::any_of(comm.group().members(), is_guest));
}

void retell(Need& need) {
  if (need.kind == Need::Kind::other) return;
  const Channel channel = channel_of(need.scope);
  need.scope = scope_of(need.scope);
  const int source = std::exchange(need.peer_in_scope, bootstrap::any_rank);
  recovery::with_comm_of(need.scope, [&](const Comm& comm) {
    need.peer_in_scope = source;
    retell_peer(need, channel, comm);
  });
  if (need.kind == Need::Kind::message && open_windows().contains(Context{need.scope}))
    need.kind =
        need.tag == static_cast<int>(one_sided::Signal::posted) ? Need::Kind::post : Need::Kind::completion;
  if (channel != Channel::messages && channel != Channel::partitions) need.tag = bootstrap::no_tag;
}

void add_scopes(Portrait& portrait) {
  const auto mention = [&](std::uint64_t id) {
    if (std::ranges::count(portrait.scopes, id, &Scope::id) != 0) return;
    recovery::with_comm_of(id, [&](const Comm& comm) { portrait.scopes.push_back(scope_for(comm)); });
  };
  for (const bootstrap::Wait& wait : portrait.waits) {
    for (const Need& need : wait.needs) {
      if (need.kind != Need::Kind::other) mention(need.scope);
    }
  }
  for (const Need& receive : portrait.receives) mention(receive.scope);
  for (const bootstrap::Unmatched& message : portrait.unmatched) mention(message.scope);
}

void add_tallies(Portrait& portrait) {
  recovery::for_each_comm([&](const Comm& comm) {
    const bootstrap::Tally tally{static_cast<std::uint64_t>(comm.context()), comm.blocking_collectives(),
                                 comm.numbers_used()};
    if (tally.blocking + tally.nonblocking != 0) portrait.tallies.push_back(tally);
  });
  // Of too many, all ranks should keep the same ones.
  std::ranges::sort(portrait.tallies, {}, &bootstrap::Tally::scope);
  portrait.tallies.resize(std::min(portrait.tallies.size(), most_tallies));
}

void add_locks(Portrait& portrait) {
  using one_sided::Epoch;
  using one_sided::Hold;
  for (const auto& [context, window] : open_windows()) {
    const auto scope = static_cast<std::uint64_t>(context);
    const Epoch epoch = window->epochs().access.load(std::memory_order_relaxed);
    if (epoch == Epoch::lock_all && !window->epochs().skips_locks) portrait.locks.push_back({scope});
    if (epoch != Epoch::lock) continue;
    for (const one_sided::Target& target : window->targets()) {
      const Hold hold = target.hold.load(std::memory_order_relaxed);
      if ((hold == Hold::shared || hold == Hold::exclusive) && portrait.locks.size() < most_locks)
        portrait.locks.push_back({scope, rank_in_job(target.peer), hold == Hold::exclusive});
    }
  }
}

// The parts of a split share a context, and so does every MPI_COMM_SELF. Their lowest members differ.
void tell_scopes_apart(Portrait& portrait) {
  constexpr std::uint64_t scatter = 0x9e37'79b9'7f4a'7c15;
  std::map<std::uint64_t, std::uint64_t> new_ids;
  const auto rename = [&](std::uint64_t& id) {
    const auto [entry, is_new] = new_ids.emplace(id, id);
    if (is_new) {
      recovery::with_comm_of(id, [&, &new_id = entry->second](const Comm& comm) {
        const PeerId lowest =
            std::min(std::ranges::min(comm.group().members()), std::ranges::min(comm.peer_group().members()));
        new_id += scatter * static_cast<std::uint64_t>(lowest);
      });
    }
    id = entry->second;
  };
  for (bootstrap::Wait& wait : portrait.waits) {
    for (Need& need : wait.needs) rename(need.scope);
  }
  for (Need& receive : portrait.receives) rename(receive.scope);
  for (bootstrap::Unmatched& message : portrait.unmatched) rename(message.scope);
  for (Scope& scope : portrait.scopes) rename(scope.id);
  for (bootstrap::Tally& tally : portrait.tallies) rename(tally.scope);
  for (bootstrap::HeldLock& lock : portrait.locks) rename(lock.scope);
}

}  // namespace

void retell(Portrait& portrait, bootstrap::Depth depth) {
  for (bootstrap::Wait& wait : portrait.waits) {
    for (Need& need : wait.needs) retell(need);
  }
  if (depth != bootstrap::Depth::full) return;
  std::erase_if(portrait.receives, [](const Need& receive) { return !is_programs_own(receive.scope); });
  std::erase_if(portrait.unmatched,
                [](const bootstrap::Unmatched& message) { return !is_programs_own(message.scope); });
  for (Need& receive : portrait.receives) retell(receive);
  add_scopes(portrait);
  add_tallies(portrait);
  add_locks(portrait);
  tell_scopes_apart(portrait);
}

void note_open(Window& window) { open_windows()[window.comm().context()] = &window; }
void note_closed(const Window& window) noexcept { open_windows().erase(window.comm().context()); }

}  // namespace weft::mpi
