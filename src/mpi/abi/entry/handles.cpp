#include "mpi/abi/entry/handles.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/common/problem.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/info/info.hpp"
#include "mpi/pt2pt/probing.hpp"

namespace weft::mpi::abi {
namespace {

struct KindFacts {
  Kind kind;
  std::string_view noun;
  ErrorClass error_class;
};

constexpr std::array<KindFacts, 12> kind_facts{{
    {Kind::comm, "a communicator", ErrorClass::comm},
    {Kind::group, "a group", ErrorClass::group},
    {Kind::datatype, "a datatype", ErrorClass::type},
    {Kind::op, "an operation", ErrorClass::op},
    {Kind::request, "a request", ErrorClass::request},
    {Kind::message, "a message", ErrorClass::request},
    {Kind::errhandler, "an error handler", ErrorClass::errhandler},
    {Kind::info, "an info object", ErrorClass::info},
    {Kind::keyval, "an attribute key", ErrorClass::keyval},
    {Kind::window, "a window", ErrorClass::win},
    {Kind::file, "a file", ErrorClass::file},
    {Kind::session, "a session", ErrorClass::session},
}};

const KindFacts& facts_of(Kind kind) noexcept {
  return *std::ranges::find(kind_facts, kind, &KindFacts::kind);
}

template <class Key>
const PredefinedHandle* find_predefined(Kind kind, Key PredefinedHandle::* column, Key key) noexcept {
  for (const PredefinedHandle& handle : predefined_handles(kind)) {
    if (handle.*column == key) return &handle;
  }
  return nullptr;
}

const Object* predefined_object(Kind kind, int number) {
  if (number == Object::not_predefined) return nullptr;
  switch (kind) {
    case Kind::comm:
      return static_cast<Comm::Predefined>(number) == Comm::Predefined::world ? &Comm::world()
                                                                              : &Comm::self();
    case Kind::group:
      return &Group::empty();
    case Kind::datatype:
      return &Datatype::predefined(static_cast<TypeId>(number));
    case Kind::op:
      return &Op::predefined(static_cast<OpId>(number));
    case Kind::message:
      return &Message::from_nobody();
    case Kind::errhandler:
      return &Errhandler::predefined(static_cast<Errhandler::Predefined>(number));
    case Kind::info:
      return &Info::environment();
    default:
      return nullptr;
  }
}

[[noreturn, gnu::cold]] void reject_handle(Kind kind, std::uint64_t bits, const char* name) {
  const KindFacts& wanted = facts_of(kind);
  const std::string need = fmt::format("it must be {}", wanted.noun);
  // Some of MPICH's null handles are equal, so the wanted kind has the first say.
  if (bits == null_bits(kind)) reject(wanted.error_class, name, predefined_handles(kind)[0].name, need);
  if (is_handle_of(kind, bits)) {
    reject(wanted.error_class, name, fmt::format("{:#x}", bits),
           fmt::format("that is {} that was freed", wanted.noun));
  }
  for (const KindFacts& other : kind_facts) {
    if (const PredefinedHandle* handle = find_predefined(other.kind, &PredefinedHandle::bits, bits);
        handle != nullptr && bits != 0) {
      reject(wanted.error_class, name, handle->name, need);
    }
    if (is_handle_of(other.kind, bits)) {
      reject(wanted.error_class, name, fmt::format("{:#x}, {}", bits, other.noun), need);
    }
  }
  reject(wanted.error_class, name, fmt::format("{:#x}", bits), need);
}

}  // namespace

Object* find_object(Kind kind, std::uint64_t bits) {
  if (is_handle_of(kind, bits)) {
    Object* made = Object::find(kind, bits);
    return made != nullptr && made->is_held_by_program() ? made : nullptr;
  }
  const PredefinedHandle* handle = find_predefined(kind, &PredefinedHandle::bits, bits);
  // Those that are constant have no function that changes them.
  return handle == nullptr ? nullptr : const_cast<Object*>(predefined_object(kind, handle->object));
}

Object& require_object(Kind kind, std::uint64_t bits, const char* name) {
  Object* object = find_object(kind, bits);
  if (object == nullptr) reject_handle(kind, bits, name);
  return *object;
}

std::uint64_t handle_bits(Kind kind, const Object* object) {
  if (object == nullptr) return null_bits(kind);
  if (!object->is_predefined()) return static_cast<std::uint32_t>(object->handle());
  const PredefinedHandle* handle =
      find_predefined(kind, &PredefinedHandle::object, object->predefined_number());
  return handle == nullptr ? null_bits(kind) : handle->bits;
}

int number_of(Kind kind, std::uint64_t bits) noexcept {
  if (is_handle_of(kind, bits)) return static_cast<int>(bits);
  const PredefinedHandle* handle = find_predefined(kind, &PredefinedHandle::bits, bits);
  return handle == nullptr ? -1 : handle->number;
}

std::uint64_t bits_of_number(Kind kind, int number) noexcept {
  if (is_handle_of(kind, bits_of(number))) return bits_of(number);
  const PredefinedHandle* handle = find_predefined(kind, &PredefinedHandle::number, number);
  return handle == nullptr ? bits_of(number) : handle->bits;
}

void reject_freeing_predefined(const Object& object, const char* name) {
  const Kind kind = object.kind();
  reject(facts_of(kind).error_class, name,
         find_predefined(kind, &PredefinedHandle::object, object.predefined_number())->name,
         "what is predefined cannot be freed");
}

}  // namespace weft::mpi::abi
