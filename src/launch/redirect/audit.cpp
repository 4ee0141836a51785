// The loader audit module (see rtld-audit(7)). It redirects requests for an MPI library to Weft's,
// whatever path they carry, at start-up and in dlopen.
//
// It is loaded into every process of a job, in a namespace of its own, so it links nothing:
// a second C library would cost time and thread-local storage.

#include <link.h>

#include "launch/redirect/freestanding.hpp"
#include "launch/redirect/libraries.hpp"
#include "launch/redirect/static_tls.hpp"

namespace weft::launch {
namespace {

std::array<PathBuffer, stand_ins.size()> replacements;
StaticTls static_tls;

/// Our own folder, with its slash.
std::string_view find_home(char** environment) {
  for (std::string_view list = value_in(environment, "LD_AUDIT="); !list.empty();) {
    const std::string_view path = take_item(list);
    if (basename_of(path) == audit_module) return {path.data(), path.size() - audit_module.size()};
  }
  return {};
}

[[gnu::constructor]] void start(int /*count*/, char** arguments, char** environment) {
  static_tls.start(arguments, environment);
  const std::string_view home = find_home(environment);
  for (std::size_t i = 0; i < stand_ins.size() && !home.empty(); ++i) {
    replacements[i].append(home).append(stand_ins[i].folder).append("/").append(stand_ins[i].soname);
  }
}

/// The soname itself, or the file behind it, such as libmpi.so.40.30.4.
bool is_name_of(std::string_view name, std::string_view soname) {
  return name.starts_with(soname) && (name.size() == soname.size() || name[soname.size()] == '.');
}

}  // namespace
}  // namespace weft::launch

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): link.h uses reserved names.

unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

char* la_objsearch(const char* name, uintptr_t* /*cookie*/, unsigned flag) {
  using namespace weft::launch;
  for (std::size_t i = 0; i < stand_ins.size() && flag == LA_SER_ORIG; ++i) {
    if (replacements[i].is_usable() && is_name_of(basename_of(name), stand_ins[i].soname)) {
      return replacements[i].c_str();
    }
  }
  return const_cast<char*>(name);
}

unsigned la_objopen(link_map* object, Lmid_t /*namespace*/, uintptr_t* /*cookie*/) {
  weft::launch::static_tls.make_room_for(*object);
  return 0;  // No interest in its symbols, so calls cost nothing extra.
}

void la_activity(uintptr_t* /*cookie*/, unsigned flag) {
  if (flag == LA_ACT_CONSISTENT) weft::launch::static_tls.finish();
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
