#pragma once

#include "dat/adapter.hpp"
#include "dat/station.hpp"

// Turns functions on objects into entries of the table that libdat2 calls. Each part fills in its own.
namespace weft::dat {

void add_adapter_calls(DAT_PROVIDER& table);
void add_event_calls(DAT_PROVIDER& table);
void add_memory_calls(DAT_PROVIDER& table);
void add_endpoint_calls(DAT_PROVIDER& table);
void add_service_point_calls(DAT_PROVIDER& table);
void add_shared_queue_calls(DAT_PROVIDER& table);
void add_transfer_calls(DAT_PROVIDER& table);

/// `address` is the provider's parameter in dat.conf.
[[nodiscard]] DAT_RETURN open_adapter(const DAT_PROVIDER& provider, const std::string& address,
                                      DAT_COUNT queue_length, DAT_EVD_HANDLE* async_events,
                                      DAT_IA_HANDLE* opened) noexcept;
/// For the extensions that take an endpoint.
[[nodiscard]] DAT_RETURN post_extension(DAT_EP_HANDLE endpoint, DAT_EXTENDED_OP operation,
                                        va_list arguments) noexcept;

/// `action` may return a code, or nothing for success.
template <class Action>
DAT_RETURN guarded(const Action& action) noexcept {
  try {
    if constexpr (std::is_void_v<decltype(action())>) {
      action();
      return DAT_SUCCESS;
    } else {
      return action();
    }
  } catch (const Refusal& refusal) {
    return refusal.code;
  } catch (const std::bad_alloc&) {
    return error(DAT_INSUFFICIENT_RESOURCES, DAT_RESOURCE_MEMORY);
  } catch (const std::exception& failure) {
    Log().error(failure.what());
    return error(DAT_INTERNAL_ERROR);
  }
}

template <auto function>
struct Call;

template <class Return, class T, class... Args, Return (*function)(Entry&, T&, Args...)>
struct Call<function> {
  static DAT_RETURN from_c(DAT_HANDLE handle, Args... args) noexcept {
    return guarded([&] {
      T& object = object_of<T>(handle);
      Entry entry = object.station.engine.enter();
      return function(entry, object, args...);
    });
  }
};

template <class Return, std::derived_from<Object> T, class... Args, Return (*function)(T&, Args...)>
struct Call<function> {
  static Return with_entry(Entry& /*entry*/, T& object, Args... args) { return function(object, args...); }
  static constexpr auto from_c = Call<with_entry>::from_c;
};

/// `function` takes the object of the first handle, and before it the entry if it needs that.
template <auto function>
inline constexpr auto call = Call<function>::from_c;

/// Refuses while another object uses it.
template <class T, DAT_RETURN_SUBTYPE in_use = DAT_NO_SUBTYPE>
void free_unused(Entry& entry, T& object) {
  require(!object.is_in_use(), DAT_INVALID_STATE, in_use);
  object.adapter().free(entry, object);
}

}  // namespace weft::dat
