#include "mpi/recovery/roster.hpp"

#include <mutex>
#include <unordered_map>

#include "mpi/pt2pt/transfer.hpp"
#include "mpi/recovery/recovery.hpp"

namespace weft::mpi {
namespace {

// It has a lock of its own, since a communicator may be destroyed with or without the engine.
constinit std::mutex roll_mutex;

using Roll = std::unordered_multimap<Context, const Comm*>;

Roll& roll() {
  static Immortal<Roll> instance;
  return instance.value;
}

}  // namespace

void enrol(const Comm& comm) {
  const std::scoped_lock lock(roll_mutex);
  roll().emplace(comm.context(), &comm);
}

void strike_off(const Comm& comm) noexcept {
  const std::scoped_lock lock(roll_mutex);
  for (auto [entry, end] = roll().equal_range(comm.context()); entry != end;)
    entry = entry->second == &comm ? roll().erase(entry) : std::next(entry);
}

namespace recovery {

void with_comm_of(std::uint64_t context, FunctionRef<void(const Comm&)> visit) {
  const std::scoped_lock lock(roll_mutex);
  const auto found = roll().find(Context{context - context % context_stride});
  if (found != roll().end()) visit(*found->second);
}

void for_each_comm(FunctionRef<void(const Comm&)> visit) {
  const std::scoped_lock lock(roll_mutex);
  for (const auto& [context, comm] : roll()) visit(*comm);
}

Roster::Roster(const Comm& comm)
    : first_(comm.group()),
      second_(comm.is_inter() ? comm.peer_group() : Group::empty()),
      self_(comm.rank()) {
  const auto leader_of = [](const Group& group) { return engine().address_of(group.members()[0]).engine(); };
  if (second_->size() == 0 || leader_of(*first_) < leader_of(*second_)) return;
  std::swap(first_, second_);
  self_ += first_->size();
}

bool Roster::is_gone(int place) const noexcept {
  return place != self_ && engine().ended_among(peer(place)) != fabric::no_peer;
}

}  // namespace recovery
}  // namespace weft::mpi
