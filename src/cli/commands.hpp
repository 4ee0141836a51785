#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/error.hpp"

// Each command returns the status to exit with.
namespace weft::cli {

using Arguments = std::span<const std::string>;

enum class Language : std::uint8_t { c, cxx, fortran };

[[nodiscard]] int run(Arguments arguments);
[[nodiscard]] int exec(Arguments arguments);
[[nodiscard]] int doctor(Arguments arguments);
[[nodiscard]] int compile(Language language, Arguments arguments);
[[nodiscard]] int info(bool as_json);
[[nodiscard]] int show_peers();
[[nodiscard]] int show_version();
/// With no `socket`, these take WEFT_PROXY.
[[nodiscard]] int proxy(const std::string& socket, const std::string& group);
[[nodiscard]] int proxy_status(const std::string& socket, bool as_json);

/// Everything that `weft` does but `run`, `exec` and `doctor`, whose arguments follow other rules.
[[nodiscard]] int other_command(Arguments arguments);

/// Shows the error, and returns the status for it.
[[nodiscard]] int report(const Error& error);

/// An option's line in a help text, from which packaging/manual.py makes the man pages. `names` have blanks
/// between them.
[[nodiscard]] std::string help_line(std::string_view names, std::string_view values, std::string_view help);

/// The path of this executable, and the tree that it is installed in.
[[nodiscard]] std::string own_path();
[[nodiscard]] std::string install_prefix();

}  // namespace weft::cli
