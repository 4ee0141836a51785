#include "cli/run_options.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/text.hpp"
#include "cli/placement_options.hpp"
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
};

/// The command line so far.
struct Draft {
  const Environment& inherited;
  RunOptions options;
  Scope all;
  std::vector<Section> sections;
  std::optional<int> ranks_per_host;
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

Result<> check_hosts(Draft& draft, Values values) {
  std::array<char, HOST_NAME_MAX + 1> ours{};
  ::gethostname(ours.data(), ours.size() - 1);
  int slots = 0;
  for (const std::string_view entry : split(values[0], ',')) {
    const auto fields = split(entry, ':');
    const std::string_view host = fields.front();
    if (host != "localhost" && host != "127.0.0.1" && host != ours.data() &&
        host != split(ours.data(), '.').front()) {
      return invalid(
          fmt::format("'{}' is not this host ({}), and a job runs on one host", host, ours.data()));
    }
    const auto count = fields.size() == 1 ? 1 : parse_count(entry.substr(host.size() + 1));
    if (!count) return Failure(count.error());
    slots += *count;
  }
  if (!draft.ranks_per_host) draft.ranks_per_host = slots;
  return {};
}

Result<> refuse_host_file(Draft& /*draft*/, Values /*values*/) {
  return invalid("a job runs on one host, so leave the host file out");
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
           [](Draft& d, Values v) { return assign(d.ranks_per_host, parse_count(v[0])); }},
    Option{"--hosts --host -H", "HOST[:RANKS],...", "Accepted if it names only this host", check_hosts},
    Option{"--hostfile --machinefile -f", "FILE", "", refuse_host_file},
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
    Option{
        "--map-by", "[ppr:RANKS:]PART[:PE=CORES]", "Deal the ranks to these parts in turn",
        [](Draft& d, Values v) { return assign(d.maps_per_part, parse_map_by(v[0], d.request().policy)); }},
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
    Option{"--links", "LINK,...", "The links that may be used; sets WEFT_LINKS",
           [](Draft& d, Values v) { return set_variable(d.all, "WEFT_LINKS", v[0]); }},
    Option{"--pretend-hosts", "HOSTS", "For tests: split the ranks over hosts that share no memory",
           [](Draft& d, Values v) { return assign(d.request().pretend_hosts, parse_count(v[0])); }},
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

Result<RunOptions> finish(Draft& draft) {
  launch::Request& request = draft.request();
  const bool alone = draft.sections.size() == 1;
  const int default_ranks = alone ? draft.ranks_per_host.value_or(1) : 1;
  const int hosts = alone ? std::max(request.pretend_hosts, 1) : 1;
  long total = 0;
  for (const Section& section : draft.sections) {
    const long ranks = section.ranks ? *section.ranks : static_cast<long>(default_ranks) * hosts;
    total += ranks;
    if (!parse_count(std::to_string(total))) return invalid(fmt::format("{} ranks are too many", total));
    request.programs.push_back(
        {.command = section.command,
         .ranks = static_cast<int>(ranks),
         .environment = environment_for(section, draft),
         .directory = section.directory.empty() ? draft.all.directory : section.directory,
         .search_path = section.search_path.empty() ? draft.all.search_path : section.search_path});
  }
  draft.options.fills_machine = alone && draft.maps_per_part && !draft.here().ranks && !draft.ranks_per_host;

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
  if (const std::string_view limit = inherited.get("MPIEXEC_TIMEOUT").value_or(""); !limit.empty()) {
    // Hydra's way to say "no limit" is -1.
    const auto set = assign(draft.request().timeout, parse_timeout(limit == "-1" ? "0" : limit));
    if (!set) return invalid(fmt::format("MPIEXEC_TIMEOUT={}: {}", limit, set.error().message));
  }
  for (auto start = arguments.begin();;) {
    const auto end = std::find(start, arguments.end(), ":");
    if (auto taken = take_section({start, end}, draft); !taken) return Failure(taken.error());
    if (draft.options.action != RunOptions::Action::run) return std::move(draft.options);
    if (end == arguments.end()) return finish(draft);
    start = end + 1;
  }
}

std::string run_help() {
  std::string help =
      "Usage: weft run [OPTIONS] PROGRAM [ARGUMENTS] [: [OPTIONS] PROGRAM [ARGUMENTS]]...\n\n"
      "Runs an MPI job on this host. mpiexec and mpirun are the same command.\n"
      "Every option takes one dash or two.\n\n";
  for (const Option& option : options) {
    if (option.help.empty()) continue;
    const std::string usage = fmt::format("{} {}", fmt::join(split(option.names, ' '), ", "), option.values);
    help += fmt::format("  {:<40} {}\n", usage, option.help);
  }
  return help;
}

}  // namespace weft::cli
