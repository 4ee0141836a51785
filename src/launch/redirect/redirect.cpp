#include "launch/redirect/redirect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "launch/redirect/elf.hpp"
#include "launch/redirect/libraries.hpp"

namespace weft::launch {
namespace {

bool is_ours(std::string_view soname) { return std::ranges::count(stand_ins, soname, &StandIn::soname) != 0; }

bool is_mpi(std::string_view soname) {
  return soname.starts_with("libmpi.so.") || soname.starts_with("libmpich.so.") ||
         soname.starts_with("libmpi_abi.so.");
}

Failure unknown_abi(const std::string& executable, std::string_view soname) {
  std::vector<std::string_view> known(stand_ins.size());
  std::ranges::transform(stand_ins, known.begin(), &StandIn::soname);
  return fail(Errc::denied, fmt::format("cannot run '{}': it needs {}, and Weft stands in only for {}. "
                                        "Rebuild it with Weft's mpicc",
                                        executable, soname, fmt::join(known, ", ")));
}

void put_first(std::string_view variable, const std::string& item, Environment& environment) {
  std::vector<std::string_view> items = split(environment.get(variable).value_or(""), ':');
  if (items.size() == 1 && items.front().empty()) items.clear();
  std::erase(items, item);
  items.insert(items.begin(), item);
  environment.set(variable, fmt::format("{}", fmt::join(items, ":")));
}

}  // namespace

Result<> redirect(const std::string& executable, const std::string& prefix, Environment& environment) {
  if (prefix.find_first_of(":;") != std::string::npos) {
    return fail(Errc::system, fmt::format("Weft is installed in '{}', but the loader cannot take a path with "
                                          "':' or ';' in it",
                                          prefix));
  }
  const Linkage linkage = read_linkage(executable);
  for (const std::string& soname : linkage.needed) {
    if (is_mpi(soname) && !is_ours(soname)) return unknown_abi(executable, soname);
  }

  // These folders hold nothing but MPI, so the program's other libraries resolve as before.
  for (const StandIn& library : stand_ins) {
    put_first("LD_LIBRARY_PATH", fmt::format("{}/lib/weft/{}", prefix, library.folder), environment);
  }
  // A program that names MPI itself has loaded ours before any library's RPATH has a say.
  if (linkage.has_rpath || std::ranges::none_of(linkage.needed, is_ours)) {
    put_first("LD_AUDIT", fmt::format("{}/lib/weft/{}", prefix, audit_module), environment);
    // Under any audit module, glibc's clean-up for Valgrind frees what it never allocated, and is reported.
    environment.set("VALGRIND_OPTS",
                    fmt::format("--run-libc-freeres=no {}", environment.get("VALGRIND_OPTS").value_or("")));
  }
  return {};
}

}  // namespace weft::launch
