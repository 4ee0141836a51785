#pragma once

#include "bootstrap/inspection/wait_graph.hpp"

// The phrases that a report is made of.
namespace weft::bootstrap {

/// Such as "3.4 s", "12 min 5 s" or "2 h 10 min".
[[nodiscard]] std::string describe(Duration length);
/// Such as "1 byte" or "4 MiB".
[[nodiscard]] std::string describe_size(std::uint64_t bytes);
/// Such as "ring.c:31 in main", or "solver+0x11a9". Empty if it is not known.
[[nodiscard]] std::string describe(const CallSite& site);
/// Such as "rank 3", "any rank" or "another job".
[[nodiscard]] std::string describe_peer(int peer);
/// Such as "tag 7" or "any tag".
[[nodiscard]] std::string describe_tag(std::int64_t tag);

/// Such as "in MPI_Recv", "running" or "stopped".
[[nodiscard]] std::string whereabouts(const Portrait& portrait);
/// Such as "it is in MPI_Recv", or "rank 0 is in MPI_Recv, and ranks 2-3 are running".
[[nodiscard]] std::string whereabouts(const Picture& picture, const Ranks& ranks);

/// The first of two words for one rank, and the second for several.
[[nodiscard]] inline const char* inflect(const Ranks& ranks, const char* one, const char* several) noexcept {
  return ranks.is_single() ? one : several;
}

/// Such as " on MPI_COMM_WORLD", or nothing.
[[nodiscard]] std::string on_scope(const WaitGraph& graph, std::uint64_t scope);
/// Such as "a message from rank 1 with tag 7 on MPI_COMM_WORLD".
[[nodiscard]] std::string describe_message(const WaitGraph& graph, const Need& need);
/// Such as "2 messages from rank 1 with tag 8 on MPI_COMM_WORLD (4 bytes)".
[[nodiscard]] std::string describe(const WaitGraph& graph, const Unmatched& unmatched);
/// What follows "waits for".
[[nodiscard]] std::string describe(const WaitGraph& graph, const Edge& edge);

}  // namespace weft::bootstrap
