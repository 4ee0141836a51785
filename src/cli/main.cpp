#include <fmt/core.h>

#include <filesystem>
#include <vector>

#include "base/log.hpp"
#include "cli/commands.hpp"

namespace weft::cli {

std::string own_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string install_prefix() { return std::filesystem::path(own_path()).parent_path().parent_path(); }

int show_version() {
  fmt::print("Weft {}\n", WEFT_VERSION);
  return 0;
}

}  // namespace weft::cli

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv, argv + argc);
  const weft::cli::Arguments arguments = std::span(words).subspan(1);
  if (!words[0].ends_with("weft")) return weft::cli::run(arguments);
  if (!arguments.empty() && arguments[0] == "run") return weft::cli::run(arguments.subspan(1));
  weft::Log().error("usage: weft run [OPTIONS] PROGRAM");
  return 2;
}
