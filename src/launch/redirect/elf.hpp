#pragma once

#include <string>
#include <vector>

namespace weft::launch {

/// What an executable tells the loader.
struct Linkage {
  std::vector<std::string> needed;
  /// It has the kind of search path that beats LD_LIBRARY_PATH.
  bool has_rpath = false;
};

/// Needs nothing if the file is a script, is static, is for another machine or is damaged.
[[nodiscard]] Linkage read_linkage(const std::string& path);

struct Symbol {
  std::string name;
  bool is_defined;
};

/// Those that the loader sees, as far as the file can be read.
[[nodiscard]] std::vector<Symbol> read_symbols(const std::string& path);

}  // namespace weft::launch
