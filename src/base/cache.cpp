#include "base/cache.hpp"

#include <cstdlib>

#include "base/bytes.hpp"
#include "base/file.hpp"

namespace weft {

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
