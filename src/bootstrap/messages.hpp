#pragma once

#include "bootstrap/job.hpp"

// The bodies of the frames between a rank and its launcher. A malformed one fails with `bad_frame`.
namespace weft::bootstrap {

[[nodiscard]] Blob encode_hello(int rank);
[[nodiscard]] Result<int> decode_hello(Bytes body);

[[nodiscard]] Blob encode_place(const Place& place);
[[nodiscard]] Result<Place> decode_place(Bytes body);

[[nodiscard]] Blob encode_table(std::span<const Blob> parts);
[[nodiscard]] Result<std::vector<Blob>> decode_table(Bytes body, int ranks);

[[nodiscard]] Blob encode_abort(const Abort& cause);
/// The result's text lies in `body`.
[[nodiscard]] Result<Abort> decode_abort(Bytes body);

/// What a process exits with for an abort's status. Only 0 gives 0, although the kernel keeps just 8 bits.
[[nodiscard]] constexpr int exit_status(int status) noexcept {
  const int kept = status & 0xFF;
  return kept == 0 && status != 0 ? 1 : kept;
}

}  // namespace weft::bootstrap
