#include "ofi/memory_region.hpp"

namespace weft::ofi {
namespace {

int register_vector(Domain& domain, const iovec* parts, std::size_t count, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** opened,
                    void* context) {
  const fi_mr_attr attributes{parts, count, access, offset, key, context};
  return MemoryRegion::open(domain, &attributes, flags, opened);
}

int register_buffer(Domain& domain, const void* buffer, std::size_t size, std::uint64_t access,
                    std::uint64_t offset, std::uint64_t key, std::uint64_t flags, fid_mr** opened,
                    void* context) {
  const iovec part{const_cast<void*>(buffer), size};
  return register_vector(domain, &part, 1, access, offset, key, flags, opened, context);
}

bool has_mode(const Domain& domain, int bit) noexcept {
  return (domain.memory_mode & (FI_MR_BASIC | bit)) != 0;
}

}  // namespace

fi_ops_mr MemoryRegion::registration_table{sizeof(fi_ops_mr), Via<&register_buffer>::call,
                                           Via<&register_vector>::call, Via<&MemoryRegion::open>::call};

MemoryRegion::MemoryRegion(Domain& domain, const fi_mr_attr& attributes)
    : Object(FI_CLASS_MR, attributes.context), domain_(domain), access_(attributes.access) {
  mem_desc = static_cast<fid_mr*>(this);
  key = has_mode(domain, FI_MR_PROV_KEY) ? make_random<std::uint64_t>() / 2 : attributes.requested_key;
}

int MemoryRegion::open(Domain& domain, const fi_mr_attr* attributes, std::uint64_t flags, fid_mr** opened) {
  if ((flags & ~FI_RMA_EVENT) != 0) return -FI_EBADFLAGS;
  if (attributes->iov_count > 1 || attributes->offset != 0) return -FI_EINVAL;
  // Before 1.5 the structure ended at the context. `iface` counts only in a domain with FI_HMEM.
  if (domain.api_version() >= FI_VERSION(1, 5) && attributes->auth_key_size != 0) return -FI_EINVAL;
  const iovec part = attributes->iov_count == 1 ? attributes->mr_iov[0] : iovec{};
  std::unique_ptr<MemoryRegion> region(new MemoryRegion(domain, *attributes));
  if ((attributes->access & (FI_REMOTE_READ | FI_REMOTE_WRITE)) != 0) {
    if (const int problem = region->expose({static_cast<std::byte*>(part.iov_base), part.iov_len}))
      return problem;
  }
  if (domain.reports_registrations) domain.events->add(FI_MR_COMPLETE, &region->fid, attributes->context, 0);
  return hand_out(region, opened);
}

int MemoryRegion::expose(MutableBytes memory) {
  if (key == FI_KEY_NOTAVAIL) return -FI_EKEYREJECTED;
  fabric::Engine& engine = domain_->engine();
  const Entry entry = engine.enter();
  // Null with every byte is how a program opens all its memory, and then offsets are addresses too.
  const bool is_by_address = has_mode(*domain_, FI_MR_VIRT_ADDR) || memory.data() == nullptr;
  const fabric::RegionOptions options{.is_writable = (access_ & FI_REMOTE_WRITE) != 0,
                                      .is_sparse = is_by_address,
                                      .is_readable = (access_ & FI_REMOTE_READ) != 0,
                                      .key = region_key(key)};
  if (!engine.expose(memory, options)) return -FI_ENOKEY;
  is_exposed_ = true;
  if (is_by_address && !engine.attach(options.key, memory)) return -FI_EINVAL;
  start_ = is_by_address ? std::bit_cast<std::uint64_t>(memory.data()) : 0;
  size_ = memory.size();
  domain_->regions[key] = this;
  return 0;
}

MemoryRegion::~MemoryRegion() {
  if (domain_->reports_registrations) domain_->events->remove_all_of(&fid);
  if (!is_exposed_) return;
  const Entry entry = domain_->engine().enter();
  domain_->engine().withdraw(region_key(key));
  domain_->regions.erase(key);
}

int MemoryRegion::bind(fid_t other, std::uint64_t flags) {
  // Every endpoint of the domain reaches the region anyway.
  if (other != nullptr && (other->fclass == FI_CLASS_EP || other->fclass == FI_CLASS_SEP)) return 0;
  Counter* counter = find<Counter>(other);
  if (counter == nullptr) return -FI_EINVAL;
  if (&counter->domain() != domain_.get()) return -FI_EDOMAIN;
  if (flags != FI_REMOTE_WRITE) return -FI_EBADFLAGS;
  const Entry entry = domain_->engine().enter();
  if (writes_) return -FI_EINVAL;
  writes_ = Use(*counter);
  return 0;
}

int MemoryRegion::control(int command, void* argument) {
  if (command == FI_ENABLE || command == FI_REFRESH) return 0;
  if (command != FI_GET_RAW_MR) return -FI_ENOSYS;
  const auto& raw = *static_cast<struct fi_mr_raw_attr*>(argument);
  *raw.base_addr = start_;
  return copy_out(bytes_of(key), raw.raw_key, raw.key_size);
}

bool MemoryRegion::note(const AccessNews& access) {
  const std::uint64_t direction = access.flags & (FI_REMOTE_READ | FI_REMOTE_WRITE);
  if ((direction & ~access_) != 0 || !fits(access.address - start_, access.size, size_)) return false;
  if (writes_ && (direction & FI_REMOTE_WRITE) != 0) writes_->count(access.size);
  return true;
}

}  // namespace weft::ofi
