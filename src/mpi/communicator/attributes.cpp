#include "mpi/communicator/attributes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <mutex>

#include "mpi/common/problem.hpp"
#include "mpi/communicator/comm.hpp"
#include "mpi/dynamic/dynamic.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/errors/codes.hpp"

namespace weft::mpi {
namespace {

// One for all lists, which are short and rarely used, so that an object pays nothing for having one.
constinit std::mutex attributes_mutex;

[[noreturn]] void raise_callback_failure(std::string_view callback, int code) {
  const bool is_known = is_error_code(code);
  raise(is_known ? ErrorClass{code} : ErrorClass::other,
        fmt::format("an attribute's {} callback returned {}", callback,
                    is_known ? error_name(code) : "an error"));
}

auto has_key(const Keyval& key) {
  return [&key](const auto& entry) { return entry.key.get() == &key; };
}

int predefined_value(PredefinedKey key, const AbiConstants& abi) {
  switch (key) {
    case PredefinedKey::tag_ub:
      return largest_tag;
    case PredefinedKey::io:
      return abi.any_source;
    case PredefinedKey::host:
      return abi.proc_null;
    case PredefinedKey::wtime_is_global:
      return 0;
    case PredefinedKey::appnum:
      return program_number();
    case PredefinedKey::last_used_code:
      return abi.last_code + (last_used_error_class() - static_cast<int>(ErrorClass::last_code));
    case PredefinedKey::universe_size:
      return universe_size();
  }
  reject(ErrorClass::keyval, "comm_keyval", static_cast<int>(key), "no such key is predefined");
}

}  // namespace

AttributeValue AttributeValue::of_integer(std::intptr_t integer) {
  static_assert(std::endian::native == std::endian::little, "a wide integer starts with the narrow one");
  AttributeValue value(nullptr);
  value.integer_ = std::make_shared<std::intptr_t>(integer);
  value.pointer_ = value.integer_.get();
  return value;
}

void Keyval::require_owner(Kind owner) const {
  if (owner != owner_) {
    reject(ErrorClass::keyval, "keyval", static_cast<int>(handle()),
           "it was made for another kind of object");
  }
}

void Attributes::set(const Object& owner, const Keyval& key, AttributeValue value) {
  Entry entry{key, std::move(value)};  // First, since the old value may be all that keeps the key alive.
  while (true) {
    erase(owner, key);
    const std::scoped_lock lock(attributes_mutex);
    // Another thread may have set it while the callback ran.
    if (std::ranges::none_of(entries_, has_key(key))) {
      entries_.push_back(std::move(entry));
      return;
    }
  }
}

std::optional<AttributeValue> Attributes::get(const Object& owner, const Keyval& key) const {
  key.require_owner(owner.kind());
  const std::scoped_lock lock(attributes_mutex);
  const auto found = std::ranges::find_if(entries_, has_key(key));
  return found == entries_.end() ? std::nullopt : std::optional(found->value);
}

void Attributes::erase(const Object& owner, const Keyval& key) {
  key.require_owner(owner.kind());
  std::unique_lock lock(attributes_mutex);
  const auto found = std::ranges::find_if(entries_, has_key(key));
  if (found == entries_.end()) return;
  // It leaves the list before its callback runs, so that no value is deleted twice.
  const Entry entry = std::move(*found);
  entries_.erase(found);
  lock.unlock();

  const int code = key.erase_ ? key.erase_(owner, key, entry.value) : 0;
  if (code == 0) return;
  lock.lock();
  if (std::ranges::none_of(entries_, has_key(key))) entries_.push_back(entry);
  lock.unlock();
  raise_callback_failure("delete", code);
}

void Attributes::clear(const Object& owner) {
  const auto newest_key = [this] {
    const std::scoped_lock lock(attributes_mutex);
    return entries_.empty() ? Ref<const Keyval>() : entries_.back().key;
  };
  while (const Ref<const Keyval> key = newest_key()) erase(owner, *key);
}

void Attributes::copy_to(const Object& owner, Attributes& copies, const Object& duplicate) const {
  std::unique_lock lock(attributes_mutex);
  const std::vector<Entry> originals = entries_;
  lock.unlock();

  for (const auto& [key, value] : originals) {
    std::optional<AttributeValue> copied;
    if (const int code = key->copy_ ? key->copy_(owner, *key, value, copied) : 0; code != 0) {
      copies.clear(duplicate);
      raise_callback_failure("copy", code);
    }
    if (copied) copies.set(duplicate, *key, *copied);
  }
}

int* predefined_attribute(PredefinedKey key, const AbiConstants& abi) {
  constexpr int first = static_cast<int>(PredefinedKey::tag_ub);
  static constinit std::array<int, static_cast<int>(PredefinedKey::universe_size) - first + 1> values{};

  const int value = predefined_value(key, abi);
  int& stored = values[static_cast<int>(key) - first];
  const std::scoped_lock lock(attributes_mutex);
  // Other threads read it with no lock, so it is only written when it changes.
  if (stored != value) stored = value;
  return &stored;
}

}  // namespace weft::mpi
