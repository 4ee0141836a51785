#pragma once

#include <cstddef>

namespace weft {

[[nodiscard]] bool has_avx2() noexcept;

/// Of the processor's last cache, as the kernel has it, or else a common size. The C library's figure can be
/// that of all the chiplets together.
[[nodiscard]] std::size_t last_cache_size() noexcept;

}  // namespace weft
