// What libdat2 finds in the library.

#include <cstdarg>
#include <map>
#include <mutex>

#include "dat/calls.hpp"

namespace weft::dat {
namespace {

/// One line of dat.conf.
struct Registration {
  DAT_PROVIDER table;
  std::string address;
};

// Handles point at the tables, so none is ever removed.
class Registrations {
 public:
  const DAT_PROVIDER& add(const char* name, const char* address, const DAT_PROVIDER& table) {
    const std::lock_guard lock(mutex_);
    const auto [entry, is_new] = by_name_.try_emplace(name, Registration{table, address});
    if (is_new) entry->second.table.device_name = entry->first.c_str();
    return entry->second.table;
  }

  const Registration& at(const char* name) {
    const std::lock_guard lock(mutex_);
    const auto found = by_name_.find(name);
    require(found != by_name_.end(), DAT_PROVIDER_NOT_FOUND, DAT_NAME_NOT_REGISTERED);
    return found->second;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Registration> by_name_;
};

Registrations& registrations() {
  static auto* const all = new Registrations;
  return *all;
}

DAT_RETURN open_by_name(DAT_NAME_PTR name, DAT_COUNT queue_length, DAT_EVD_HANDLE* async_events,
                        DAT_IA_HANDLE* opened) noexcept {
  return guarded([&] {
    const Registration& registration = registrations().at(name);
    return open_adapter(registration.table, registration.address, queue_length, async_events, opened);
  });
}

const DAT_PROVIDER& table_of(DAT_HANDLE handle) noexcept { return *static_cast<Handle*>(handle)->provider; }

DAT_RETURN open_to_query(DAT_NAME_PTR name, va_list arguments) noexcept {
  auto* opened = va_arg(arguments, DAT_IA_HANDLE*);
  const auto mask = va_arg(arguments, DAT_IA_ATTR_MASK);
  auto* attributes = va_arg(arguments, DAT_IA_ATTR*);
  const auto provider_mask = va_arg(arguments, DAT_PROVIDER_ATTR_MASK);
  auto* provider_attributes = va_arg(arguments, DAT_PROVIDER_ATTR*);
  if (opened == nullptr) return error(DAT_INVALID_PARAMETER, DAT_INVALID_ARG2);

  DAT_EVD_HANDLE no_events = DAT_EVD_ASYNC_EXISTS;
  if (const DAT_RETURN failure = open_by_name(name, 0, &no_events, opened)) return failure;
  const DAT_PROVIDER& table = table_of(*opened);
  const DAT_RETURN outcome =
      table.ia_query_func(*opened, nullptr, mask, attributes, provider_mask, provider_attributes);
  if (outcome != DAT_SUCCESS) table.ia_close_func(*opened, DAT_CLOSE_ABRUPT_FLAG);
  return outcome;
}

DAT_RETURN run_extension(DAT_HANDLE handle, DAT_EXTENDED_OP operation, va_list arguments) noexcept {
  // For this one, libdat2 passes the adapter's name in place of a handle.
  if (operation == DAT_IB_OPEN_QUERY_OP) return open_to_query(static_cast<DAT_NAME_PTR>(handle), arguments);
  if (operation == DAT_IB_CLOSE_QUERY_OP)
    return table_of(handle).ia_close_func(handle, DAT_CLOSE_ABRUPT_FLAG);
  return post_extension(handle, operation, arguments);
}

template <class... Args>
void leave_out(DAT_RETURN (*&entry)(Args...)) noexcept {
  entry = [](Args... /*arguments*/) { return error(DAT_NOT_IMPLEMENTED); };
}

DAT_PROVIDER make_table() {
  DAT_PROVIDER table{.ia_open_func = open_by_name, .handle_extendedop_func = run_extension};
  for (const auto add : {add_adapter_calls, add_event_calls, add_memory_calls, add_endpoint_calls,
                         add_service_point_calls, add_shared_queue_calls, add_transfer_calls}) {
    add(table);
  }
  // libdat2 exports no function that leads to these.
  [](auto&... entries) { (leave_out(entries), ...); }(
      table.csp_create_func, table.csp_query_func, table.csp_free_func, table.ep_common_connect_func,
      table.rmr_create_for_ep_func, table.ep_post_send_with_invalidate_func,
      table.ep_post_rdma_read_to_rmr_func, table.cno_fd_create_func, table.cno_trigger_func,
      table.ia_ha_related_func);
  return table;
}

}  // namespace
}  // namespace weft::dat

// After a failure here, libdat2 tells the program that there is no such provider.
extern "C" [[gnu::visibility("default")]] void dat_provider_init(const DAT_PROVIDER_INFO* info,
                                                                 const char* parameters) {
  using namespace weft::dat;
  guarded([&] {
    const char* address = parameters != nullptr ? parameters : "";
    return ::dat_registry_add_provider(&registrations().add(info->ia_name, address, make_table()), info);
  });
}

extern "C" [[gnu::visibility("default")]] void dat_provider_fini(const DAT_PROVIDER_INFO* info) {
  using namespace weft::dat;
  guarded([&] { return ::dat_registry_remove_provider(&registrations().at(info->ia_name).table, info); });
}
