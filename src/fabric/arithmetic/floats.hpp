#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

// The floating-point formats that C++ lacks or leaves open.
namespace weft::fabric {

/// IEEE 754's binary128, which is Fortran's REAL*16 and external32's long double.
#ifdef __x86_64__
using Quad = __float128;
#else
using Quad = long double;
#endif

/// The bytes of a long double that hold its value. The x87's has six more of padding.
inline constexpr std::size_t long_double_bytes = __LDBL_MANT_DIG__ == 64 ? 10 : sizeof(long double);

// Not every compiler has the 16-bit formats. Their arithmetic is float's, rounded to the nearest even.
// A float has more than twice their digits, so rounding twice gives the same as rounding once.

/// IEEE 754's binary16.
struct Half {
  std::uint16_t bits;

  [[nodiscard]] float widen() const noexcept {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const float subnormal = static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F;
    const std::uint32_t normal = (magnitude << 13) + (magnitude >= infinity ? 2 * rebias : rebias);
    return std::bit_cast<float>(sign |
                                (magnitude < 0x400 ? std::bit_cast<std::uint32_t>(subnormal) : normal));
  }

  [[nodiscard]] static Half narrow(float value) noexcept {
    const std::uint32_t sign = std::bit_cast<std::uint32_t>(value) >> 16 & 0x8000U;
    const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7FFF'FFFFU;
    std::uint32_t result = (magnitude - rebias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
    if (magnitude < std::bit_cast<std::uint32_t>(0x1p-14F)) {
      // Beside a half, a float's last digit is worth 2^-24, as a subnormal's is.
      result = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
               std::bit_cast<std::uint32_t>(0.5F);
    }
    if (magnitude >= std::bit_cast<std::uint32_t>(0x1p16F))
      result = magnitude > 0x7F80'0000 ? quiet_nan : infinity;
    return {static_cast<std::uint16_t>(sign | result)};
  }

 private:
  static constexpr std::uint32_t infinity = 0x7C00;
  static constexpr std::uint32_t quiet_nan = 0x7E00;
  static constexpr std::uint32_t rebias = (127U - 15) << 23;
};

/// The upper half of a float.
struct BrainFloat {
  std::uint16_t bits;

  [[nodiscard]] float widen() const noexcept { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

  /// A NaN that arithmetic on these gives has nothing in its lower half, so it stays a NaN.
  [[nodiscard]] static BrainFloat narrow(float value) noexcept {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    return {static_cast<std::uint16_t>((wide + 0x7FFF + (wide >> 16 & 1)) >> 16)};
  }
};

}  // namespace weft::fabric
