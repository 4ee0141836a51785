#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

// The command lines of `weft mgmtd`, `weft agent` and `weft admin`, whose name is the first argument.
// After help or a mistake, parsing ends the process.
namespace weft::management {

struct DaemonArguments {
  std::optional<std::string> config;
  std::optional<std::string> listen;
  std::optional<std::string> store;
  std::optional<std::string> key_file;
  std::optional<std::string> metrics;
};

struct Daemons {
  std::vector<std::string> addresses;
  std::string key_file;
};

struct AgentArguments {
  Daemons daemons;
  std::uint32_t id = 0;
  std::string type;
  std::string hostname;
  std::string config_file;
};

struct AdminArguments {
  Daemons daemons;
  double timeout = 10;
  std::string command;
  std::uint32_t id = 0;
  std::string type;
  std::vector<std::string> tags;
  std::string file;
  bool as_json = false;
  bool watches = false;
};

[[nodiscard]] DaemonArguments parse_daemon_arguments(int argc, char** argv);
[[nodiscard]] std::variant<AgentArguments, AdminArguments> parse_client_arguments(int argc, char** argv);

}  // namespace weft::management
