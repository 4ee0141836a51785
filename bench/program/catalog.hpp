#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "row.hpp"

namespace bench {

enum class Ranks : std::uint8_t { two, even, any };

struct Definition {
  std::string name;
  std::function<MaybeRow()> make;
  Ranks ranks = Ranks::two;
  bool threaded = false;
};

/// A row has a fixed name, or is PATTERN-SIZE. A size may end in k or m, and bytes come in whole doubles.
[[nodiscard]] std::optional<Definition> find_row(std::string_view name);

/// For the usage message.
[[nodiscard]] std::string row_names();

}  // namespace bench
