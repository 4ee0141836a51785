#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <complex>
#include <set>

#include "base/function_ref.hpp"
#include "fabric/arithmetic/floats.hpp"
#include "mpi/datatype/model.hpp"
#include "mpi/datatype/traits.hpp"
#include "mpi/reduction/op.hpp"

namespace weft::mpi {
namespace {

using fabric::BrainFloat;
using fabric::Half;

using enum OpId;
using enum TypeId;

/// Fills in two operands and what the operation should make of them.
using Example = void (*)(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out);

/// Types that should behave alike, and every operation that they take besides the one-sided ones.
struct Behaviour {
  std::vector<TypeId> types;
  std::set<OpId> ops;
  Example example = nullptr;
};

template <class T>
void put(std::byte* to, T value) {
  std::memset(to, 0, sizeof value);
  std::memcpy(to, &value, std::is_same_v<T, long double> ? long_double_bytes : sizeof value);
}

template <class T>
T integer_result(OpId op, T a, T b) {
  T wrapped = 0;
  switch (op) {
    case sum:
      __builtin_add_overflow(a, b, &wrapped);
      return wrapped;
    case prod:
      __builtin_mul_overflow(a, b, &wrapped);
      return wrapped;
    case min:
      return std::min(a, b);
    case max:
      return std::max(a, b);
    case band:
      return a & b;
    case bor:
      return a | b;
    case bxor:
      return a ^ b;
    case land:
      return a && b;
    case lor:
      return a || b;
    default:
      return !a != !b;
  }
}

template <class T>
void integer_example(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out) {
  for (std::byte* operand : {left, right})
    put(operand, dice.one_in(3) ? T{} : load<T>(dice.noise(sizeof(T)).data()));
  put(out, integer_result(op, load<T>(left), load<T>(right)));
}

/// A 16-bit format, by the definition of its fields.
template <int Fraction, int Bias>
struct ShortFormat {
  static double decode(unsigned bits) {
    const int exponent = static_cast<int>((bits & 0x7FFF) >> Fraction);
    const unsigned digits = bits % (1U << Fraction) + (exponent == 0 ? 0 : 1U << Fraction);
    return std::ldexp(bits >= 0x8000 ? -1.0 * digits : digits, std::max(exponent, 1) - Bias - Fraction);
  }

  static constexpr unsigned infinity = (2 * Bias + 1) << Fraction;

