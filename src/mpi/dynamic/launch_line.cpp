#include "mpi/dynamic/launch_line.hpp"

#include <fmt/format.h>

#include "base/key.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

constexpr std::size_t most_processes = 1U << 20;

std::optional<std::string> value_of(const Offspring& program, std::string_view key) {
  return program.info != nullptr ? program.info->get(key) : std::nullopt;
}

// It may not fit a signed number.
std::uint64_t gap_between(std::int64_t one, std::int64_t other) {
  return static_cast<std::uint64_t>(std::max(one, other)) - static_cast<std::uint64_t>(std::min(one, other));
}

// The largest number up to `most` that "a", "a:b" or "a:b:stride" allows, or zero.
std::int64_t largest_in(std::string_view triplet, int most, const std::string& soft) {
  std::vector<std::optional<std::int64_t>> numbers;
  for (const std::string_view text : split(triplet, ':')) numbers.push_back(to_number<std::int64_t>(text));
  if (numbers.size() == 1) numbers.push_back(numbers[0]);
  if (numbers.size() == 2) numbers.emplace_back(1);
  if (numbers.size() != 3 || !numbers[0] || !numbers[1] || numbers[2].value_or(0) == 0)
    reject(ErrorClass::info_value, "soft", soft, "it must be a list such as 1,4:8,16:64:16");
  const bool rises = *numbers[2] > 0;
  const std::int64_t lowest = std::max<std::int64_t>(*numbers[rises ? 0 : 1], 1);
  const std::int64_t highest = std::min<std::int64_t>(*numbers[rises ? 1 : 0], most);
  if (highest < lowest) return 0;
  const std::uint64_t stride = gap_between(*numbers[2], 0);
  const std::uint64_t rest = gap_between(*numbers[0], highest) % stride;
  const std::uint64_t excess = rises ? rest : (stride - rest) % stride;
  return excess <= gap_between(lowest, highest) ? highest - static_cast<std::int64_t>(excess) : 0;
}

int processes_of(const Offspring& program) {
  if (program.most_processes < 1)
    reject(ErrorClass::arg, "maxprocs", program.most_processes, "it must be positive");
  const std::optional<std::string> soft = value_of(program, "soft");
  if (!soft) return program.most_processes;
  std::int64_t count = 0;
  for (const std::string_view triplet : split(*soft, ','))
    count = std::max(count, largest_in(triplet, program.most_processes, *soft));
  if (count == 0) reject(ErrorClass::spawn, "soft", *soft, "that allows no number from 1 to maxprocs");
  return static_cast<int>(count);
}

// A list with no counts shares the processes evenly.
void add_hosts(std::string_view list, int processes, std::vector<std::string>& entries) {
  if (list.find(':') != std::string_view::npos) {
    entries.emplace_back(list);
    return;
  }
  const std::vector<std::string_view> hosts = split(list, ',');
  for (auto left = static_cast<int>(hosts.size()); const std::string_view host : hosts) {
    const int share = (processes + left - 1) / left;
    if (share > 0) entries.push_back(fmt::format("{}:{}", host, share));
    processes -= share;
    --left;
  }
}

// Always set, since children do not inherit their parent's.
std::string errhandler_variable(const Offspring& program) {
  const std::string name = value_of(program, "mpi_initial_errhandler").value_or("");
  std::string variable = "WEFT_INITIAL_ERRHANDLER=" + name;
  if (const std::array<const char*, 2> environment{variable.c_str()}; !read_settings(environment.data())) {
    reject(ErrorClass::info_value, "mpi_initial_errhandler", name,
           fmt::format("it must be one of: {}", fmt::join(errhandler_names, ", ")));
  }
  return variable;
}

void add_section(const Offspring& program, int processes, std::vector<std::string>& words) {
  const auto add = [&](std::string_view option, std::string_view value) {
    words.emplace_back(option);
    words.emplace_back(value);
  };
  add("-n", std::to_string(processes));
  // Always given, since the first program's would otherwise hold for the later ones.
  add("--wdir", value_of(program, "wdir").value_or("."));
  if (const std::optional<std::string> path = value_of(program, "path")) add("--path", *path);
  add("-env", errhandler_variable(program));
  const std::string variables = value_of(program, "env").value_or("");
  for (const std::string_view variable : split(variables, '\n')) {
    if (variable.empty()) continue;
    if (const std::size_t equals = variable.find('='); equals == 0 || equals == std::string_view::npos)
      reject(ErrorClass::info_value, "env", variable, "each of its lines must be NAME=VALUE");
    add("-env", variable);
  }
  words.emplace_back("--");
  words.insert(words.end(), program.command.begin(), program.command.end());
}

}  // namespace

LaunchLine launch_line_for(std::span<const Offspring> programs) {
  if (programs.empty()) raise(ErrorClass::arg, "count must be positive");
  // A colon may be an argument.
  const std::string separator = fmt::format("next-{:016x}", make_random<std::uint64_t>());
  // Bound, the children would start again at the first core, which is a parent's.
  LaunchLine line{.arguments = {"--separator", separator, "--stdin", "none", "--bind-to", "none"}};
  std::vector<std::string> sections;
  std::vector<std::string> hosts;
  for (const Offspring& program : programs) {
    const int processes = processes_of(program);
    if (line.starts.size() + program.most_processes > most_processes)
      reject(ErrorClass::spawn, "maxprocs", program.most_processes, "that makes too many processes");
    line.starts.insert(line.starts.end(), processes, std::byte{1});
    line.starts.resize(line.starts.size() + program.most_processes - processes);
    line.programs += (sections.empty() ? "" : " : ") + program.command.front();

    if (!sections.empty()) sections.push_back(separator);
    add_section(program, processes, sections);
    const std::optional<std::string> host = value_of(program, "host");
    line.leaves_host |= host.has_value();
    add_hosts(host.value_or("localhost"), processes, hosts);
  }
  if (const std::optional<std::string> file = value_of(programs.front(), "hostfile")) {
    line.leaves_host = true;
    line.arguments.insert(line.arguments.end(), {"--hostfile", *file});
  } else if (line.leaves_host) {
    line.arguments.insert(line.arguments.end(), {"--hosts", fmt::format("{}", fmt::join(hosts, ","))});
  }
  line.arguments.insert(line.arguments.end(), sections.begin(), sections.end());
  return line;
}

}  // namespace weft::mpi
