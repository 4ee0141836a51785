#include "launch/redirect/redirect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "launch/redirect/elf.hpp"
#include "launch/redirect/libraries.hpp"

namespace weft::launch {
namespace {

const StandIn* find_stand_in(std::string_view soname) {
  const auto* found = std::ranges::find(stand_ins, soname, &StandIn::soname);
  return found == stand_ins.end() ? nullptr : found;
}

std::string_view without_version(std::string_view soname) { return soname.substr(0, soname.rfind('.') + 1); }

Result<> check_version(const std::string& executable, std::string_view soname) {
  std::vector<std::string_view> known;
  for (const StandIn& library : stand_ins) {
    if (soname.starts_with(without_version(library.soname))) known.push_back(library.soname);
  }
  if (known.empty() || find_stand_in(soname) != nullptr) return {};
  return fail(Errc::denied, fmt::format("cannot run '{}': it needs {}, and Weft stands in only for {}. "
                                        "Rebuild it with Weft's mpicc or mpifort",
                                        executable, soname, fmt::join(known, " and ")));
}

bool is_peers_companion(std::string_view soname) {
  const StandIn* library = find_stand_in(soname);
  return library != nullptr && library->is_companion && library->folder != "standard";
}

/// Our stand-ins for the peers' companions leave some interfaces out, and the loader would only name a
/// symbol.
Result<> check_interfaces(const std::string& executable) {
  for (const auto& [name, is_defined] : read_symbols(executable)) {
    const bool is_f08 = name.find("_f08_") != std::string::npos || name.find("_f08ts_") != std::string::npos;
    if (is_f08 && !is_defined && name.starts_with("mpi_")) {
      return fail(Errc::denied,
                  fmt::format("cannot run '{}': it uses another MPI's module mpi_f08, which Weft "
                              "cannot stand in for. Rebuild it with Weft's mpifort",
                              executable));
    }
    if (name == "_ZN3MPI10COMM_WORLDE") {
      return fail(Errc::denied,
                  fmt::format("cannot run '{}': it uses MPI's C++ classes, which MPI 3 removed and "
                              "Weft lacks. Change it to the C interface",
                              executable));
    }
  }
  return {};
}

/// Whether the loader meets our C library before any library's RPATH has a say. It goes breadth first.
bool reaches_mpi_first(const Linkage& linkage) {
  return !linkage.has_rpath && std::ranges::any_of(linkage.needed, [&](const std::string& soname) {
    const StandIn* library = find_stand_in(soname);
    return library != nullptr && (!library->is_companion || soname == linkage.needed.front());
  });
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
    if (auto checked = check_version(executable, soname); !checked) return checked;
  }
  if (std::ranges::any_of(linkage.needed, is_peers_companion)) {
    if (auto checked = check_interfaces(executable); !checked) return checked;
  }

  // These folders hold nothing but MPI, so the program's other libraries resolve as before.
  for (const StandIn& library : stand_ins) {
    put_first("LD_LIBRARY_PATH", fmt::format("{}/lib/weft/{}", prefix, library.folder), environment);
  }
  if (!reaches_mpi_first(linkage)) {
    put_first("LD_AUDIT", fmt::format("{}/lib/weft/{}", prefix, audit_module), environment);
    // Under any audit module, glibc's clean-up for Valgrind frees what it never allocated, and is reported.
    environment.set("VALGRIND_OPTS",
                    fmt::format("--run-libc-freeres=no {}", environment.get("VALGRIND_OPTS").value_or("")));
  }
  return {};
}

}  // namespace weft::launch
