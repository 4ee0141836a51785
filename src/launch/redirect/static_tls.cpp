#include "launch/redirect/static_tls.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/syscall.h>

#include <span>

#include "launch/redirect/freestanding.hpp"

namespace weft::launch {
namespace {

constexpr std::string_view variable = "GLIBC_TUNABLES=";
constexpr std::string_view tunable = "glibc.rtld.optional_static_tls=";
constexpr std::size_t default_room = 512;
/// glibc sets about this much aside for itself and for libraries such as OpenMP's, beyond the tunable.
constexpr std::size_t reserved_anyway = 512;

bool uses_static_tls(const link_map& library) noexcept {
  for (const ElfW(Dyn)* entry = library.l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_FLAGS) return (entry->d_un.d_val & DF_STATIC_TLS) != 0;
  }
  return false;
}

std::size_t static_tls_of(const link_map& library) noexcept {
  // The executable has no name here, and its own storage has been counted.
  if (library.l_name[0] == '\0' || library.l_addr == 0 || !uses_static_tls(library)) return 0;
  const auto* header = reinterpret_cast<const ElfW(Ehdr)*>(library.l_addr);
  const auto* segments = reinterpret_cast<const ElfW(Phdr)*>(library.l_addr + header->e_phoff);
  for (const auto& segment : std::span(segments, header->e_phnum)) {
    if (segment.p_type == PT_TLS) return segment.p_memsz + segment.p_align;
  }
  return 0;
}

/// The last setting wins.
std::size_t room_granted(std::string_view tunables) noexcept {
  std::size_t room = default_room;
  while (!tunables.empty()) {
    std::string_view item = take_item(tunables);
    if (!item.starts_with(tunable)) continue;
    item.remove_prefix(tunable.size());
    room = 0;
    for (std::size_t i = 0; i < item.size() && item[i] >= '0' && item[i] <= '9'; ++i)
      room = (room * 10) + (item[i] - '0');
  }
  return room;
}

/// As in `ld.so PROGRAM`, where the loader has consumed some of the arguments.
bool loader_was_run_by_name(char** end_of_environment) noexcept {
  for (const auto* entry = reinterpret_cast<const ElfW(auxv_t)*>(end_of_environment + 1);
       entry->a_type != AT_NULL; ++entry) {
    if (entry->a_type == AT_BASE) return entry->a_un.a_val == 0;
  }
  return true;
}

long word(const void* pointer) noexcept { return reinterpret_cast<long>(pointer); }

}  // namespace

void StaticTls::start(char** arguments, char** environment) noexcept {
  arguments_ = arguments;
  environment_ = environment;
}

void StaticTls::make_room_for(const link_map& library) noexcept {
  if (arguments_ == nullptr) return;
  needed_ += static_tls_of(library);
  if (needed_ > room_granted(value_in(environment_, variable)) + reserved_anyway)
    restart_with(needed_ + default_room);
}

void StaticTls::restart_with(std::size_t room) const noexcept {
  static PathBuffer setting;
  static PathBuffer executable;
  const std::string_view before = value_in(environment_, variable);
  setting.append(variable).append(before).append(before.empty() ? "" : ":").append(tunable).append(room);

  std::size_t count = 0;
  while (environment_[count] != nullptr) ++count;
  if (!setting.is_usable() || loader_was_run_by_name(environment_ + count)) return;
  auto** const changed = static_cast<char**>(__builtin_alloca((count + 2) * sizeof(char*)));
  char** next = changed;
  for (char* entry : std::span(environment_, count)) {
    if (!std::string_view(entry).starts_with(variable)) *next++ = entry;
  }
  *next++ = setting.c_str();
  *next = nullptr;

  // By its real path, so that the process keeps its name. If this fails, the loader reports the shortage.
  if (system_call(SYS_readlinkat, AT_FDCWD, word("/proc/self/exe"), word(executable.c_str()), PATH_MAX - 1) >
      0) {
    system_call(SYS_execve, word(executable.c_str()), word(arguments_), word(changed));
  }
}

}  // namespace weft::launch
