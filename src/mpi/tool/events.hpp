#pragma once

#include <functional>

#include "mpi/common/constants.hpp"
#include "mpi/tool/catalogue.hpp"

// Events. A tool's functions run on the thread that caused the event, with no lock held.
namespace weft::mpi::tool {

/// What a tool's function must put up with, numbered as in the standard ABI.
enum class Safety : std::uint8_t { none = 0, restricted = 3, threads = 15, signals = 63 };

/// An empty one is none.
struct Listener {
  std::function<void(Id instance, Safety safety)> on_event;
  void* user_data = nullptr;
};
using OnDropped = std::function<void(Count dropped, Safety safety, void* user_data)>;
using OnFreed = std::function<void(Safety safety)>;

[[nodiscard]] Id subscribe(int event_index);
void require_subscription(Id registration);
void listen(Id registration, Safety safety, Listener listener);
void on_dropped(Id registration, OnDropped handler);
/// `on_freed` runs once no event is being delivered to the registration.
void unsubscribe(Id registration, OnFreed on_freed);

/// It exists while a tool's function has it.
struct Instance {
  std::vector<int> elements;
  Count timestamp;
};

[[nodiscard]] Instance instance_of(Id instance);
void read_element(Id instance, int index, void* value);
void copy_elements(Id instance, void* values);

/// The one source's ticks.
inline constexpr Count ticks_per_second = 1'000'000'000;
[[nodiscard]] Count timestamp() noexcept;

/// In any phase, with the engine not held.
void publish(Event event, std::span<const int> elements);

}  // namespace weft::mpi::tool
