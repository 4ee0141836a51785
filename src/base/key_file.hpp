#pragma once

#include "base/error.hpp"
#include "base/key.hpp"

namespace weft {

struct UserKey {
  Key key;
  std::string path;
};

/// Reads a file of 64 hexadecimal digits, after making it, and any folder above it, if it is not there.
/// It refuses one that other users can reach. A path that starts with ~/ is in the user's home.
[[nodiscard]] Result<UserKey> load_user_key(std::string_view path);

}  // namespace weft
