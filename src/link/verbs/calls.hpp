#pragma once

#include <infiniband/verbs.h>
#include <rdma/rdma_cma.h>

#include <memory>

#include "base/error.hpp"

namespace weft::link::verbs {

/// All that the link asks of libibverbs and librdmacm, which it does not link to. Posting and polling are not
/// here: those are inline calls through a device's own table. Tests supply a device of their own this way.
struct Calls {
  decltype(&::ibv_get_device_list) get_device_list;
  decltype(&::ibv_free_device_list) free_device_list;
  decltype(&::ibv_open_device) open_device;
  decltype(&::ibv_close_device) close_device;
  decltype(&::ibv_query_device) query_device;
  int (*query_port)(ibv_context*, std::uint8_t, ibv_port_attr*);
  decltype(&::_ibv_query_gid_ex) query_gid;
  decltype(&::ibv_query_pkey) query_pkey;
  decltype(&::ibv_alloc_pd) alloc_pd;
  decltype(&::ibv_dealloc_pd) dealloc_pd;
  ibv_mr* (*register_memory)(ibv_pd*, void*, std::size_t, int);
  decltype(&::ibv_dereg_mr) deregister_memory;
  decltype(&::ibv_create_comp_channel) create_comp_channel;
  decltype(&::ibv_destroy_comp_channel) destroy_comp_channel;
  decltype(&::ibv_get_cq_event) get_cq_event;
  decltype(&::ibv_ack_cq_events) ack_cq_events;
  decltype(&::ibv_get_async_event) get_async_event;
  decltype(&::ibv_ack_async_event) ack_async_event;
  decltype(&::ibv_create_cq) create_cq;
  decltype(&::ibv_destroy_cq) destroy_cq;
  decltype(&::ibv_create_srq) create_srq;
  decltype(&::ibv_destroy_srq) destroy_srq;
  decltype(&::ibv_create_qp) create_qp;
  decltype(&::ibv_modify_qp) modify_qp;
  decltype(&::ibv_destroy_qp) destroy_qp;
  /// How many bytes the process may lock in all, or SIZE_MAX.
  std::size_t (*lockable)();

  /// Only iWARP needs these. All are null if there is no librdmacm.
  struct Manager {
    decltype(&::rdma_create_event_channel) create_event_channel;
    decltype(&::rdma_destroy_event_channel) destroy_event_channel;
    decltype(&::rdma_get_cm_event) get_event;
    decltype(&::rdma_ack_cm_event) ack_event;
    decltype(&::rdma_create_id) create_id;
    decltype(&::rdma_destroy_id) destroy_id;
    decltype(&::rdma_set_option) set_option;
    decltype(&::rdma_bind_addr) bind;
    decltype(&::rdma_listen) listen;
    decltype(&::rdma_resolve_addr) resolve_address;
    decltype(&::rdma_resolve_route) resolve_route;
    decltype(&::rdma_connect) connect;
    decltype(&::rdma_accept) accept;
    decltype(&::rdma_reject) reject;
  } manager;
};

/// Loads the libraries, for good. On a host with no RDMA device it loads nothing, and the code is
/// `unreachable`.
[[nodiscard]] Result<const Calls*> system_calls();

/// An older kernel gives a parent that forks new pages, and leaves the device with the old ones. Either call
/// is null if the library lacks it.
void prepare_for_forks(ibv_fork_status (*status)(), int (*prepare)());

/// Gives an object of either library back with the call that goes with it.
template <class Object, class Return = int>
struct Release {
  void operator()(Object* object) const noexcept { call(object); }
  Return (*call)(Object*) = nullptr;
};
template <class Object, class Return = int>
using Owned = std::unique_ptr<Object, Release<Object, Return>>;

template <class Object, class Return>
[[nodiscard]] Owned<Object, Return> own(Object* object, Return (*release)(Object*)) noexcept {
  return {object, {release}};
}

/// Like fail_errno(), for calls that return the number or set errno. It names `ulimit -l` where that may be
/// why.
[[nodiscard]] Failure fail_call(std::string_view what, int returned = -1);

/// Events are read only when the poller says so, and it may be wrong.
void make_non_blocking(int fd) noexcept;

}  // namespace weft::link::verbs
