#pragma once

#include <algorithm>

#include "mpi/abi/entry/handles.hpp"
#include "mpi/abi/entry/numbering.hpp"
#include "mpi/abi/entry/values.hpp"
#include "mpi/info/info.hpp"
#include "mpi/tool/events.hpp"
#include "mpi/tool/variables.hpp"

// The arguments of MPI_T's calls, and a tool's functions.
namespace weft::mpi::abi {

template <class AbiHandle>
[[nodiscard]] AbiHandle handle_for(tool::Id id) noexcept {
  return handle_from<AbiHandle>(static_cast<std::uint64_t>(id));
}

/// A result that the program declines by passing NULL.
template <class T>
struct Optional {
  Optional& operator=(const T& value) noexcept {
    if (to != nullptr) *to = value;
    return *this;
  }

  T* to;
};

/// A text and its length. With no room, the program gets only the room that it needs.
struct Label {
  Label& operator=(std::string_view text) noexcept {
    if (length == nullptr) return *this;
    const bool has_room = to != nullptr && *length > 0;
    const std::span<char> room(to, has_room ? static_cast<std::size_t>(*length) : 0);
    *length = (has_room ? StringResult(room).write(text) : static_cast<int>(text.size())) + 1;
    return *this;
  }

  char* to;
  int* length;
};

template <class AbiHandle>
struct ToolHandle {
  operator tool::Id() const noexcept { return tool::Id{bits_of(*at)}; }
  ToolHandle& operator=(tool::Id id) noexcept {
    *at = handle_for<AbiHandle>(id);
    return *this;
  }

  AbiHandle* at;
};

/// MPI_T has no hints, and nothing to add to a description.
inline void give_empty_info(Optional<MPI_Info> info) {
  if (info.to != nullptr) from::handle_result<Kind::info>(Given{info.to, "info"}) = make_ref<Info>();
}

inline void describe_elements(const tool::EventType& event, MPI_Datatype* types, MPI_Aint* displacements,
                              int* count) {
  if (count == nullptr) return;
  const auto elements = static_cast<int>(tool::enumeration(event.enumeration).items.size());
  for (int index = 0; index < std::min(*count, elements); ++index) {
    if (types != nullptr) types[index] = MPI_INT;
    if (displacements != nullptr) displacements[index] = index * MPI_Aint{sizeof(int)};
  }
  *count = elements;
}

[[nodiscard]] inline int index_of_pvar(std::string_view name, int our_class) {
  const int index = tool::index_of<tool::PerformanceVariable>(name);
  const auto its_class = static_cast<int>(tool::at<tool::PerformanceVariable>(index).variable_class);
  if (our_choice(family::variable_class, its_class) != our_class) tool::refuse(tool::Refusal::invalid_name);
  return index;
}

[[nodiscard]] inline MPI_T_cb_safety our_safety(tool::Safety safety) noexcept {
  return our_choice(family::callback_safety, static_cast<int>(safety));
}

[[nodiscard]] inline tool::Listener make_listener(MPI_T_event_cb_function* function, tool::Id registration,
                                                  void* user_data) {
  if (function == nullptr) return {};
  const auto on_event = [=](tool::Id instance, tool::Safety safety) {
    function(handle_for<MPI_T_event_instance>(instance), handle_for<MPI_T_event_registration>(registration),
             our_safety(safety), user_data);
  };
  return {on_event, user_data};
}

[[nodiscard]] inline tool::OnDropped make_on_dropped(MPI_T_event_dropped_cb_function* function,
                                                     tool::Id registration) {
  if (function == nullptr) return {};
  return [=](Count dropped, tool::Safety safety, void* user_data) {
    function(dropped, handle_for<MPI_T_event_registration>(registration), 0, our_safety(safety), user_data);
  };
}

[[nodiscard]] inline tool::OnFreed make_on_freed(MPI_T_event_free_cb_function* function,
                                                 tool::Id registration, void* user_data) {
  if (function == nullptr) return {};
  return [=](tool::Safety safety) {
    function(handle_for<MPI_T_event_registration>(registration), our_safety(safety), user_data);
  };
}

namespace from {

template <class T>
[[nodiscard]] Optional<T> optional(Given<T*> result) noexcept {
  return {result.value};
}

[[nodiscard]] inline Label label(Given<char*> text, Given<int*> length) noexcept {
  return {text.value, length.value};
}

template <class AbiHandle>
[[nodiscard]] tool::Id tool_id(Given<AbiHandle> handle) noexcept {
  if constexpr (std::same_as<AbiHandle, MPI_T_pvar_handle>) {
    if (handle.value == MPI_T_PVAR_ALL_HANDLES) return tool::Id::all;
  }
  return tool::Id{bits_of(handle.value)};
}

template <class AbiHandle>
[[nodiscard]] ToolHandle<AbiHandle> tool_handle(Given<AbiHandle*> handle) {
  return {not_null(handle)};
}

}  // namespace from
}  // namespace weft::mpi::abi
