// What libfabric loads.

#include <rdma/providers/fi_prov.h>

#include "base/log.hpp"
#include "ofi/domain.hpp"
#include "ofi/endpoints/passive_endpoint.hpp"
#include "ofi/info.hpp"
#include "ofi/queues/event_queue.hpp"

namespace weft::ofi {
namespace {

int open_domain_with_flags(Fabric& fabric, fi_info* info, fid_domain** domain, std::uint64_t flags,
                           void* context) {
  return flags != 0 ? -FI_EBADFLAGS : Domain::open(fabric, info, domain, context);
}

fi_ops_fabric fabric_table{sizeof(fi_ops_fabric),
                           Via<&Domain::open>::call,
                           Via<&PassiveEndpoint::open>::call,
                           Via<&EventQueue::open>::call,
                           Via<&WaitSet::open>::call,
                           Via<&try_wait>::call,
                           Via<&open_domain_with_flags>::call};

int open_fabric(fi_fabric_attr* attributes, fid_fabric** fabric, void* context) noexcept {
  if (attributes->name != provider_name) return -FI_ENODATA;
  *fabric = new (std::nothrow) Fabric(attributes->api_version, context);
  return *fabric != nullptr ? 0 : -FI_ENOMEM;
}

fi_provider provider{.version = FI_VERSION(WEFT_MAJOR, WEFT_MINOR),
                     .fi_version = newest_api,
                     // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is a whole literal.
                     .name = provider_name.data(),
                     .getinfo = get_info,
                     .fabric = open_fabric,
                     // libfabric calls it at exit, after the program's own last words.
                     .cleanup = Station::close_all};

}  // namespace

Fabric::Fabric(std::uint32_t version, void* context) : Object(FI_CLASS_FABRIC, context) {
  ops = &fabric_table;
  api_version = version;
}

void Fabric::keep(std::shared_ptr<Reception> reception) {
  const std::lock_guard lock(mutex_);
  std::erase_if(kept_, [](const std::shared_ptr<Reception>& kept) { return !kept->has_requests(); });
  kept_.push_back(std::move(reception));
}

int refuse(const Error& cause, int number) {
  Log().error(cause.message);
  return -(number != 0 ? number : errno_of(cause.code));
}

}  // namespace weft::ofi

extern "C" [[gnu::visibility("default")]] fi_provider* fi_prov_ini() { return &weft::ofi::provider; }
