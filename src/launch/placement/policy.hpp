#pragma once

#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

namespace weft::launch {

/// Parts of a machine, smallest first.
enum class Level : std::uint8_t { hwthread, core, l2cache, l3cache, numa, package, machine };

/// The kernel's numbers of some processors, ascending.
using Cpus = std::vector<int>;

/// What the user said about placing ranks. What is unset is Weft's to choose.
struct Policy {
  std::optional<Level> bind_to;  ///< `machine` for no binding.
  std::optional<Level> map_by;   ///< Ranks are dealt to the parts of this level in turn,
  int ranks_per_part = 1;        ///< this many at a time.
  std::optional<int> cores_per_rank;
  Cpus only;  ///< Empty for all that the launcher may use.

  [[nodiscard]] bool is_sound() const noexcept {
    return bind_to <= Level::machine && map_by <= Level::machine && ranks_per_part > 0 &&
           cores_per_rank.value_or(1) > 0;
  }
  static auto fields(auto& self) {
    return std::tie(self.bind_to, self.map_by, self.ranks_per_part, self.cores_per_rank, self.only);
  }
};

}  // namespace weft::launch
