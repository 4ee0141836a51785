#include "mpi/info/info.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/reserve.hpp"
#include "mpi/common/problem.hpp"

namespace weft::mpi {
namespace {

void check_key(std::string_view key, InfoLimits limits) {
  if (key.empty() || key.size() > limits.key) {
    reject(ErrorClass::info_key, "the length of key", std::ssize(key),
           fmt::format("it must be from 1 to {}", limits.key));
  }
}

}  // namespace

void Info::set(std::string_view key, std::string_view value, InfoLimits limits) {
  check_key(key, limits);
  if (value.size() > limits.value) {
    reject(ErrorClass::info_value, "the length of value", std::ssize(value),
           fmt::format("it must be at most {}", limits.value));
  }
  const std::scoped_lock lock(mutex_);
  if (const auto found = std::ranges::find(entries_, key, &Entry::key); found != entries_.end()) {
    found->value = value;
  } else {
    reserve::refuse_if_in_use();
    entries_.push_back({std::string(key), std::string(value)});
  }
}

std::optional<std::string> Info::get(std::string_view key, InfoLimits limits) const {
  check_key(key, limits);
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return found == entries_.end() ? std::nullopt : std::optional(found->value);
}

void Info::erase(std::string_view key, InfoLimits limits) {
  check_key(key, limits);
  const std::scoped_lock lock(mutex_);
  if (std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) == 0) {
    reject(ErrorClass::info_nokey, "key", fmt::format("\"{}\"", key), "the info object has no such key");
  }
}

int Info::size() const {
  const std::scoped_lock lock(mutex_);
  return static_cast<int>(entries_.size());
}

std::string Info::nth_key(int n) const {
  const std::scoped_lock lock(mutex_);
  if (n < 0 || n >= std::ssize(entries_)) {
    reject(ErrorClass::arg, "n", n, fmt::format("the info object has {} keys", entries_.size()));
  }
  return entries_[n].key;
}

Ref<Info> Info::duplicate() const {
  auto copy = make_ref<Info>();
  const std::scoped_lock lock(mutex_);
  copy->entries_ = entries_;
  return copy;
}

}  // namespace weft::mpi
