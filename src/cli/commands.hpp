#pragma once

#include <span>
#include <string>

// Each command returns the status to exit with.
namespace weft::cli {

using Arguments = std::span<const std::string>;

[[nodiscard]] int run(Arguments arguments);

/// The path of this executable, and the tree that it is installed in.
[[nodiscard]] std::string own_path();
[[nodiscard]] std::string install_prefix();

[[nodiscard]] int show_version();

}  // namespace weft::cli
