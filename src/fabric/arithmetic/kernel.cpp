#include "fabric/arithmetic/kernel.hpp"

#include <array>
#include <functional>

#include "base/processor.hpp"
#include "fabric/arithmetic/operators.hpp"

namespace weft::fabric {
namespace {

using namespace arithmetic;

template <class T, class Operation>
[[gnu::always_inline]] inline void combine(const std::byte* left, const std::byte* right, std::byte* out,
                                           std::size_t count) noexcept {
  // The output is an input or apart from both, so no element depends on another.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t at = index * sizeof(T);
    Access<T>::write(out + at, Operation::of(Access<T>::read(left + at), Access<T>::read(right + at)));
  }
}

template <class T, class Operation>
void baseline(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count) noexcept {
  combine<T, Operation>(left, right, out, count);
}

// AVX2 already outruns the second-level cache. Leaving out FMA, which AVX-512 implies, keeps GCC from fusing
// a complex product, as it does even when told not to contract.
template <class T, class Operation>
#ifdef __x86_64__
[[gnu::target("avx2")]]
#endif
void wide(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count) noexcept {
  // Setting up the vector loop would cost a lone element, as of an atomic, more than the arithmetic.
  count == 1 ? combine<T, Operation>(left, right, out, 1) : combine<T, Operation>(left, right, out, count);
}

/// `replace` or `no_op`.
template <class T, bool KeepsLeft>
void keep(const std::byte* left, const std::byte* right, std::byte* out, std::size_t count) noexcept {
  const std::byte* kept = KeepsLeft ? left : right;
  if (kept == out) return;
  if constexpr (requires { &T::index; }) {
    for (std::size_t at = 0; at < count * sizeof(T); at += sizeof(T)) {
      std::memcpy(out + at, kept + at, sizeof(T::value));
      std::memcpy(out + at + offsetof(T, index), kept + at + offsetof(T, index), sizeof(T::index));
    }
  } else {
    copy_bytes(out, kept, count * sizeof(T));
  }
}

struct Variants {
  Kernel baseline = nullptr;
  Kernel wide = nullptr;
};

/// The kernels of one element.
class Row {
 public:
  /// Every type can be replaced.
  template <class T>
  static constexpr Row of() noexcept {
    using Stored = std::conditional_t<requires { &T::index; }, T, std::array<std::byte, sizeof(T)>>;
    Row row;
    row.size = row.stride = sizeof(T);
    if constexpr (requires { &T::index; }) row.size = offsetof(T, index) + sizeof(T::index);
    row.at(Operator::replace) = {keep<Stored, true>, keep<Stored, true>};
    row.at(Operator::no_op) = {keep<Stored, false>, keep<Stored, false>};
    return row;
  }

  template <class T, class Operation>
  constexpr Row& with(Operator op) noexcept {
    if constexpr (alignof(T) > 8) {  // No vector holds such numbers.
      at(op) = {baseline<T, Operation>, baseline<T, Operation>};
    } else {
      at(op) = {baseline<T, Operation>, wide<T, Operation>};
    }
    return *this;
  }

  const Variants& operator[](Operator op) const noexcept { return kernels_[static_cast<std::size_t>(op)]; }

  std::size_t size = 0;
  std::size_t stride = 0;

 private:
  constexpr Variants& at(Operator op) noexcept { return kernels_[static_cast<std::size_t>(op)]; }

  std::array<Variants, operator_count> kernels_{};
};

template <class Bits>
constexpr Row logical_row = Row::of<Bits>()
                                .template with<Bits, Logical<std::bit_and<>>>(Operator::land)
                                .template with<Bits, Logical<std::bit_or<>>>(Operator::lor)
                                .template with<Bits, Logical<std::bit_xor<>>>(Operator::lxor);

/// Only the order tells a signed integer from its bits.
template <class T, class Bits>
constexpr Row integer_row = Row(logical_row<Bits>)
                                .with<Bits, Sum>(Operator::sum)
                                .template with<Bits, Product>(Operator::prod)
                                .template with<Bits, Bitwise<std::bit_and<>>>(Operator::band)
                                .template with<Bits, Bitwise<std::bit_or<>>>(Operator::bor)
                                .template with<Bits, Bitwise<std::bit_xor<>>>(Operator::bxor)
                                .template with<T, Least>(Operator::min)
                                .template with<T, Greatest>(Operator::max);

template <class T>
constexpr Row field_row =
    Row::of<T>().template with<T, Sum>(Operator::sum).template with<T, Product>(Operator::prod);

template <class T>
constexpr Row real_row =
    Row(field_row<T>).with<T, Least>(Operator::min).template with<T, Greatest>(Operator::max);

template <class T>
constexpr Row pair_row =
    Row::of<T>().template with<T, Least>(Operator::minloc).template with<T, Greatest>(Operator::maxloc);

/// In the order of Element.
constexpr std::array rows{
    integer_row<std::int8_t, std::uint8_t>,
    integer_row<std::int16_t, std::uint16_t>,
    integer_row<std::int32_t, std::uint32_t>,
    integer_row<std::int64_t, std::uint64_t>,
    integer_row<__int128_t, __uint128_t>,
    integer_row<std::uint8_t, std::uint8_t>,
    integer_row<std::uint16_t, std::uint16_t>,
    integer_row<std::uint32_t, std::uint32_t>,
    integer_row<std::uint64_t, std::uint64_t>,
    integer_row<__uint128_t, __uint128_t>,
    real_row<BrainFloat>,
    real_row<Half>,
    real_row<float>,
    real_row<double>,
    real_row<Quad>,
    real_row<long double>,
    field_row<Complex<Half>>,
    field_row<Complex<float>>,
    field_row<Complex<double>>,
    field_row<Complex<Quad>>,
    field_row<Complex<long double>>,
    pair_row<Pair<std::int16_t, std::int32_t>>,
    pair_row<Pair<std::int32_t, std::int32_t>>,
    pair_row<Pair<std::int64_t, std::int32_t>>,
    pair_row<Pair<float, std::int32_t>>,
    pair_row<Pair<double, std::int32_t>>,
    pair_row<Pair<long double, std::int32_t>>,
    pair_row<Pair<float, float>>,
    pair_row<Pair<double, double>>,
    Row::of<std::array<std::byte, 32>>(),
};
static_assert(rows.size() == static_cast<std::size_t>(Element::bytes32) + 1);

constexpr Row no_row;

const Row& row_of(Element element) noexcept {
  const auto number = static_cast<std::size_t>(element);
  return number < rows.size() ? rows[number] : no_row;
}

// Until this is initialised, the baseline kernels give the same results.
const bool has_wide_vectors = has_avx2();

Kernel find(Operator op, Element element, bool is_wide) noexcept {
  if (static_cast<std::size_t>(op) >= operator_count) return nullptr;
  const Variants& variants = row_of(element)[op];
  return is_wide ? variants.wide : variants.baseline;
}

}  // namespace

Kernel find_kernel(Operator op, Element element) noexcept { return find(op, element, has_wide_vectors); }
Kernel find_baseline_kernel(Operator op, Element element) noexcept { return find(op, element, false); }

std::size_t size_of(Element element) noexcept { return row_of(element).size; }
std::size_t stride_of(Element element) noexcept { return row_of(element).stride; }

}  // namespace weft::fabric
