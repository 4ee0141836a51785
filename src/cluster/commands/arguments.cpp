#include "cluster/commands/arguments.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "base/log.hpp"
#include "base/text.hpp"

namespace weft::management {
namespace {

constexpr int usage_status = 2;
constexpr const char* key_help = "The cluster's key (default: that of WEFT_KEY_FILE)";

[[noreturn]] void reject(const CLI::App& command, const std::string& mistake) {
  Log().error(mistake + " (see `" + command.get_name() + " --help`)");
  std::exit(usage_status);
}

void parse(CLI::App& command, int argc, char** argv) {
  command.get_help_ptr()->description("Show this help");
  std::vector<std::string> words(argv + std::min(argc, 2), argv + argc);
  std::ranges::reverse(words);
  try {
    command.parse(words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) std::exit(command.exit(error));
    reject(command, error.what());
  }
}

void add_daemons(CLI::App& command, Daemons& daemons) {
  const auto take = [&daemons](const std::string& list) {
    for (const std::string_view address : split(list, ',')) daemons.addresses.emplace_back(address);
  };
  command.add_option_function<std::string>("--server", take, "Any of the daemons, such as tcp://head:7000")
      ->type_name("ADDRESS,...")
      ->required();
  command.add_option("--key-file", daemons.key_file, key_help)->type_name("FILE");
}

// CLI11 would take 010 for octal.
CLI::Option* add_id(CLI::App& command, const std::string& name, std::uint32_t& id) {
  const auto take = [&id](const std::string& text) {
    id = to_number<std::uint32_t>(text).value_or(0);
    if (id == 0)
      throw CLI::ValidationError("'" + text + "' is not a node id, which is a number from 1 to 4294967295");
  };
  return command.add_option_function<std::string>(name, take, "The node's id")->type_name("ID")->required();
}

void add_type(CLI::App& command, const std::string& name, std::string& type) {
  command.add_option(name, type, "A type of node, such as META or STORAGE")->type_name("TYPE")->required();
}

AgentArguments parse_agent(int argc, char** argv) {
  AgentArguments given;
  CLI::App agent("Sends heartbeats for this host, and keeps its configuration in a file.", "weft agent");
  add_daemons(agent, given.daemons);
  add_id(agent, "--id", given.id);
  add_type(agent, "--type", given.type);
  agent.add_option("--hostname", given.hostname, "What to list it as (default: this host's name)")
      ->type_name("NAME");
  agent
      .add_option("--config-file", given.config_file,
                  "Replace this file with each version of the type's configuration")
      ->type_name("FILE");
  parse(agent, argc, argv);
  return given;
}

AdminArguments parse_admin(int argc, char** argv) {
  AdminArguments given;
  CLI::App admin("Shows and changes what the management daemon knows.", "weft admin");
  admin.fallthrough()->require_subcommand(0, 1);
  add_daemons(admin, given.daemons);
  admin
      .add_option("--timeout", given.timeout, "How long to look for the primary and wait for it (default 10)")
      ->type_name("SECONDS");

  CLI::App& list = *admin.add_subcommand("list-nodes", "Show all nodes");
  list.add_flag("--json", given.as_json, "Write JSON");
  list.add_flag("--watch", given.watches, "Show them again after each change, until interrupted");
  const auto about_node = [&](const std::string& name, const std::string& help) -> CLI::App& {
    CLI::App& command = *admin.add_subcommand(name, help);
    add_id(command, "id", given.id);
    return command;
  };
  add_type(about_node("register-node", "Add a node"), "type", given.type);
  about_node("unregister-node", "Remove a node that is not connected");
  about_node("enable-node", "Accept a node's heartbeats again");
  about_node("disable-node", "Refuse a node's heartbeats");
  about_node("set-tags", "Replace all tags of a node")
      .add_option("tags", given.tags, "The new tags; with none, they are removed")
      ->type_name("NAME=VALUE");
  CLI::App& get = *admin.add_subcommand("get-config", "Write a type's configuration to standard output");
  add_type(get, "type", given.type);
  get.add_flag("--json", given.as_json, "Write JSON, with the version");
  CLI::App& set = *admin.add_subcommand("set-config", "Give a type the next version of its configuration");
  add_type(set, "type", given.type);
  set.add_option("file", given.file, "Where to read it; - is standard input")->type_name("FILE")->required();

  parse(admin, argc, argv);
  if (admin.get_subcommands().empty()) reject(admin, "name a command, such as list-nodes");
  if (const bool is_in_range = given.timeout > 0 && given.timeout <= 86'400; !is_in_range)
    reject(admin, "--timeout takes more than 0 seconds, and up to 86400");
  given.command = admin.get_subcommands().front()->get_name();
  return given;
}

}  // namespace

DaemonArguments parse_daemon_arguments(int argc, char** argv) {
  DaemonArguments given;
  CLI::App daemon("Keeps a cluster's nodes, their state and their configuration.", "weft mgmtd");
  const auto add = [&](const char* name, std::optional<std::string>& value, const char* type,
                       const char* help) {
    daemon.add_option_function<std::string>(
              name, [&value](const std::string& text) { value = text; }, help)
        ->type_name(type);
  };
  add("--listen", given.listen, "ADDRESS", "Such as tcp://0.0.0.0:7000 or rdma://0.0.0.0:7000");
  add("--store", given.store, "FILE|etcd://HOSTS", "An SQLite file, or the etcd that several daemons share");
  add("--config", given.config, "FILE", "Settings in TOML, as in share/weft/mgmtd.toml; flags override them");
  add("--key-file", given.key_file, "FILE", key_help);
  add("--metrics", given.metrics, "HOST:PORT", "Serve Prometheus metrics there");
  parse(daemon, argc, argv);
  return given;
}

std::variant<AgentArguments, AdminArguments> parse_client_arguments(int argc, char** argv) {
  if (argc > 1 && std::string_view(argv[1]) == "agent") return parse_agent(argc, argv);
  return parse_admin(argc, argv);
}

}  // namespace weft::management
