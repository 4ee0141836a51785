#pragma once

#include <array>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/clock.hpp"
#include "base/error.hpp"
#include "base/log.hpp"
#include "base/net/port_range.hpp"
#include "base/rdma_settings.hpp"

namespace weft {

/// MPI's names for its predefined error handlers.
inline constexpr std::array<std::string_view, 3> errhandler_names{"mpi_errors_are_fatal", "mpi_errors_abort",
                                                                  "mpi_errors_return"};

/// The values of the WEFT_* variables. settings.cpp declares each one, with its default and help.
struct Settings {
  std::vector<std::string> links;
  LogLevel log = LogLevel::warning;
  std::size_t eager_budget = 0;
  net::PortRange ports;
  Duration host_timeout = std::chrono::seconds(15);
  bool aborts_on_deadlock = false;
  RdmaSettings rdma;
  std::string key_file;
  std::string pretend_host;
  /// An index into `errhandler_names`.
  std::size_t initial_errhandler = 0;

  /// The WEFT_* names that mean nothing.
  std::vector<std::string> unknown_names;
  /// A message for each, which the caller shows. To keep it to once a job, there is none for a name that
  /// the launcher has reported, and none outside rank 0.
  std::vector<std::string> warnings;
};

struct Setting {
  std::string_view name;
  std::string_view type;
  std::string_view default_value;
  std::string_view help;
  /// The error says what is wrong with the value. Null for a variable that the launcher sets.
  Result<> (*parse)(std::string_view value, Settings& into);
};

[[nodiscard]] std::span<const Setting> all_settings() noexcept;

/// `environment` is a null-ended array of NAME=VALUE, like environ. An empty value means the default.
[[nodiscard]] Result<Settings> read_settings(const char* const* environment);

}  // namespace weft
