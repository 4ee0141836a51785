#include "cli/commands.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "base/log.hpp"
#include "base/text.hpp"
#include "launch/launch.hpp"

namespace weft::cli {

int show_version() {
  fmt::print("Weft {}\n", WEFT_VERSION);
  return 0;
}

int report(const Error& error) {
  Log().error(error.message);
  return error.code == Errc::invalid ? launch::usage_status : 1;
}

std::string help_line(std::string_view names, std::string_view values, std::string_view help) {
  return fmt::format("  {:<40} {}\n", fmt::format("{} {}", fmt::join(split(names, ' '), ", "), values), help);
}

std::string own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string install_prefix() { return std::filesystem::path(own_path()).parent_path().parent_path(); }

}  // namespace weft::cli
