#include "fabric/arithmetic/rules.hpp"

#include <functional>

#include "fabric/arithmetic/operators.hpp"

namespace weft::fabric {
namespace {

using namespace arithmetic;

template <class T>
concept IsComplex = requires { &T::imaginary; };
template <class T>
concept HasBits = requires(T value) { ~value; };

/// In a form that compares as numbers do.
template <class T>
auto value_at(const std::byte* from) noexcept {
  if constexpr (IsComplex<T>) {
    return std::pair(load<T>(from).real, load<T>(from).imaginary);
  } else {
    return widen(load<T>(from));
  }
}

template <class T, class Comparison>
void swap_if(std::byte* target, const std::byte* operands) noexcept {
  if (Comparison()(value_at<T>(operands + sizeof(T)), value_at<T>(target)))
    std::memcpy(target, operands, sizeof(T));
}

template <class T>
void swap_masked(std::byte* target, const std::byte* operands) noexcept {
  const T mask = load<T>(operands + sizeof(T));
  store(target, static_cast<T>((load<T>(operands) & mask) | (load<T>(target) & ~mask)));
}

template <class T>
void subtract(std::byte* target, const std::byte* operand) noexcept {
  const T from = load<T>(target);
  const T amount = load<T>(operand);
  if constexpr (IsComplex<T>) {
    Access<T>::write(target, {from.real - amount.real, from.imaginary - amount.imaginary});
  } else if constexpr (HasBits<T>) {
    store(target, static_cast<T>(static_cast<__uint128_t>(from) - static_cast<__uint128_t>(amount)));
  } else {
    Access<T>::write(target, narrow<T>(widen(from) - widen(amount)));
  }
}

template <class T, class Connective>
void connect(std::byte* target, const std::byte* operand) noexcept {
  const decltype(value_at<T>(target)) zero{};
  const float truth = Connective()(value_at<T>(target) != zero, value_at<T>(operand) != zero) ? 1 : 0;
  if constexpr (IsComplex<T>) {
    Access<T>::write(target, {truth, 0});
  } else {
    Access<T>::write(target, narrow<T>(truth));
  }
}

template <class T>
Rule rule_for(Operator op) noexcept {
  if (op == Operator::swap_if_equal) return swap_if<T, std::equal_to<>>;
  if (op == Operator::swap_if_unequal) return swap_if<T, std::not_equal_to<>>;
  if (op == Operator::subtract) return subtract<T>;
  if (op == Operator::number_and) return connect<T, std::logical_and<>>;
  if (op == Operator::number_or) return connect<T, std::logical_or<>>;
  if (op == Operator::number_xor) return connect<T, std::not_equal_to<>>;
  if constexpr (!IsComplex<T>) {
    if (op == Operator::swap_if_at_most) return swap_if<T, std::less_equal<>>;
    if (op == Operator::swap_if_less) return swap_if<T, std::less<>>;
    if (op == Operator::swap_if_at_least) return swap_if<T, std::greater_equal<>>;
    if (op == Operator::swap_if_greater) return swap_if<T, std::greater<>>;
  }
  if constexpr (HasBits<T>) {
    if (op == Operator::swap_masked) return swap_masked<T>;
  }
  return nullptr;
}

}  // namespace

Rule find_rule(Operator op, Element element) noexcept {
  static constexpr std::pair<Element, Rule (*)(Operator) noexcept> rows[] = {
      {Element::int8, rule_for<std::int8_t>},
      {Element::int16, rule_for<std::int16_t>},
      {Element::int32, rule_for<std::int32_t>},
      {Element::int64, rule_for<std::int64_t>},
      {Element::int128, rule_for<__int128_t>},
      {Element::uint8, rule_for<std::uint8_t>},
      {Element::uint16, rule_for<std::uint16_t>},
      {Element::uint32, rule_for<std::uint32_t>},
      {Element::uint64, rule_for<std::uint64_t>},
      {Element::uint128, rule_for<__uint128_t>},
      {Element::brain_float, rule_for<BrainFloat>},
      {Element::float16, rule_for<Half>},
      {Element::float32, rule_for<float>},
      {Element::float64, rule_for<double>},
      {Element::long_double, rule_for<long double>},
      {Element::complex_float32, rule_for<Complex<float>>},
      {Element::complex_float64, rule_for<Complex<double>>},
      {Element::complex_long_double, rule_for<Complex<long double>>},
  };
  for (const auto& [known, rule_of] : rows) {
    if (known == element) return rule_of(op);
  }
  return nullptr;
}

}  // namespace weft::fabric
