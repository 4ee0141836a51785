#pragma once

#include "launch/hosts/shells.hpp"
#include "launch/streams/output.hpp"

namespace weft::launch {

/// What an agent has to do, beside running its assignment as the launcher itself would.
struct Errands {
  Output::Style style;
  RemoteShell shell;
  std::vector<Guest> guests;  ///< Its branches in the tree of starts.

  static auto fields(auto& self) { return std::tie(self.style, self.shell, self.guests); }
};

}  // namespace weft::launch
