#pragma once

#include "launch/request.hpp"

namespace weft::launch {

/// Which ranks run on which host.
struct Layout {
  struct Share {
    std::string name;
    std::vector<int> ranks;  ///< Ascending, and never empty.
  };

  std::vector<Share> shares;    ///< A host's number is its place here.
  std::vector<int> host_of;     ///< By rank.
  std::optional<int> own_host;  ///< The launcher's, if it has ranks.

  [[nodiscard]] int size() const noexcept { return static_cast<int>(host_of.size()); }
  [[nodiscard]] bool has(int rank) const noexcept { return rank >= 0 && rank < size(); }
  /// Whether any rank runs on another host than the launcher's.
  [[nodiscard]] bool spans_hosts() const noexcept { return shares.size() > 1 || !own_host; }
};

[[nodiscard]] Layout lay_out(const Request& request);

/// Such as "rank 3" or "ranks 0-2,5".
[[nodiscard]] std::string describe_ranks(const std::vector<int>& ascending);

}  // namespace weft::launch
