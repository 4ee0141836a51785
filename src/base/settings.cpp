#include "base/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cctype>
#include <charconv>
#include <numeric>

#include "base/bytes.hpp"
#include "base/text.hpp"

namespace weft {
namespace {

std::string tidy(std::string_view text) {
  std::string word(text.substr(std::min(text.find_first_not_of(" \t"), text.size())));
  word.erase(word.find_last_not_of(" \t\r") + 1);
  for (char& letter : word) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

Result<std::size_t> choose(std::string_view value, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, tidy(value));
  if (found != choices.end()) return found - choices.begin();
  return fail(Errc::invalid, fmt::format("'{}' is not one of: {}", value, fmt::join(choices, ", ")));
}

Result<> parse_links(std::string_view value, Settings& into) {
  static constexpr std::array<std::string_view, 4> names{"shm", "verbs", "tcp", "proxy"};
  into.links.clear();
  for (const std::string_view word : split(value, ',')) {
    const auto chosen = choose(word, names);
    if (!chosen) return Failure(chosen.error());
    into.links.emplace_back(names[*chosen]);
  }
  return {};
}

Result<> parse_log(std::string_view value, Settings& into) {
  static constexpr std::array<std::string_view, 3> names{"error", "warning", "info"};
  return choose(value, names).map([&](std::size_t index) { into.log = static_cast<LogLevel>(index); });
}

Result<std::size_t> parse_size(std::string_view value) {
  const std::string text = tidy(value);
  std::size_t number = 0;
  const auto [rest, problem] = std::from_chars(text.data(), text.data() + text.size(), number);
  const std::string unit = tidy(rest);
  std::size_t scale = 1;
  for (const std::string prefix : {"", "k", "m", "g"}) {
    const bool named = unit == prefix || unit == prefix + "b" || unit == prefix + "ib";
    if (named && problem == std::errc{} && number <= SIZE_MAX / scale) return number * scale;
    scale *= kib;
  }
  return fail(Errc::invalid, "expected a whole number of bytes, with K, M or G if you like (such as 16M)");
}

Result<> parse_eager_budget(std::string_view value, Settings& into) {
  return parse_size(value).map([&](std::size_t size) { into.eager_budget = size; });
}

Result<> parse_ports(std::string_view value, Settings& into) {
  const std::vector<std::string_view> ends =
      split(value, value.find(':') == std::string_view::npos ? '-' : ':');
  const std::uint16_t first = to_number<std::uint16_t>(tidy(ends.front())).value_or(0);
  const std::uint16_t last = to_number<std::uint16_t>(tidy(ends.back())).value_or(0);
  if (ends.size() > 2 || first == 0 || last < first)
    return fail(Errc::invalid, "expected a range of ports from 1 to 65535, such as 50000-50100");
  into.ports = {first, last};
  return {};
}

Result<> parse_host_timeout(std::string_view value, Settings& into) {
  std::string text = tidy(value);
  if (text.ends_with('s')) text.pop_back();
  const std::chrono::duration<double> seconds(to_number<double>(tidy(text)).value_or(0));
  if (const bool is_sensible = seconds.count() >= 0.1 && seconds.count() <= 86'400; !is_sensible)
    return fail(Errc::invalid, "expected a number of seconds from 0.1 to 86400, such as 15");
  into.host_timeout = std::chrono::duration_cast<Duration>(seconds);
  return {};
}

Result<> parse_on_deadlock(std::string_view value, Settings& into) {
  static constexpr std::array<std::string_view, 2> names{"report", "abort"};
  return choose(value, names).map([&](std::size_t index) { into.aborts_on_deadlock = index == 1; });
}

Result<> parse_devices(std::string_view value, Settings& into) {
  for (std::string_view word : split(value, ',')) {
    word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
    const std::vector<std::string_view> parts = split(word.substr(0, word.find_last_not_of(' ') + 1), ':');
    const auto port = parts.size() == 2 ? to_number<std::uint8_t>(parts[1]) : std::nullopt;
    if (parts[0].empty() || (parts.size() > 1 && port.value_or(0) == 0))
      return fail(Errc::invalid,
                  "expected names of RDMA devices, with ports if you like (such as mlx5_0:1,mlx5_1)");
    into.rdma.devices.push_back({std::string(parts[0]), port});
  }
  return {};
}

Result<> parse_mtu(std::string_view value, Settings& into) {
  const std::size_t mtu = parse_size(value).value_or(0);
  if (mtu < 256 || mtu > 4096 || !std::has_single_bit(mtu))
    return fail(Errc::invalid, "expected one of RDMA's MTUs: 256, 512, 1024, 2048 or 4096");
  into.rdma.mtu = mtu;
  return {};
}

template <auto field, unsigned least, unsigned most>
Result<> parse_rdma_number(std::string_view value, Settings& into) {
  const std::string text = tidy(value);
  const bool is_hexadecimal = text.starts_with("0x");
  const char* const end = text.data() + text.size();
  unsigned number = 0;
  const auto [rest, problem] =
      std::from_chars(text.data() + (is_hexadecimal ? 2 : 0), end, number, is_hexadecimal ? 16 : 10);
  if (problem != std::errc{} || rest != end || number < least || number > most)
    return fail(Errc::invalid, fmt::format("expected a whole number from {} to {}", least, most));
  into.rdma.*field = number;
  return {};
}

template <std::string Settings::* field>
Result<> parse_text(std::string_view value, Settings& into) {
  into.*field = value;
  return {};
}

Result<> parse_errhandler(std::string_view value, Settings& into) {
  return choose(value, errhandler_names).map([&](std::size_t index) { into.initial_errhandler = index; });
}

// Whoever runs a command looks it up, since other MPIs' variables may stand in for it.
Result<> check_command(std::string_view value, Settings& /*into*/) {
  if (tidy(value).empty()) return fail(Errc::invalid, "expected a command, and not only blanks");
  return {};
}

constexpr std::array table{
    Setting{"WEFT_LINKS", "list of shm, proxy, verbs, tcp", "shm,proxy,verbs,tcp",
            "The links that may be used. Each pair of processes takes the fastest that joins them.",
            parse_links},
    Setting{"WEFT_LOG", "error, warning or info", "warning",
            "What is written to standard error. At info, each connection names its link.", parse_log},
    Setting{"WEFT_EAGER_BUDGET", "size", "16M",
            "How much data a process holds for messages that it has not asked for yet.", parse_eager_budget},
    Setting{"WEFT_PORTS", "range such as 50000-50100", "",
            "The TCP ports to listen on: one for each rank of a host (two with an RDMA adapter), and one for "
            "its launcher. Otherwise any.",
            parse_ports},
    Setting{"WEFT_HOST_TIMEOUT", "seconds", "15", "How long a host may stay silent before it counts as gone.",
            parse_host_timeout},
    Setting{"WEFT_ON_DEADLOCK", "report or abort", "report",
            "Whether a job is also ended, once a certain deadlock has been reported.", parse_on_deadlock},
    Setting{"WEFT_DEVICES", "list such as mlx5_0:1,mlx5_1", "",
            "The RDMA ports that may be used. Each process takes the fastest, and of equals the nearest.",
            parse_devices},
    Setting{"WEFT_MTU", "256, 512, 1024, 2048 or 4096", "",
            "The largest RDMA packet, if it is to be below the port's.", parse_mtu},
    Setting{"WEFT_SERVICE_LEVEL", "0 to 15", "0", "InfiniBand's service level.",
            parse_rdma_number<&RdmaSettings::service_level, 0, 15>},
    Setting{"WEFT_TRAFFIC_CLASS", "0 to 255", "0",
            "The traffic class of RDMA packets: on Ethernet, DSCP times 4 plus ECN.",
            parse_rdma_number<&RdmaSettings::traffic_class, 0, 255>},
    Setting{"WEFT_PARTITION_KEY", "number such as 0x8001", "",
            "InfiniBand's partition. Otherwise the port's first.",
            parse_rdma_number<&RdmaSettings::partition_key, 1, 0xffff>},
    Setting{"WEFT_GID_INDEX", "0 to 255", "",
            "The port's GID. Otherwise RoCE v2 with a routable address, if there is one.",
            parse_rdma_number<&RdmaSettings::gid_index, 0, 255>},
    Setting{"WEFT_ACK_TIMEOUT", "1 to 31", "16",
            "An RDMA packet is sent again after 4.096 microseconds times 2 to this power.",
            parse_rdma_number<&RdmaSettings::ack_timeout, 1, 31>},
    Setting{"WEFT_RETRY_COUNT", "0 to 6", "6",
            "How often it is sent again before its queue pair is replaced.",
            parse_rdma_number<&RdmaSettings::retry_count, 0, 6>},
    Setting{"WEFT_INITIAL_ERRHANDLER", "name such as mpi_errors_return", "mpi_errors_are_fatal",
            "What an error in an MPI call does until the program sets a handler.", parse_errhandler},
    Setting{
        "WEFT_PROXY", "path", "",
        "The socket of a `weft proxy`, whose verbs and tcp links then take the place of this process's own.",
        [](std::string_view, Settings&) { return Result<>(); }},
    Setting{"WEFT_RSH", "command", "", "How `weft run` reaches other hosts, unless with ssh or Slurm's srun.",
            check_command},
    Setting{"WEFT_KEY_FILE", "path", "~/.config/weft/key",
            "The key that processes outside one job prove to each other. It is made on first use.",
            parse_text<&Settings::key_file>},
    Setting{"WEFT_PRETEND_HOST", "text", "",
            "For tests: processes with different values act as if on different hosts.",
            parse_text<&Settings::pretend_host>},
    Setting{"WEFT_CC", "command", "", "The compiler behind mpicc. Otherwise MPICH_CC, OMPI_CC or cc.",
            check_command},
    Setting{"WEFT_CXX", "command", "", "The compiler behind mpicxx. Otherwise MPICH_CXX, OMPI_CXX or c++.",
            check_command},
    Setting{"WEFT_FC", "command", "", "The compiler behind mpifort. Otherwise MPICH_FC, OMPI_FC or gfortran.",
            check_command},
    Setting{"WEFT_JOB", "text", "", "Set by the launcher: where a rank finds its job.", nullptr},
    Setting{"WEFT_RANK", "integer", "", "Set by the launcher: the rank in the job.", nullptr},
    Setting{"WEFT_SIZE", "integer", "", "Set by the launcher: the number of ranks in the job.", nullptr},
    Setting{"WEFT_LOCAL_RANK", "integer", "", "Set by the launcher: the rank on this host.", nullptr},
    Setting{"WEFT_LOCAL_SIZE", "integer", "", "Set by the launcher: the number of ranks on this host.",
            nullptr},
    Setting{"WEFT_PARENT", "text", "", "Set by MPI_Comm_spawn: the port at which a job finds its parents.",
            nullptr},
    Setting{"WEFT_REPORTED", "list of names", "",
            "Set by the launcher: the unknown names that it has warned of.", nullptr},
};

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i) {
      const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = std::exchange(row[i], std::min({replaced, row[i] + 1, row[i - 1] + 1}));
    }
  }
  return row.back();
}

