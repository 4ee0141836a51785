// Each process that learns of a revocation tells those 1, 2, 4... places after it. In place of one that is
// gone, or has no such communicator, it tells the next. So the ring stays closed however many die, and nobody
// needs more than a few connections.

#include <map>
#include <set>

#include "mpi/pt2pt/transfer.hpp"
#include "mpi/recovery/notices.hpp"
#include "mpi/recovery/recovery.hpp"
#include "mpi/recovery/roster.hpp"

namespace weft::mpi {
namespace recovery {
namespace {

enum class Tidings : std::uint8_t { revoked, cannot_pass_on };

void say(fabric::PeerId to, Context context, Tidings tidings) {
  send_notice(to, Topic::revocation, WireWriter().put(context).put(tidings).take());
}

struct Revocation {
  void spread(Context context) {
    for (int distance = 1; distance < roster.size(); distance *= 2) {
      int place = (roster.self() + distance) % roster.size();
      while (roster.is_gone(place) || outsiders.contains(roster.peer(place)))
        place = (place + 1) % roster.size();
      if (place != roster.self() && told.insert(place).second)
        say(roster.peer(place), context, Tidings::revoked);
    }
  }

  Roster roster;
  std::set<int> told;
  std::set<fabric::PeerId> outsiders;
};

// Each stays for good, since a death may leave a gap long after the communicator is freed.
std::map<Context, Revocation>& revocations() {
  static Immortal<std::map<Context, Revocation>> instance;
  return instance.value;
}

void revoke_here(Context context) {
  for (std::uint64_t channel = 0; channel < context_stride; ++channel)
    engine().revoke(static_cast<std::uint64_t>(context) + channel);
}

void revoke_everywhere(Context context, Roster roster) {
  const auto [entry, is_new] = revocations().try_emplace(context, Revocation{std::move(roster)});
  if (!is_new) return;
  revoke_here(context);
  entry->second.spread(context);
}

}  // namespace

void on_revocation_notice(fabric::PeerId from, WireReader text) {
  const auto context = text.get<Context>();
  const auto tidings = text.get<Tidings>();
  if (!text.ok()) return;
  if (const auto known = revocations().find(context); known != revocations().end()) {
    if (tidings == Tidings::cannot_pass_on) known->second.outsiders.insert(from);
    known->second.spread(context);
    return;
  }
  std::optional<Roster> roster;
  with_comm_of(static_cast<std::uint64_t>(context), [&](const Comm& comm) { roster.emplace(comm); });
  if (roster) {
    revoke_everywhere(context, std::move(*roster));
  } else if (tidings == Tidings::revoked) {
    revoke_here(context);  // It may be just about to be made.
    say(from, context, Tidings::cannot_pass_on);
  }
}

void forget_revocations() noexcept { revocations().clear(); }

void reroute_revocations() {
  for (auto& [context, revocation] : revocations()) revocation.spread(context);
}

}  // namespace recovery

void revoke(const Comm& comm) {
  const fabric::Entry entry = engine().enter();
  recovery::revoke_everywhere(comm.context(), recovery::Roster(comm));
  engine().flush();
}

bool is_revoked(const Comm& comm) {
  fabric::Entry entry = engine().enter();
  if (!engine().progress(entry)) engine().pause(entry);
  return engine().is_revoked(comm.context_of(Channel::messages));
}

}  // namespace weft::mpi
