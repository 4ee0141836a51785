// What the launcher reads from files and variables. Only the first record counts.

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/fd.hpp"
#include "base/settings.hpp"
#include "base/text.hpp"
#include "fuzz/harness/fuzzer.hpp"
#include "launch/hosts/allocation.hpp"
#include "launch/hosts/invitation.hpp"
#include "launch/placement/cpus.hpp"
#include "launch/redirect/elf.hpp"

namespace weft::fuzz {
namespace {

using namespace launch;

enum class Text : std::uint8_t { host_file, host_list, slurm, cpus, settings, invitation, executable, count };

void check(const Result<HostList>& hosts) {
  require(hosts || !hosts.error().message.empty(), "a refusal says why");
  for (const Host& host : hosts.value_or(HostList())) {
    require(!host.name.empty() && !host.name.starts_with('-') &&
                host.name.find_first_of(" \t\n;&|$`'\"\\<>()") == std::string::npos,
            "a host's name is one plain word to a remote shell");
    require(host.slots.value_or(1) > 0, "a host takes a rank");
  }
}

// A list may stand for a million hosts, but each such input would take seconds.
bool is_vast(std::string_view list) {
  std::size_t digits = 0;
  bool is_counting = false;
  for (const char letter : list) {
    is_counting = letter == '-' || letter == 'x' || (is_counting && letter >= '0' && letter <= '9');
    if (is_counting && letter != '-' && letter != 'x') ++digits;
  }
  return digits > 4 || std::ranges::count(list, '[') > 3;
}

void read_allocation(std::string_view text) {
  if (is_vast(text)) return;
  const auto lines = split(text, '\n');
  Environment environment;
  environment.set("SLURM_JOB_ID", "1");
  environment.set("SLURM_JOB_NODELIST", lines.front());
  environment.set("SLURM_TASKS_PER_NODE", lines.back());
  std::ignore = allocated_hosts(environment);
}

void read_cpus(std::string_view text) {
  if (const Result<Cpus> cpus = is_vast(text) ? Cpus{0} : parse_cpus(text))
    require(parse_cpus(format_list(*cpus)) == *cpus, "a list of processors survives being written");
}

void read_variables(std::string_view text) {
  const auto lines = split(text, '\n');
  const std::vector<std::string> variables(lines.begin(), lines.end());
  std::vector<const char*> environment(variables.size() + 1);
  std::ranges::transform(variables, environment.begin(), &std::string::c_str);
  std::ignore = read_settings(environment.data());
}

void read_executable(Bytes bytes) {
  const Fd file(::memfd_create("fuzz", MFD_CLOEXEC));
  std::ignore = ::write(file.get(), bytes.data(), bytes.size());
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  std::ignore = read_linkage(path);
  std::ignore = read_symbols(path);
}

// The least that has all that is read.
struct Executable {
  ElfW(Ehdr) header;
  std::array<ElfW(Phdr), 2> segments;
  std::array<ElfW(Shdr), 2> sections;
  std::array<ElfW(Dyn), 4> entries;
  std::array<ElfW(Sym), 2> symbols;
  std::array<char, 24> names;
};

Executable make_executable() {
  constexpr std::size_t names = offsetof(Executable, names);
  return {{.e_ident = ELFMAG,
           .e_phoff = offsetof(Executable, segments),
           .e_shoff = offsetof(Executable, sections),
           .e_phentsize = sizeof(ElfW(Phdr)),
           .e_phnum = 2,
           .e_shnum = 2},
          {{{.p_type = PT_LOAD, .p_filesz = sizeof(Executable)},
            {.p_type = PT_DYNAMIC,
             .p_offset = offsetof(Executable, entries),
             .p_filesz = 4 * sizeof(ElfW(Dyn))}}},
          {{{.sh_type = SHT_STRTAB, .sh_offset = names, .sh_size = 24},
            {.sh_type = SHT_DYNSYM,
             .sh_offset = offsetof(Executable, symbols),
             .sh_size = 2 * sizeof(ElfW(Sym))}}},
          {{{DT_STRTAB, {names}}, {DT_NEEDED, {0}}, {DT_RPATH, {0}}}},
          {{{.st_name = 10}}},
          {"libmpi.so\0MPI_Init"}};
}

}  // namespace

std::vector<Input> seeds() {
  using namespace std::string_view_literals;
  const Invitation invitation{{}, {net::parse_ip("127.0.0.1").value()}, std::chrono::seconds(1), {{1, "a"}}};
  std::vector<Input> all{
      {{Text::host_file,
        "\xEF\xBB\xBF# Both spellings\na:2 ifhn=x\r\nb slots = 4 max_slots=8\n[fd00::1]:2\nA\n"sv}},
      {{Text::host_list, "a:2,user@b,[fd00::1]:4,::1"sv}},
      {{Text::slurm, "login,rack[1-2]n[08-10,12]\n4(x8),2"sv}},
      {{Text::cpus, format_list({0, 1, 2, 3, 8})}},
      {{Text::settings, "WEFT_DEVICES=mlx5_0:1,b\nWEFT_PORTS=2000-2010\nWEFT_LINK=x\nWEFT_RANK=0"sv}},
      {{Text::invitation, invitation.to_line()}},
      {{Text::executable, bytes_of(make_executable())}}};
  for (const Setting& setting : all_settings()) {
    const std::string_view value = setting.default_value.empty() ? "1" : setting.default_value;
    all.push_back({{Text::settings, std::string(setting.name) + '=' + std::string(value)}});
  }
  return all;
}

void run(const Input& input) {
  const Record& record = input.front();
  const Text kind = record.as<Text>();
  if (kind == Text::host_file) check(parse_host_file(record.text()));
  if (kind == Text::host_list) check(parse_host_list(record.text()));
  if (kind == Text::slurm) read_allocation(record.text());
  if (kind == Text::cpus) read_cpus(record.text());
  if (kind == Text::settings) read_variables(record.text());
  if (kind == Text::invitation) std::ignore = Invitation::parse(record.text());
  if (kind == Text::executable) read_executable(record.bytes);
}

}  // namespace weft::fuzz