  /// Searches for the nearest, taking infinity as the number after the greatest.
  static std::uint16_t encode(double value) {
    unsigned below = 0;
    for (unsigned step = 0x4000; step != 0; step /= 2) {
      if (below + step < infinity && decode(below + step) <= std::abs(value)) below += step;
    }
    const double middle = (decode(below) + decode(below + 1)) / 2;
    const bool is_up = std::abs(value) > middle || (std::abs(value) == middle && below % 2 == 1);
    return (std::signbit(value) ? 0x8000 : 0) + below + (is_up ? 1 : 0);
  }
};

using HalfFormat = ShortFormat<10, 15>;
using BrainFormat = ShortFormat<7, 127>;

template <class T>
T real_result(OpId op, T a, T b) {
  if (op == sum) return a + b;
  if (op == prod) return a * b;
  return op == min ? std::min(b, a) : std::max(b, a);
}

template <class Format>
void short_example(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out) {
  const auto draw = [&](std::byte* to) {
    put<std::uint16_t>(to, dice.roll(0, Format::infinity - 1) + 0x8000 * dice.roll(0, 1));
    return Format::decode(load<std::uint16_t>(to));
  };
  const double a = draw(left);
  put(out, Format::encode(real_result(op, a, draw(right))));
}

/// With all of its digits in use, so that a fused or a wider operation would show.
template <class T>
T random_real(test::Dice& dice, std::byte* to) {
  const T value = static_cast<T>(dice.roll(-9999, 9999)) / 7;
  put(to, value);
  return value;
}

template <class T>
void real_example(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out) {
  const T a = random_real<T>(dice, left);
  put(out, real_result(op, a, random_real<T>(dice, right)));
}

template <class T>
void complex_example(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out) {
  const T a = random_real<T>(dice, left);
  const T b = random_real<T>(dice, left + sizeof(T));
  const T c = random_real<T>(dice, right);
  const T d = random_real<T>(dice, right + sizeof(T));
  const auto times = [](T first, T second) { return real_result(prod, first, second); };
  put<T>(out, op == sum ? a + c : times(a, c) - times(b, d));
  put<T>(out + sizeof(T), op == sum ? b + d : times(a, d) + times(b, c));
}

void half_complex_example(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out) {
  const auto write = [](std::byte* to, std::complex<double> value) {
    put(to, HalfFormat::encode(value.real()));
    put(to + 2, HalfFormat::encode(value.imag()));
  };
  const auto draw = [&] { return std::complex<double>{dice.roll(1, 90) * 1.0, dice.roll(-90, -1) / 4.0}; };
  const std::complex<double> a = draw();
  const std::complex<double> b = draw();
  write(left, a);
  write(right, b);
  write(out, op == sum ? a + b : a * b);
}

template <class Value, class Index>
void pair_example(OpId op, test::Dice& dice, std::byte* left, std::byte* right, std::byte* out) {
  const auto write = [](std::byte* to, std::pair<int, int> pair) {
    put(to, static_cast<Value>(pair.first));
    put(to + std::max(sizeof(Value), sizeof(Index)), static_cast<Index>(pair.second));
  };
  const std::pair<int, int> a{dice.roll(-2, 2), dice.roll(-9, 9)};
  const std::pair<int, int> b{dice.roll(-2, 2), dice.roll(-9, 9)};
  write(left, a);
  write(right, b);
  write(out, op == minloc || a.first == b.first ? std::min(a, b) : std::max(a, b));
}

std::vector<Behaviour> behaviours() {
  const std::set whole{sum, prod, min, max, band, bor, bxor, land, lor, lxor};
  const std::set truth{land, lor, lxor};
  const std::set ordered{sum, prod, min, max};
  const std::set unordered{sum, prod};
  const std::set located{minloc, maxloc};
  return {
      {{c_char}, whole, integer_example<char>},
      {{c_signed_char, int8, integer1}, whole, integer_example<std::int8_t>},
      {{byte, c_unsigned_char, uint8, character}, whole, integer_example<std::uint8_t>},
      {{c_short, int16, integer2}, whole, integer_example<std::int16_t>},
      {{c_unsigned_short, uint16}, whole, integer_example<std::uint16_t>},
      {{c_int, int32, integer, integer4}, whole, integer_example<std::int32_t>},
      {{c_unsigned, uint32}, whole, integer_example<std::uint32_t>},
      {{aint, count, offset, c_long, c_long_long, int64, integer8}, whole, integer_example<std::int64_t>},
      {{c_unsigned_long, c_unsigned_long_long, uint64}, whole, integer_example<std::uint64_t>},
      {{integer16}, whole, integer_example<__int128_t>},
      {{c_bool, cxx_bool, logical1}, truth, integer_example<std::uint8_t>},
      {{logical2}, truth, integer_example<std::uint16_t>},
      {{logical, logical4}, truth, integer_example<std::uint32_t>},
      {{logical8}, truth, integer_example<std::uint64_t>},
      {{logical16}, truth, integer_example<__int128_t>},
      {{real2, c_float16}, ordered, short_example<HalfFormat>},
      {{bfloat16}, ordered, short_example<BrainFormat>},
      {{c_float, real, real4}, ordered, real_example<float>},
      {{c_double, double_precision, real8}, ordered, real_example<double>},
      {{c_long_double}, ordered, real_example<long double>},
      {{real16}, ordered, real_example<Quad>},
      {{complex4, c_float16_complex, cxx_float16_complex}, unordered, half_complex_example},
      {{c_float_complex, cxx_float_complex, complex, complex8}, unordered, complex_example<float>},
      {{c_double_complex, cxx_double_complex, double_complex, complex16}, unordered, complex_example<double>},
      {{c_long_double_complex, cxx_long_double_complex}, unordered, complex_example<long double>},
      {{complex32}, unordered, complex_example<Quad>},
      {{float_int}, located, pair_example<float, int>},
      {{double_int}, located, pair_example<double, int>},
      {{long_int}, located, pair_example<long, int>},
      {{two_int, two_integer}, located, pair_example<int, int>},
      {{short_int}, located, pair_example<short, int>},
      {{long_double_int}, located, pair_example<long double, int>},
      {{two_real}, located, pair_example<float, float>},
      {{two_double_precision}, located, pair_example<double, double>},
      {{packed, c_wchar, two_complex, two_double_complex, lb, ub}},
  };
}

void for_each_kernel(FunctionRef<void(const Behaviour&, OpId, TypeId)> check) {
  for (const Behaviour& behaviour : behaviours()) {
    for (const TypeId type : behaviour.types) {
      for (const OpId op : behaviour.ops) {
        SCOPED_TRACE(testing::Message() << Op::predefined(op).name() << " on " << traits_of(type).name);
        check(behaviour, op, type);
      }
    }
  }
}

TEST(Kernels, ExistExactlyForTheValidPairs) {
  std::set<TypeId> seen;
  for (const Behaviour& behaviour : behaviours()) {
    for (const TypeId type : behaviour.types) {
      seen.insert(type);
      for (int number = 0; number < static_cast<int>(replace); ++number) {
        const auto op = static_cast<OpId>(number);
        EXPECT_EQ(find_kernel(op, type) != nullptr, behaviour.ops.contains(op))
            << number << traits_of(type).name;
      }
    }
  }
  EXPECT_EQ(seen.size(), type_id_count);
  EXPECT_EQ(find_kernel(OpId{op_id_count}, c_int), nullptr);
  EXPECT_EQ(find_kernel(sum, TypeId{type_id_count}), nullptr);
}

TEST(Kernels, MatchScalarArithmeticAtAnyAlignmentAlsoInPlace) {
  test::Dice dice(1);
  for_each_kernel([&](const Behaviour& behaviour, OpId op, TypeId type) {
    const Aint extent = Datatype::predefined(type).extent();
    for (const int elements : {0, 1, dice.roll(2, 40), dice.roll(130, 300)}) {
      const int skew = dice.roll(0, 15);
      // All start alike, so that a write to padding or past the end shows.
      std::vector<std::byte> left = dice.noise(skew + elements * extent + 40);
      std::vector<std::byte> right = left;
      std::vector<std::byte> expected = left;
      for (Aint at = skew; at < skew + elements * extent; at += extent) {
        behaviour.example(op, dice, &left[at], &right[at], &expected[at]);
      }
      for (const Kernel kernel :
           {find_kernel(op, type), fabric::find_baseline_kernel(op, element_of(type))}) {
        for (int place = 0; place < 3; ++place) {
          std::array buffers{left, right, left};
          kernel(&buffers[0][skew], &buffers[1][skew], &buffers[place][skew], elements);
          ASSERT_TRUE(buffers[place] == expected) << elements << " elements, into buffer " << place;
        }
      }
    }
  });
}

TEST(Kernels, GiveTheSameBitsWhateverTheCountAndInstructionSet) {
  test::Dice dice(2);
  for_each_kernel([&](const Behaviour& /*behaviour*/, OpId op, TypeId type) {
    constexpr int elements = 255;
    const Aint extent = Datatype::predefined(type).extent();
    // Bytes of all ones make many NaNs, with different payloads.
    std::array operands{dice.noise(elements * extent), dice.noise(elements * extent)};
    for (std::vector<std::byte>& operand : operands) {
      for (std::byte& each : operand) each = dice.one_in(3) ? each : std::byte{0xFF};
    }
    std::vector<std::byte> singly(elements * extent);
    for (Aint at = 0; at < elements * extent; at += extent) {
      fabric::find_baseline_kernel(op, element_of(type))(&operands[0][at], &operands[1][at], &singly[at], 1);
    }
    for (const Kernel kernel : {find_kernel(op, type), fabric::find_baseline_kernel(op, element_of(type))}) {
      std::vector<std::byte> at_once(singly.size());
      kernel(operands[0].data(), operands[1].data(), at_once.data(), elements);
      EXPECT_TRUE(at_once == singly);
    }
  });
}

TEST(Kernels, ReplaceTakesTheLeftAndNoOpTheRight) {
  test::Dice dice(3);
  for (const TypeTraits& traits : type_traits) {
    const Datatype& type = Datatype::predefined(traits.id);
    if (type.size() == 0) continue;
    std::array operands{dice.noise(5 * type.extent()), dice.noise(5 * type.extent())};
    for (const OpId op : {replace, no_op}) {
      std::vector<std::byte> out = dice.noise(5 * type.extent());
      std::vector<std::byte> expected = out;
      copy(type.buffer(operands[op == replace ? 0 : 1].data(), 5), type.buffer(expected.data(), 5));
      find_kernel(op, traits.id)(operands[0].data(), operands[1].data(), out.data(), 5);
      EXPECT_TRUE(out == expected) << traits.name;
    }
  }
}

TEST(ShortFloats, ConvertEveryHalfExactly) {
  for (std::uint16_t bits = 0; bits < HalfFormat::infinity; ++bits) {
    ASSERT_EQ(Half{bits}.widen(), HalfFormat::decode(bits));
    ASSERT_EQ(Half::narrow(-Half{bits}.widen()).bits, bits + 0x8000);
    const double middle = (HalfFormat::decode(bits) + HalfFormat::decode(bits + 1)) / 2;
    ASSERT_EQ(Half::narrow(static_cast<float>(middle)).bits, bits + bits % 2);
  }
  EXPECT_EQ(Half{HalfFormat::infinity}.widen(), INFINITY);
  EXPECT_TRUE(std::isnan(Half::narrow(NAN).widen()));
}

}  // namespace
}  // namespace weft::mpi
