#pragma once

#include <array>
#include <csignal>

#include "base/lifeline.hpp"
#include "launch/environment.hpp"
#include "launch/placement/policy.hpp"
#include "launch/request.hpp"

namespace weft::launch {

/// The absolute path of a program's executable: by its search path, then PATH, then its directory.
/// Fails with `unreachable` if there is none, and with `denied` if it may not be run.
[[nodiscard]] Result<std::string> find_executable(const Program& program);

struct Spawn {
  const std::string& executable;
  const std::vector<std::string>& command;
  const Environment& environment;
  std::string directory;       ///< Empty for ours.
  std::array<int, 3> streams;  ///< What become standard input, output and error.
  Cpus cpus;                   ///< Empty for ours.
};

/// A child that leads a process group of its own. The group dies with the lifeline.
struct Child {
  pid_t pid = 0;
  Lifeline lifeline;
};

/// Returns once the child has replaced itself with the program. It starts with no signal blocked.
[[nodiscard]] Result<Child> spawn(const Spawn& what);

}  // namespace weft::launch
