#pragma once

#include "base/wire.hpp"
#include "mpi/communicator/context.hpp"

// Recovery's messages. Any thread that makes progress handles them, so a process takes part in a revocation,
// and tells a latecomer the result of an agreement, even while it computes. All of this needs the engine
// held.
namespace weft::mpi::recovery {

/// One for all communicators, since a process may have freed the one in question, or not have made it yet.
inline constexpr std::uint64_t notice_context =
    static_cast<std::uint64_t>(parentless_context) + static_cast<std::uint64_t>(Channel::faults);

enum class Topic : std::uint8_t { revocation, agreement, name };

/// It does not wait, and nobody hears of a failure.
void send_notice(fabric::PeerId to, Topic topic, Blob text);
/// Receives those that have come, if any have. A callback then hands each to its topic.
bool take_notices();

void on_revocation_notice(fabric::PeerId from, WireReader text);
void on_agreement_notice(fabric::PeerId from, WireReader text);
/// MPI_Lookup_name travels the same way, since it too must be answered while the process computes.
void on_name_notice(fabric::PeerId from, WireReader text);

/// After a peer has ended.
void reroute_revocations();
void review_agreements();

/// For a new engine, to which those of an earlier one mean nothing.
void forget_revocations() noexcept;
void forget_agreements() noexcept;

/// Whether the program has acknowledged that failure.
[[nodiscard]] bool is_acknowledged(const Comm& comm, fabric::PeerId member);

}  // namespace weft::mpi::recovery
