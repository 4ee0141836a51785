#include "mpi/reduction/kernel.hpp"

#include <functional>
#include <tuple>

#include "mpi/reduction/arithmetic.hpp"

#ifdef __x86_64__
using _Bool = bool;  // NOLINT(bugprone-reserved-identifier,readability-identifier-naming): the header is C's.
#include <sys/platform/x86.h>
#endif

namespace weft::mpi {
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
  combine<T, Operation>(left, right, out, count);
}

/// MPI_REPLACE or MPI_NO_OP.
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

/// The kernels of one representation, which all its types share.
class Row {
 public:
  /// Every type can be replaced.
  template <class T>
  static constexpr Row of() noexcept {
    using Stored = std::conditional_t<requires { &T::index; }, T, std::array<std::byte, sizeof(T)>>;
    Row row;
    row.at(OpId::replace) = {keep<Stored, true>, keep<Stored, true>};
    row.at(OpId::no_op) = {keep<Stored, false>, keep<Stored, false>};
    return row;
  }

  template <class T, class Operation>
  constexpr Row& with(OpId op) noexcept {
    if constexpr (alignof(T) > 8) {  // No vector holds such numbers.
      at(op) = {baseline<T, Operation>, baseline<T, Operation>};
    } else {
      at(op) = {baseline<T, Operation>, wide<T, Operation>};
    }
    return *this;
  }

  const Variants& operator[](OpId op) const noexcept { return kernels_[static_cast<std::size_t>(op)]; }

 private:
  constexpr Variants& at(OpId op) noexcept { return kernels_[static_cast<std::size_t>(op)]; }

  std::array<Variants, op_id_count> kernels_{};
};

template <class T>
constexpr Row opaque_row = Row::of<T>();

template <class Bits>
constexpr Row logical_row = Row::of<Bits>()
                                .template with<Bits, Logical<std::bit_and<>>>(OpId::land)
                                .template with<Bits, Logical<std::bit_or<>>>(OpId::lor)
                                .template with<Bits, Logical<std::bit_xor<>>>(OpId::lxor);

/// Only the order tells a signed integer from its bits.
template <class T, class Bits>
constexpr Row integer_row = Row(logical_row<Bits>)
                                .with<Bits, Sum>(OpId::sum)
                                .template with<Bits, Product>(OpId::prod)
                                .template with<Bits, Bitwise<std::bit_and<>>>(OpId::band)
                                .template with<Bits, Bitwise<std::bit_or<>>>(OpId::bor)
                                .template with<Bits, Bitwise<std::bit_xor<>>>(OpId::bxor)
                                .template with<T, Least>(OpId::min)
                                .template with<T, Greatest>(OpId::max);

template <class T>
constexpr Row field_row = Row::of<T>().template with<T, Sum>(OpId::sum).template with<T, Product>(OpId::prod);

template <class T>
constexpr Row real_row = Row(field_row<T>).with<T, Least>(OpId::min).template with<T, Greatest>(OpId::max);

template <class T>
constexpr Row pair_row =
    Row::of<T>().template with<T, Least>(OpId::minloc).template with<T, Greatest>(OpId::maxloc);

/// Of types that are 1, 2, 4, 8 and 16 bytes wide, the one with the width of `Id`.
template <TypeId Id, class... Types>
using ByWidth = std::tuple_element_t<std::countr_zero(traits_of(Id).width), std::tuple<Types...>>;

template <TypeId Id>
using BitsOf = ByWidth<Id, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t, __uint128_t>;

/// The C++ type with the representation of one scalar of `Id`.
template <TypeId Id>
constexpr auto scalar() noexcept {
  constexpr Family family = traits_of(Id).family;
  if constexpr (family == Family::signed_integer) {
    return ByWidth<Id, std::int8_t, std::int16_t, std::int32_t, std::int64_t, __int128_t>{};
  } else if constexpr (family == Family::real) {
    return ByWidth<Id, void, Half, float, double, Quad>{};
  } else if constexpr (family == Family::long_double) {
    return 0.0L;
  } else if constexpr (family == Family::brain_float) {
    return BrainFloat{};
  } else {
    return BitsOf<Id>{};
  }
}

template <TypeId Id>
using ScalarOf = decltype(scalar<Id>());

constexpr Row empty_row;

template <TypeId Id>
constexpr const Row* row_of() noexcept {
  constexpr TypeTraits traits = traits_of(Id);
  if constexpr (traits.family == Family::marker) {
    return &empty_row;
  } else if constexpr (traits.family == Family::pair && traits_of(traits.value).scalars == 2) {
    return &opaque_row<std::array<ScalarOf<traits.value>, 4>>;
  } else if constexpr (traits.family == Family::pair) {
    return &pair_row<Pair<ScalarOf<traits.value>, ScalarOf<traits.index>>>;
  } else if constexpr (traits.family == Family::opaque) {
    return &opaque_row<BitsOf<Id>>;
  } else if constexpr (traits.family == Family::logical) {
    return &logical_row<BitsOf<Id>>;
  } else if constexpr (traits.family == Family::signed_integer || traits.family == Family::unsigned_integer) {
    return &integer_row<ScalarOf<Id>, BitsOf<Id>>;
  } else if constexpr (traits.scalars == 2) {
    return &field_row<Complex<ScalarOf<Id>>>;
  } else {
    return &real_row<ScalarOf<Id>>;
  }
}

constexpr auto rows = []<std::size_t... Id>(std::index_sequence<Id...>) {
  return std::array{row_of<static_cast<TypeId>(Id)>()...};
}(std::make_index_sequence<type_id_count>());

// The loader has already asked the processor. __builtin_cpu_supports would ask again at every start, and in a
// virtual machine each question is a trap. Until this is initialised, the baseline kernels give the same
// results.
#ifdef __x86_64__
const bool has_wide_vectors = CPU_FEATURE_ACTIVE(AVX2);
#else
constexpr bool has_wide_vectors = false;
#endif

Kernel find(OpId op, TypeId type, bool is_wide) noexcept {
  const auto row = static_cast<std::size_t>(type);
  if (static_cast<std::size_t>(op) >= op_id_count || row >= type_id_count) return nullptr;
  const Variants& variants = (*rows[row])[op];
  return is_wide ? variants.wide : variants.baseline;
}

}  // namespace

Kernel find_kernel(OpId op, TypeId type) noexcept { return find(op, type, has_wide_vectors); }

Kernel find_baseline_kernel(OpId op, TypeId type) noexcept { return find(op, type, false); }

}  // namespace weft::mpi
