#include "base/processor.hpp"

#include <cstdlib>

#include "base/bytes.hpp"
#include "base/file.hpp"

#ifdef __x86_64__
using _Bool = bool;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming): the header is C's.
#include <sys/platform/x86.h>
#endif

namespace weft {

// The loader has already asked the processor. __builtin_cpu_supports would ask again at every start, and in a
// virtual machine each question is a trap.
bool has_avx2() noexcept {
#ifdef __x86_64__
  return CPU_FEATURE_ACTIVE(AVX2);
#else
  return false;
#endif
}

std::size_t last_cache_size() noexcept {
  static const std::size_t size = [] {
    const std::string text =
        read_file("/sys/devices/system/cpu/cpu0/cache/index3/size");  // Such as "32768K".
    const std::size_t told = std::strtoul(text.c_str(), nullptr, 10) * kib;
    return told >= 4 * mib ? told : 32 * mib;
  }();
  return size;
}

}  // namespace weft
