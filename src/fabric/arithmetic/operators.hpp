#pragma once

#include <concepts>

#include "base/bytes.hpp"
#include "fabric/arithmetic/floats.hpp"

// What each operator does to one element.
namespace weft::fabric::arithmetic {

template <class T>
struct Complex {
  T real;
  T imaginary;
};

template <class Value, class Index>
struct Pair {
  Value value;
  Index index;
};

/// Reads and writes an element at any alignment, a member at a time, which vectorises and spares the padding.
template <class T>
struct Access {
  static T read(const std::byte* from) noexcept { return load<T>(from); }
  static void write(std::byte* to, T value) noexcept {
    // Whatever the compiler left in a long double's padding would make equal results differ.
    constexpr std::size_t used = std::same_as<T, long double> ? long_double_bytes : sizeof(T);
    std::memcpy(to, &value, used);
    if constexpr (used != sizeof(T)) std::memset(to + used, 0, sizeof(T) - used);
  }
};

template <class T>
struct Access<Complex<T>> {
  static Complex<T> read(const std::byte* from) noexcept {
    return {load<T>(from), load<T>(from + sizeof(T))};
  }
  static void write(std::byte* to, const Complex<T>& value) noexcept {
    Access<T>::write(to, value.real);
    Access<T>::write(to + sizeof(T), value.imaginary);
  }
};

template <class Value, class Index>
struct Access<Pair<Value, Index>> {
  using Whole = Pair<Value, Index>;
  static Whole read(const std::byte* from) noexcept {
    return {load<Value>(from), load<Index>(from + offsetof(Whole, index))};
  }
  static void write(std::byte* to, const Whole& pair) noexcept {
    Access<Value>::write(to, pair.value);
    store(to + offsetof(Whole, index), pair.index);
  }
};

template <class T>
concept Short = requires(T value) { value.widen(); };

/// Integers are summed and multiplied as unsigned ones, which wrap and give a signed one's bits.
template <class T>
concept Unsigned = std::unsigned_integral<T> || std::same_as<T, __uint128_t>;

template <class T>
auto widen(T value) noexcept {
  if constexpr (Short<T>) {
    return value.widen();
  } else if constexpr (Unsigned<T>) {
    return value + 0U;  // Or else a short one would become a signed int.
  } else {
    return value;
  }
}

template <class T, class Wide>
T narrow(Wide value) noexcept {
  if constexpr (Short<T>) {
    return T::narrow(value);
  } else {
    return static_cast<T>(value);
  }
}

/// Of two NaNs a processor keeps the first, and a compiler may swap them in one loop but not in the next.
/// So a NaN on the left takes the right operand's place too.
template <class T>
T unless_nan(T left, T right) noexcept {
  if constexpr (Unsigned<T>) {
    return right;
  } else {
    return __builtin_isnan(left) ? left : right;
  }
}

struct Sum {
  template <class T>
  static T of(T left, T right) noexcept {
    return narrow<T>(widen(left) + unless_nan(widen(left), widen(right)));
  }
  template <class T>
  static Complex<T> of(Complex<T> left, Complex<T> right) noexcept {
    return {of(left.real, right.real), of(left.imaginary, right.imaginary)};
  }
};

struct Product {
  template <class T>
  static T of(T left, T right) noexcept {
    return narrow<T>(widen(left) * unless_nan(widen(left), widen(right)));
  }
  template <class T>
  static Complex<T> of(Complex<T> left, Complex<T> right) noexcept {
    const auto times = [](T first, T second) { return of(widen(first), widen(second)); };
    const auto reals = times(left.real, right.real);
    return {narrow<T>(reals - unless_nan(reals, times(left.imaginary, right.imaginary))),
            narrow<T>(Sum::of(times(left.real, right.imaginary), times(left.imaginary, right.real)))};
  }
};

/// The least or the greatest. Of two that are equal or unordered it is the right one, and a pair that
/// ties has the lower index.
template <bool WantsLeast>
struct Extreme {
  template <class T>
  static bool beats(T left, T right) noexcept {
    return WantsLeast ? widen(left) < widen(right) : widen(left) > widen(right);
  }
  template <class T>
  static T of(T left, T right) noexcept {
    return beats(left, right) ? left : right;
  }
  template <class Value, class Index>
  static Pair<Value, Index> of(Pair<Value, Index> left, Pair<Value, Index> right) noexcept {
    const bool ties_lower = left.value == right.value && left.index < right.index;
    const bool is_left = beats(left.value, right.value) || ties_lower;
    return {is_left ? left.value : right.value, is_left ? left.index : right.index};
  }
};

template <class Function>
struct Bitwise {
  template <Unsigned T>
  static T of(T left, T right) noexcept {
    return static_cast<T>(Function{}(left, right));
  }
};

/// Gives 1 for true, which is also what Fortran compilers test.
template <class Function>
struct Logical {
  template <Unsigned T>
  static T of(T left, T right) noexcept {
    return Bitwise<Function>::of(static_cast<T>(left != 0), static_cast<T>(right != 0));
  }
};

using Least = Extreme<true>;
using Greatest = Extreme<false>;

}  // namespace weft::fabric::arithmetic
