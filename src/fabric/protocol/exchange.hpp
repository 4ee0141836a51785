#pragma once

#include <atomic>
#include <cstdlib>

#include "base/clock.hpp"
#include "base/log.hpp"
#include "base/pinned.hpp"
#include "base/pool.hpp"
#include "fabric/counters.hpp"
#include "fabric/matching/arrival_queue.hpp"
#include "fabric/matching/posted_queue.hpp"
#include "fabric/progress/completions.hpp"
#include "fabric/protocol/faults.hpp"
#include "fabric/protocol/route_chooser.hpp"
#include "fabric/remote/regions.hpp"

namespace weft::fabric {

class Pump;

/// What all the peers of one engine share.
struct Exchange : Pinned {
  ~Exchange() {
    while (Arrival* arrival = arrivals.front()) {
      arrivals.erase(*arrival);
      discard(*arrival);
    }
  }

  void discard(Arrival& arrival) noexcept {
    if (arrival.owns_heap()) std::free(arrival.heap);
    arrival_pool.recycle(&arrival);
  }

  /// Whose failure ends the receives in this context that depend on every peer, or no_peer.
  [[nodiscard]] PeerId failure_in(std::uint64_t context) const noexcept;
  /// Or stalls it, if it is patient.
  void fail_posted(Receive& receive, PeerId cause, Errc outcome) noexcept;

  PostedQueue posted;
  ArrivalQueue arrivals;
  Completions completions;
  bool has_gathered = false;      ///< A link may be holding frames back for company.
  std::vector<Pump*> backlogged;  ///< Those with something that did not fit the link.
  std::size_t open_offers = 0;
  bool is_crowded = false;  ///< Other threads have lately wanted a waiter's core.
  bool has_ended_peers = false;
  std::atomic<bool> has_ever_seen_faults = false;
  PeerId first_failed = no_peer;
  Revocations revocations;
  Referee* referee = nullptr;
  Pool<Arrival> arrival_pool;
  Regions regions;
  std::vector<PeerId> peers_in_regions;  ///< Their links may be reading or writing one in place.
  Route first_route = Route::frames;
  const Clock* clock = nullptr;
  Counters counters;
  Log log;
};

}  // namespace weft::fabric
