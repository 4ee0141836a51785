#include "mpi/tool/events.hpp"

#include <chrono>
#include <cstring>
#include <memory>

#include "base/pinned.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/tool/holdings.hpp"

namespace weft::mpi::tool {
namespace {

Safety needed_safety() noexcept {
  return thread_level() == ThreadLevel::multiple ? Safety::threads : Safety::none;
}

struct Subscription : Pinned {
  ~Subscription() {
    if (on_freed) on_freed(needed_safety());
  }

  Event event{};
  std::map<Safety, Listener> listeners;
  OnDropped on_dropped;
  OnFreed on_freed;
  Count dropped = 0;  // Events for which no listener was safe enough.
};

// A delivery shares it, so the last of those ends it.
using Shared = std::shared_ptr<Subscription>;

struct Delivery {
  Shared subscription;
  Listener listener;
  OnDropped on_dropped;
  Count dropped;
};

std::vector<Delivery> deliveries_of(const Guard& guard, Event event, Safety safety) {
  std::vector<Delivery> deliveries;
  for (const auto& [id, subscription] : holdings<Shared>(guard)) {
    if (subscription->event != event) continue;
    const auto found = subscription->listeners.lower_bound(safety);
    if (found != subscription->listeners.end()) {
      deliveries.push_back(
          {subscription, found->second, subscription->on_dropped, std::exchange(subscription->dropped, 0)});
    } else if (!subscription->listeners.empty()) {
      ++subscription->dropped;
    }
  }
  return deliveries;
}

}  // namespace

Id subscribe(int event_index) {
  std::ignore = at<EventType>(event_index);
  auto subscription = std::make_shared<Subscription>();
  subscription->event = static_cast<Event>(event_index);
  const Guard guard;
  return add_to(holdings<Shared>(guard), std::move(subscription));
}

void require_subscription(Id registration) {
  const Guard guard;
  find_in(holdings<Shared>(guard), registration);
}

void listen(Id registration, Safety safety, Listener listener) {
  const Guard guard;
  auto& listeners = find_in(holdings<Shared>(guard), registration)->listeners;
  listeners.erase(safety);
  if (listener.on_event) listeners.emplace(safety, std::move(listener));
}

void on_dropped(Id registration, OnDropped handler) {
  const Guard guard;
  find_in(holdings<Shared>(guard), registration)->on_dropped = std::move(handler);
}

void unsubscribe(Id registration, OnFreed on_freed) {
  Shared last;  // It goes after the guard, since its end calls the tool.
  const Guard guard;
  last = find_in(holdings<Shared>(guard), registration);
  last->on_freed = std::move(on_freed);
  remove_from(holdings<Shared>(guard), registration);
}

Instance instance_of(Id instance) {
  const Guard guard;
  return find_in(holdings<Instance>(guard), instance);
}

void read_element(Id instance, int index, void* value) {
  const std::vector<int> elements = instance_of(instance).elements;
  if (index < 0 || index >= std::ssize(elements)) refuse(Refusal::invalid_index);
  if (value == nullptr) refuse(Refusal::invalid);
  std::memcpy(value, &elements[index], sizeof(int));
}

void copy_elements(Id instance, void* values) {
  const std::vector<int> elements = instance_of(instance).elements;
  if (values == nullptr) refuse(Refusal::invalid);
  std::memcpy(values, elements.data(), elements.size() * sizeof(int));
}

Count timestamp() noexcept {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void publish(Event event, std::span<const int> elements) {
  const Safety safety = needed_safety();
  std::vector<Delivery> deliveries;
  Id instance{};
  {
    const Guard guard(std::nothrow);
    deliveries = deliveries_of(guard, event, safety);
    if (deliveries.empty()) return;
    instance = add_to(holdings<Instance>(guard), {{elements.begin(), elements.end()}, timestamp()});
  }
  for (const Delivery& delivery : deliveries) {
    if (delivery.dropped != 0 && delivery.on_dropped)
      delivery.on_dropped(delivery.dropped, safety, delivery.listener.user_data);
    delivery.listener.on_event(instance, safety);
  }
  const Guard guard(std::nothrow);
  holdings<Instance>(guard).erase(instance);
}

}  // namespace weft::mpi::tool
