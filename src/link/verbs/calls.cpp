#include "link/verbs/calls.hpp"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/bytes.hpp"

namespace weft::link::verbs {
namespace {

bool has_device() {
  const auto folder = own(::opendir("/sys/class/infiniband_verbs"), ::closedir);
  while (const dirent* entry = folder ? ::readdir(folder.get()) : nullptr) {
    if (std::string_view(entry->d_name).starts_with("uverbs")) return true;
  }
  return false;
}

class Library {
 public:
  explicit Library(const char* name) : handle_(::dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) problem_ = ::dlerror();
  }

  template <class Function>
  Function* find(const char* name) const noexcept {
    return handle_ != nullptr ? reinterpret_cast<Function*>(::dlsym(handle_, name)) : nullptr;
  }

  template <class Function>
  void bind(Function*& function, const char* name) {
    function = find<Function>(name);
    if (function == nullptr && problem_.empty()) problem_ = fmt::format("it is too old to have {}", name);
  }

  [[nodiscard]] const std::string& problem() const noexcept { return problem_; }

 private:
  void* handle_;
  std::string problem_;
};

Calls::Manager load_manager() {
  Library library("librdmacm.so.1");
  Calls::Manager calls{};
  library.bind(calls.create_event_channel, "rdma_create_event_channel");
  library.bind(calls.destroy_event_channel, "rdma_destroy_event_channel");
  library.bind(calls.get_event, "rdma_get_cm_event");
  library.bind(calls.ack_event, "rdma_ack_cm_event");
  library.bind(calls.create_id, "rdma_create_id");
  library.bind(calls.destroy_id, "rdma_destroy_id");
  library.bind(calls.set_option, "rdma_set_option");
  library.bind(calls.bind, "rdma_bind_addr");
  library.bind(calls.listen, "rdma_listen");
  library.bind(calls.resolve_address, "rdma_resolve_addr");
  library.bind(calls.resolve_route, "rdma_resolve_route");
  library.bind(calls.connect, "rdma_connect");
  library.bind(calls.accept, "rdma_accept");
  library.bind(calls.reject, "rdma_reject");
  return library.problem().empty() ? calls : Calls::Manager{};
}

std::size_t lockable() {
  __user_cap_header_struct process{.version = _LINUX_CAPABILITY_VERSION_3};
  std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> rights{};
  const bool is_exempt = ::syscall(SYS_capget, &process, rights.data()) == 0 &&
                         (rights[0].effective & CAP_TO_MASK(CAP_IPC_LOCK)) != 0;
  rlimit limit{};
  return is_exempt || ::getrlimit(RLIMIT_MEMLOCK, &limit) != 0 ? SIZE_MAX : limit.rlim_cur;
}

Result<Calls> load() {
  Library library("libibverbs.so.1");
  Calls calls{.lockable = lockable};
  library.bind(calls.get_device_list, "ibv_get_device_list");
  library.bind(calls.free_device_list, "ibv_free_device_list");
  library.bind(calls.open_device, "ibv_open_device");
  library.bind(calls.close_device, "ibv_close_device");
  library.bind(calls.query_device, "ibv_query_device");
  library.bind(calls.query_port, "ibv_query_port");
  library.bind(calls.query_gid, "_ibv_query_gid_ex");
  library.bind(calls.query_pkey, "ibv_query_pkey");
  library.bind(calls.alloc_pd, "ibv_alloc_pd");
  library.bind(calls.dealloc_pd, "ibv_dealloc_pd");
  library.bind(calls.register_memory, "ibv_reg_mr");
  library.bind(calls.deregister_memory, "ibv_dereg_mr");
  library.bind(calls.create_comp_channel, "ibv_create_comp_channel");
  library.bind(calls.destroy_comp_channel, "ibv_destroy_comp_channel");
  library.bind(calls.get_cq_event, "ibv_get_cq_event");
  library.bind(calls.ack_cq_events, "ibv_ack_cq_events");
  library.bind(calls.get_async_event, "ibv_get_async_event");
  library.bind(calls.ack_async_event, "ibv_ack_async_event");
  library.bind(calls.create_cq, "ibv_create_cq");
  library.bind(calls.destroy_cq, "ibv_destroy_cq");
  library.bind(calls.create_srq, "ibv_create_srq");
  library.bind(calls.destroy_srq, "ibv_destroy_srq");
  library.bind(calls.create_qp, "ibv_create_qp");
  library.bind(calls.modify_qp, "ibv_modify_qp");
  library.bind(calls.destroy_qp, "ibv_destroy_qp");
  if (!library.problem().empty()) {
    return fail(Errc::system, fmt::format("this host has an RDMA device, but no usable libibverbs ({}). "
                                          "Install rdma-core 32 or later",
                                          library.problem()));
  }
  prepare_for_forks(library.find<ibv_fork_status()>("ibv_is_fork_initialized"),
                    library.find<int()>("ibv_fork_init"));
  calls.manager = load_manager();
  return calls;
}

}  // namespace

Result<const Calls*> system_calls() {
  // Tests preload a library with this function, to give whole jobs their device.
  if (void* stand_in = ::dlsym(RTLD_DEFAULT, "weft_verbs_stand_in"))
    return reinterpret_cast<const Calls* (*)()>(stand_in)();
  ::dlerror();  // The application must not find our miss there.
  if (!has_device()) return fail(Errc::unreachable, "this host has no RDMA device");
  static const Result<Calls>& loaded = *new Result<Calls>(load());  // Links may outlive static objects.
  return loaded.map([](const Calls& calls) { return &calls; });
}

void prepare_for_forks(ibv_fork_status (*status)(), int (*prepare)()) {
  if (prepare != nullptr && (status == nullptr || status() == IBV_FORK_DISABLED)) prepare();
}

Failure fail_call(std::string_view what, int returned) {
  if (returned != -1) errno = std::abs(returned);  // Some providers return it negated.
  Failure failure = fail_errno(what);
  rlimit limit{};
  if (failure.value().code == Errc::no_memory && ::getrlimit(RLIMIT_MEMLOCK, &limit) == 0 &&
      limit.rlim_cur != RLIM_INFINITY) {
    failure.value().message += fmt::format(" (`ulimit -l` is {}; raise it)", limit.rlim_cur / kib);
  }
  return failure;
}

void make_non_blocking(int fd) noexcept { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

}  // namespace weft::link::verbs