std::string describe_unknown(std::string_view name) {
  std::vector<std::string_view> choices;
  for (const Setting& setting : table) {
    if (setting.parse != nullptr) choices.push_back(setting.name);
  }
  const auto distance = [&](std::string_view choice) { return edit_distance(tidy(name), tidy(choice)); };
  const std::string_view nearest = std::ranges::min(choices, {}, distance);
  const std::string guess = distance(nearest) <= 3 ? fmt::format(" Did you mean {}?", nearest) : "";
  return fmt::format("{} is not a setting and has no effect.{} The settings are: {}", name, guess,
                     fmt::join(choices, ", "));
}

bool is_ours_to_report(std::string_view name, const char* const* environment) {
  if (look_up(environment, "WEFT_JOB").empty()) return true;
  return look_up(environment, "WEFT_RANK") == "0" &&
         std::ranges::count(split(look_up(environment, "WEFT_REPORTED"), ','), name) == 0;
}

}  // namespace

std::span<const Setting> all_settings() noexcept { return table; }

Result<Settings> read_settings(const char* const* environment) {
  Settings settings;
  const auto apply = [&](const Setting& setting, std::string_view value) -> Result<> {
    if (setting.parse == nullptr || value.empty()) return {};
    return setting.parse(value, settings).map_error([&](const Error& error) {
      return Error{error.code, fmt::format("{}={}: {}", setting.name, value, error.message)};
    });
  };

  for (const Setting& setting : table) {
    if (auto applied = apply(setting, setting.default_value); !applied) return Failure(applied.error());
  }
  for (const char* const* next = environment; next != nullptr && *next != nullptr; ++next) {
    const std::string_view entry = *next;
    const std::size_t equals = entry.find('=');
    if (!entry.starts_with("WEFT_") || equals == std::string_view::npos) continue;
    const std::string_view name = entry.substr(0, equals);
    const auto* setting = std::ranges::find(table, name, &Setting::name);
    if (setting == table.end()) {
      settings.unknown_names.emplace_back(name);
      if (is_ours_to_report(name, environment)) settings.warnings.push_back(describe_unknown(name));
    } else if (auto applied = apply(*setting, entry.substr(equals + 1)); !applied) {
      return Failure(applied.error());
    }
  }
  return settings;
}

}  // namespace weft
