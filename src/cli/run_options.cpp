#include "cli/run_options.hpp"

#include <fmt/format.h>

#include <array>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/placement_options.hpp"
#include "launch/hosts/allocation.hpp"
#include "launch/hosts/layout.hpp"
#include "launch/placement/cpus.hpp"

namespace weft::cli {
namespace {

using launch::Environment;
using Values = std::span<const std::string>;

/// What can be said of one program, or of all.
struct Scope {
  std::vector<std::pair<std::string, std::string>> variables;
  std::optional<std::vector<std::string>> inherits_only;
  std::string directory;
  std::string search_path;
};

struct Section : Scope {
  std::optional<int> ranks;
  std::vector<std::string> command;
  launch::HostList hosts;
};

/// The command line so far.
struct Draft {
  const Environment& inherited;
  RunOptions options;
  Scope all;
  std::vector<Section> sections;
  bool maps_per_part = false;

  Section& here() { return sections.back(); }
  launch::Request& request() { return options.request; }
};

Failure invalid(std::string message) { return fail(Errc::invalid, std::move(message)); }

template <class Target, class Value>
Result<> assign(Target& target, Result<Value> value) {
  return std::move(value).map([&](Value good) { target = std::move(good); });
}

template <class Target, class Value>
Result<> assign(Target& target, Value value) {
  target = std::move(value);
  return {};
}

Result<> ignore(Draft& /*draft*/, Values /*values*/) { return {}; }

Result<> set_variable(Scope& scope, const std::string& name, std::string value) {
  if (name.empty() || name.find('=') != std::string::npos) return invalid("expected the name of a variable");
  scope.variables.emplace_back(name, std::move(value));
  return {};
}

/// NAME VALUE, or NAME=VALUE in one word.
Result<> set_variable(Scope& scope, Values values) {
  if (values.size() == 2) return set_variable(scope, values[0], values[1]);
  const std::size_t equals = values[0].find('=');
  return set_variable(scope, values[0].substr(0, equals), values[0].substr(equals + 1));
}

Result<> export_variable(Draft& draft, Values values) {
  Scope& scope = draft.sections.size() == 1 ? draft.all : draft.here();
  if (values[0].find('=') != std::string::npos) return set_variable(scope, values);
  const auto value = draft.inherited.get(values[0]);
  return value ? set_variable(scope, values[0], std::string(*value)) : Result<>();
}

Result<> inherit_only(Scope& scope, std::string_view list) {
  const auto names = split(list, ',');
  scope.inherits_only.emplace(names.begin(), names.end());
  return {};
}

/// As in Hydra, what is said before the first program holds for the later ones too, unless they differ.
Result<> set_for_here_on(Draft& draft, std::string Scope::* field, const std::string& value) {
  return assign((draft.sections.size() == 1 ? draft.all : draft.here()).*field, value);
}

Result<std::optional<Duration>> parse_timeout(std::string_view value) {
  constexpr double longest = 1e9;
  const double seconds = to_number<double>(value).value_or(-1);
  if (seconds >= 0 && seconds <= longest) {
    if (seconds == 0) return std::nullopt;
    return std::chrono::duration_cast<Duration>(std::chrono::duration<double>(seconds));
  }
  return invalid("expected a number of seconds, or 0 for no limit");
}

Result<int> parse_input_rank(std::string_view value) {
  if (value == "none") return launch::no_rank;
  const int rank = to_number(value).value_or(-1);
  if (rank < 0) return invalid("expected a rank, or none");
  return rank;
}

/// Before the first program, they are the whole job's.
Result<> set_hosts(Draft& draft, Result<launch::HostList> hosts) {
  launch::HostList& target = draft.sections.size() == 1 ? draft.request().hosts : draft.here().hosts;
  if (!target.empty()) return invalid("the hosts have been named already");
  return assign(target, std::move(hosts));
}

Result<> set_mapping(Draft& draft, Values values) {
  return parse_map_by(values[0], draft.request().policy).map([&](const Mapping& mapping) {
    draft.maps_per_part = mapping.is_per_part;
    draft.request().deals_to_hosts = mapping.is_by_host && !mapping.is_per_part;
  });
}

Result<> set_rsh(Draft& draft, Values values) {
  if (values[0].find_first_not_of(' ') == std::string::npos)
    return invalid("expected a command, such as ssh");
  draft.request().rsh = values[0];
  return set_variable(draft.all, "WEFT_RSH", values[0]);
}

struct Option {
  std::string_view names;   ///< With spaces between them. The help shows them all.
  std::string_view values;  ///< One word for each.
  std::string_view help;    ///< Empty for an option that the help leaves out.
  Result<> (*apply)(Draft&, Values);
};

constexpr std::string_view name_and_value = "NAME VALUE";

constexpr std::array options{
    Option{"-n -np -c", "RANKS", "How many ranks run this program (default 1)",
           [](Draft& d, Values v) { return assign(d.here().ranks, parse_count(v[0])); }},
    Option{"-ppn -N --npernode", "RANKS", "Ranks on each host; the default for -n",
           [](Draft& d, Values v) { return assign(d.request().ranks_per_host, parse_count(v[0])); }},
    Option{"--hosts --host -H", "HOST[:RANKS],...", "The hosts (default: Slurm's allocation, or this one)",
           [](Draft& d, Values v) { return set_hosts(d, launch::parse_host_list(v[0])); }},
    Option{"--hostfile --machinefile -f", "FILE",
           "The same, one on each line, as HOST:RANKS or HOST slots=RANKS",
           [](Draft& d, Values v) { return set_hosts(d, launch::read_host_file(v[0])); }},
    Option{"--rsh -launcher-exec", "COMMAND",
           "Reach other hosts with COMMAND HOST ... for ssh; sets WEFT_RSH", set_rsh},
    Option{"--wdir -wd", "DIRECTORY", "Where the ranks work",
           [](Draft& d, Values v) { return set_for_here_on(d, &Scope::directory, v[0]); }},
    Option{"--path", "DIRECTORIES", "Where to look for the program before PATH",
           [](Draft& d, Values v) { return set_for_here_on(d, &Scope::search_path, v[0]); }},
    Option{"-x", "NAME[=VALUE]", "Set a variable, or pass ours on", export_variable},
    Option{"-genv", name_and_value, "Set a variable for all programs",
           [](Draft& d, Values v) { return set_variable(d.all, v); }},
    Option{"-env", name_and_value, "Set a variable for this program",
           [](Draft& d, Values v) { return set_variable(d.here(), v); }},
    Option{"-genvlist", "NAME,...", "Pass on only these variables",
           [](Draft& d, Values v) { return inherit_only(d.all, v[0]); }},
    Option{"-envlist", "NAME,...", "The same, for this program",
           [](Draft& d, Values v) { return inherit_only(d.here(), v[0]); }},
    Option{"-genvnone", "", "Pass on no variables", [](Draft& d, Values) { return inherit_only(d.all, ""); }},
    Option{"-envnone", "", "The same, for this program",
           [](Draft& d, Values) { return inherit_only(d.here(), ""); }},
    Option{"--bind-to", "PART", "none, hwthread, core, l2cache, l3cache, numa or socket",
           [](Draft& d, Values v) { return parse_bind_to(v[0], d.request().policy); }},
    Option{"--map-by", "[ppr:RANKS:]PART[:PE=CORES]", "Deal the ranks to these parts in turn", set_mapping},
    Option{"--cpus-per-rank --cpus-per-proc", "CORES", "Cores for each rank (default OMP_NUM_THREADS)",
           [](Draft& d, Values v) { return assign(d.request().policy.cores_per_rank, parse_count(v[0])); }},
    Option{"--cpu-set --cpu-list", "LIST", "Use only these processors, such as 0-3,8",
           [](Draft& d, Values v) { return assign(d.request().policy.only, launch::parse_cpus(v[0])); }},
    Option{"--report-bindings", "", "Show where each rank runs",
           [](Draft& d, Values) { return assign(d.request().report_bindings, true); }},
    Option{"--tag-output -prepend-rank -l", "", "Start each line of output with its rank",
           [](Draft& d, Values) { return assign(d.request().tag_output, true); }},
    Option{"--stdin", "RANK|none", "Who reads standard input (default 0)",
           [](Draft& d, Values v) { return assign(d.request().input_rank, parse_input_rank(v[0])); }},
    Option{"--timeout", "SECONDS", "End the job after this long (default MPIEXEC_TIMEOUT)",
           [](Draft& d, Values v) { return assign(d.request().timeout, parse_timeout(v[0])); }},
    Option{"--survive", "", "Let the job go on after a rank or a host has died",
           [](Draft& d, Values) { return assign(d.request().survives, true); }},
    Option{"--on-deadlock", "report|abort", "Whether a deadlock also ends the job; sets WEFT_ON_DEADLOCK",
           [](Draft& d, Values v) { return set_variable(d.all, "WEFT_ON_DEADLOCK", v[0]); }},
    Option{"--links", "LINK,...", "The links that may be used; sets WEFT_LINKS",
           [](Draft& d, Values v) { return set_variable(d.all, "WEFT_LINKS", v[0]); }},
    Option{"--initial-errhandler", "NAME", "Such as mpi_errors_return; sets WEFT_INITIAL_ERRHANDLER",
           [](Draft& d, Values v) { return set_variable(d.all, "WEFT_INITIAL_ERRHANDLER", v[0]); }},
    Option{"--pretend-hosts", "HOSTS", "For tests: split the ranks over hosts that share no memory",
           [](Draft& d, Values v) { return assign(d.request().pretend_hosts, parse_count(v[0])); }},
    Option{"--separator", "WORD", "As the first option: what separates programs instead of a colon",
           [](Draft&, Values) -> Result<> {
             return invalid("this must be the first option, and have two dashes");
           }},
    Option{"--oversubscribe --allow-run-as-root", "", "Ignored: always allowed", ignore},
    Option{"--mca --gmca", "KEY VALUE", "Ignored", ignore},
    Option{"--omca --pmixmca --prtemca", "KEY VALUE", "", ignore},
    Option{"-genvall -envall --use-hwthread-cpus --quiet -q", "", "", ignore},
    Option{"--help -h", "", "Show this help",
           [](Draft& d, Values) { return assign(d.options.action, RunOptions::Action::show_help); }},
    Option{"--version -V", "", "Show the version",
           [](Draft& d, Values) { return assign(d.options.action, RunOptions::Action::show_version); }},
};

std::string_view without_dashes(std::string_view word) { return word.substr(word.starts_with("--") ? 2 : 1); }

const Option* find_option(std::string_view word) {
  for (const Option& option : options) {
    for (const std::string_view name : split(option.names, ' ')) {
      if (without_dashes(name) == without_dashes(word)) return &option;
    }
  }
  return nullptr;
}

/// Applies the option at the front of `rest`, and removes it and its values.
Result<> take_option(Values& rest, Draft& draft) {
  const std::size_t equals = rest.front().find('=');
  const std::string name = rest.front().substr(0, equals);
  const Option* option = find_option(name);
  if (option == nullptr) return invalid(fmt::format("unknown option {} (see `weft run --help`)", name));

  std::vector<std::string> values;
  if (equals != std::string::npos) values.push_back(rest.front().substr(equals + 1));
  rest = rest.subspan(1);
  std::size_t wanted = option->values.empty() ? 0 : split(option->values, ' ').size();
  while (values.size() < wanted && !rest.empty()) {
    values.push_back(rest.front());
    rest = rest.subspan(1);
    if (option->values == name_and_value && values[0].find('=') != std::string::npos) wanted = 1;
  }
  if (values.size() != wanted) {
    return invalid(fmt::format("{} takes {}", name, wanted == 0 ? "no value" : option->values));
  }
  return option->apply(draft, values).map_error([&](const Error& error) {
    return Error{error.code, fmt::format("{} {}: {}", name, fmt::join(values, " "), error.message)};
  });
}

Result<> take_section(Values words, Draft& draft) {
  draft.sections.emplace_back();
  while (!words.empty() && words.front().starts_with('-') && words.front() != "--") {
    if (auto taken = take_option(words, draft); !taken) return taken;
    if (draft.options.action != RunOptions::Action::run) return {};
  }
  if (!words.empty() && words.front() == "--") words = words.subspan(1);
  if (words.empty()) return invalid("no program to run (see `weft run --help`)");
  draft.here().command.assign(words.begin(), words.end());
  return {};
}

Environment environment_for(const Section& section, const Draft& draft) {
  const auto& only = section.inherits_only ? section.inherits_only : draft.all.inherits_only;
  Environment environment = only ? Environment() : draft.inherited;
  for (const std::string& name : only.value_or(std::vector<std::string>())) {
    if (const auto value = draft.inherited.get(name)) environment.set(name, *value);
  }
  for (const auto& [name, value] : draft.all.variables) environment.set(name, value);
  for (const auto& [name, value] : section.variables) environment.set(name, value);
  return environment;
}

/// One for each slot. Of several programs, one with no hosts of its own gets a single rank.
long default_ranks(const Draft& draft, const Section& section) {
  const launch::Request& request = draft.options.request;
  if (draft.sections.size() > 1 && section.hosts.empty()) return 1;
  const launch::HostList& hosts = section.hosts.empty() ? request.hosts : section.hosts;
  long ranks = hosts.empty() ? request.ranks_per_host.value_or(1) : 0;
  for (const launch::Host& host : hosts) ranks += request.ranks_per_host.value_or(host.slots.value_or(1));
  return ranks * std::max(request.pretend_hosts, 1);
}

Result<RunOptions> finish(Draft& draft) {
  launch::Request& request = draft.request();
  if (request.hosts.empty() && request.pretend_hosts == 0) {
    if (auto found = assign(request.hosts, launch::allocated_hosts(draft.inherited)); !found)
      return Failure(found.error());
  }
  long total = 0;
  for (const Section& section : draft.sections) {
    const long ranks = section.ranks ? *section.ranks : default_ranks(draft, section);
    total += ranks;
    if (!parse_count(std::to_string(total))) return invalid(fmt::format("{} ranks are too many", total));
    request.programs.push_back(
        {.command = section.command,
         .ranks = static_cast<int>(ranks),
         .environment = environment_for(section, draft),
         .directory = section.directory.empty() ? draft.all.directory : section.directory,
         .search_path = section.search_path.empty() ? draft.all.search_path : section.search_path,
         .hosts = section.hosts});
  }
  draft.options.maps_per_part = draft.maps_per_part && !request.ranks_per_host;
  draft.options.fills_hosts =
      draft.options.maps_per_part && draft.sections.size() == 1 && !draft.here().ranks;

  if (request.pretend_hosts != 0 && launch::lay_out(request).shares.size() > 1)
    return invalid("--pretend-hosts is for a job on one host");
  if (request.pretend_hosts > total) {
    return invalid(
        fmt::format("--pretend-hosts {}: the job has only {} ranks", request.pretend_hosts, total));
  }
  if (request.input_rank >= total) {
    return invalid(fmt::format("--stdin {}: the last rank is {}", request.input_rank, total - 1));
  }
  return std::move(draft.options);
}

}  // namespace

Result<RunOptions> parse_run_options(Values arguments, const Environment& inherited) {
  Draft draft{inherited};
  if (const std::string_view rsh = inherited.get("WEFT_RSH").value_or("");
      rsh.find_first_not_of(' ') != std::string_view::npos)
    draft.request().rsh = rsh;
  if (const std::string_view limit = inherited.get("MPIEXEC_TIMEOUT").value_or(""); !limit.empty()) {
    // Hydra's way to say "no limit" is -1.
    const auto set = assign(draft.request().timeout, parse_timeout(limit == "-1" ? "0" : limit));
    if (!set) return invalid(fmt::format("MPIEXEC_TIMEOUT={}: {}", limit, set.error().message));
  }
  std::string_view separator = ":";
  if (arguments.size() >= 2 && arguments[0] == "--separator") {
    separator = arguments[1];
    arguments = arguments.subspan(2);
  }
  for (auto start = arguments.begin();;) {
    const auto end = std::find(start, arguments.end(), separator);
    if (auto taken = take_section({start, end}, draft); !taken) return Failure(taken.error());
    if (draft.options.action != RunOptions::Action::run) return std::move(draft.options);
    if (end == arguments.end()) return finish(draft);
    start = end + 1;
  }
}

std::string help_on_run_option(std::string_view name) {
  const Option& option = *find_option(name);
  return help_line(option.names, option.values, option.help);
}

std::string run_help() {
  std::string help =
      "Usage: weft run [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...\n\n"
      "Runs an MPI job, on this host or on many. mpiexec and mpirun are the same command.\n"
      "Every option takes one dash or two.\n\n";
  for (const Option& option : options) {
    if (!option.help.empty()) help += help_line(option.names, option.values, option.help);
  }
  return help;
}

}  // namespace weft::cli
