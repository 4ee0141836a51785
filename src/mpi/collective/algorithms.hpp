#pragma once

#include "mpi/collective/call.hpp"

// The message algorithms that more than one collective is made of. Roots are numbered by member.
namespace weft::mpi::collective {

Task broadcast_in(Call& call, Team team, fabric::Buffer data, int root);

/// `root` may be `everyone`. All members have an `out` to work in, which may be `in`.
Task reduce_in(Call& call, Team team, Reducer reducer, Data in, Data out, int root);

/// Broadcasts to this host's ranks, through `board` if there is one and it pays.
Task broadcast_on_host(Call& call, Board* board, fabric::Buffer data, int root);

// These are among the ranks of Call::all(), host by host.
Task broadcast_in_group(Call& call, const Data& data, int root);
/// `out` is absent on a rank that gets no result.
Task reduce_in_group(Call& call, const Reducer& reducer, const Data& in, const Data& out, int root);

/// Gives an intercommunicator's first ranks the reduction of the other group's `in`.
Task reduce_across(Call& call, Reducer reducer, Data in, Data out);

}  // namespace weft::mpi::collective
