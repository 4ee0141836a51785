#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/settings.hpp"
#include "fabric/counters.hpp"
#include "mpi/tool/interface.hpp"

// What Weft offers a tool. Nothing in it ever changes, and nothing is bound to an MPI object.
namespace weft::mpi::tool {

enum class Topic : std::uint8_t { weft, settings, matching, transfers, progress, errors };

struct Item {
  std::string_view name;
  std::string_view description;
  Topic topic;  ///< The index of its category.
};

struct Enumeration {
  std::string_view name;
  std::vector<std::string_view> items;  ///< Their values count from zero.
};

/// One of the settings. It is an int if it has an enumeration, and otherwise a text.
struct ControlVariable : Item {
  const Setting* setting;
  Id enumeration;
};

/// Numbered as in the standard ABI.
enum class VariableClass : std::uint8_t { level = 2, counter = 7, aggregate };

/// It is an unsigned long long. A level is continuous and read-only, and the others are neither.
struct PerformanceVariable : Item {
  VariableClass variable_class;
  std::uint64_t fabric::Statistics::* field;

  [[nodiscard]] bool is_level() const noexcept { return variable_class == VariableClass::level; }
};

/// Its elements are ints, and the enumeration names them.
struct EventType : Item {
  Id enumeration;
};

/// Also the index of its EventType.
enum class Event : std::uint8_t { error_raised };

struct Category : Item {};
struct Source : Item {};

/// These refuse unless MPI_T is initialized.
template <class T>
[[nodiscard]] std::span<const T> all();
template <>
std::span<const ControlVariable> all();
template <>
std::span<const PerformanceVariable> all();
template <>
std::span<const EventType> all();
template <>
std::span<const Category> all();
template <>
std::span<const Source> all();
[[nodiscard]] const Enumeration& enumeration(Id id);
[[nodiscard]] std::string_view item_of(const Enumeration& enumeration, int index);

template <class T>
[[nodiscard]] int count() {
  return static_cast<int>(all<T>().size());
}

template <class T>
[[nodiscard]] const T& at(int index) {
  if (index < 0 || index >= count<T>()) refuse(Refusal::invalid_index);
  return all<T>()[index];
}

template <class T>
[[nodiscard]] int index_of(std::string_view name) {
  for (int index = 0; index < count<T>(); ++index) {
    if (at<T>(index).name == name) return index;
  }
  refuse(Refusal::invalid_name);
}

/// The indexes of what lies directly in a category.
template <class T>
[[nodiscard]] std::vector<int> members_of(int category) {
  const Item* const itself = &at<Category>(category);
  std::vector<int> members;
  for (int index = 0; index < count<T>(); ++index) {
    const Item& item = at<T>(index);
    if (static_cast<int>(item.topic) == category && &item != itself) members.push_back(index);
  }
  return members;
}

template <class T>
[[nodiscard]] int count_in(int category) {
  return static_cast<int>(members_of<T>(category).size());
}

}  // namespace weft::mpi::tool
