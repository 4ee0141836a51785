#pragma once

#include <algorithm>
#include <vector>

#include "mpi/collective/collectives.hpp"

namespace weft::mpi {

/// Every rank's value, also in the own group of an intercommunicator. Making it is collective.
template <class T>
struct Poll {
  Poll(Comm& comm, const T& ours) : peers(comm.peers().size()) {
    all_gather(Data::of_bytes(&ours, sizeof ours), Blocks(Data::of_bytes(peers.data(), sizeof ours)), comm);
    if (!comm.is_inter()) return;
    // The other group hands our values back. Asking our own would go on waiting for a rank that a death over
    // there has sent away. They all hold the same, which no bitwise "or" changes.
    std::vector<T> echo = peers;
    echo.resize(std::max(peers.size(), static_cast<std::size_t>(comm.size())));
    own_side.resize(echo.size());
    const std::size_t size = echo.size() * sizeof(T);
    all_reduce(Data::of_bytes(echo.data(), size), Data::of_bytes(own_side.data(), size),
               Op::predefined(OpId::bor), comm);
    own_side.resize(comm.size());
  }

  std::vector<T> peers;
  /// Empty for an intracommunicator.
  std::vector<T> own_side;
};

}  // namespace weft::mpi
