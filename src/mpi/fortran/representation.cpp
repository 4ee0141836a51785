#include "mpi/fortran/representation.hpp"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "mpi/common/problem.hpp"
#include "mpi/datatype/datatype.hpp"

namespace weft::mpi {
namespace {

constexpr std::array<std::pair<std::string_view, TypeId>, 4> sized_types{{
    {"mpi_logical_size", TypeId::logical},
    {"mpi_integer_size", TypeId::integer},
    {"mpi_real_size", TypeId::real},
    {"mpi_double_precision_size", TypeId::double_precision},
}};

constexpr std::array<std::string_view, 19> optional_types{
    "logical1", "logical2", "logical4",  "logical8",  "logical16",     "integer1", "integer2",
    "integer4", "integer8", "integer16", "real2",     "real4",         "real8",    "real16",
    "complex4", "complex8", "complex16", "complex32", "double_complex"};

// The first bytes of these serve for every smaller size.
constexpr std::array<std::byte, 16> our_true{std::byte{1}};
constexpr std::array<std::byte, 16> our_false{};

std::string size_of(TypeId id) { return std::to_string(Datatype::predefined(id).size()); }

std::size_t checked_size(int logical_size, const void* logical_true, const void* logical_false) {
  const auto size = static_cast<std::size_t>(logical_size);
  if (size > our_true.size() || !std::has_single_bit(size)) {
    reject(ErrorClass::arg, "logical_size", logical_size, "it must be 1, 2, 4, 8 or 16");
  }
  if (logical_true == nullptr || logical_false == nullptr) {
    reject(ErrorClass::arg, logical_true == nullptr ? "logical_true" : "logical_false", "NULL",
           "it must point to memory");
  }
  return size;
}

void allow_once(std::atomic_flag& was_called) {
  if (was_called.test_and_set()) raise(ErrorClass::abi, "it was called before");
}

}  // namespace

Ref<Info> describe_fortran() {
  Ref<Info> info = make_ref<Info>();
  for (const auto& [key, id] : sized_types) info->set(key, size_of(id));
  for (const std::string_view type : optional_types) info->set(fmt::format("mpi_{}_supported", type), "true");
  return info;
}

void confirm_fortran(const Info& theirs) {
  static constinit std::atomic_flag was_called;
  for (const auto& [key, id] : sized_types) {
    if (const auto size = theirs.get(key); size && *size != size_of(id)) {
      reject(ErrorClass::abi, key, *size, "in Weft it is always " + size_of(id));
    }
  }
  allow_once(was_called);
}

void get_fortran_booleans(int logical_size, void* logical_true, void* logical_false) {
  const std::size_t size = checked_size(logical_size, logical_true, logical_false);
  std::memcpy(logical_true, our_true.data(), size);
  std::memcpy(logical_false, our_false.data(), size);
}

void confirm_fortran_booleans(int logical_size, const void* logical_true, const void* logical_false) {
  static constinit std::atomic_flag was_called;
  const std::size_t size = checked_size(logical_size, logical_true, logical_false);
  if (std::memcmp(logical_true, our_true.data(), size) != 0 ||
      std::memcmp(logical_false, our_false.data(), size) != 0) {
    raise(ErrorClass::abi, "in Weft, .TRUE. is always 1 and .FALSE. is always 0");
  }
  allow_once(was_called);
}

}  // namespace weft::mpi
