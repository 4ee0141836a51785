#pragma once

#include "ofi/queues/counter.hpp"

namespace weft::ofi {

/// An engine's key for one of libfabric's. Theirs may be zero, and is never all ones.
[[nodiscard]] constexpr fabric::RegionKey region_key(std::uint64_t key) noexcept {
  return static_cast<fabric::RegionKey>(key + 1);
}

/// Only memory that peers may reach needs one, so any other is a mere handle.
class MemoryRegion final : public Object<fid_mr> {
 public:
  static fi_ops_mr registration_table;

  static int open(Domain& domain, const fi_mr_attr* attributes, std::uint64_t flags, fid_mr** opened);
  ~MemoryRegion() override;

  int bind(fid_t other, std::uint64_t flags) override;
  int control(int command, void* argument) override;

  /// Counts a peer's access. False if it cannot have taken place.
  [[nodiscard]] bool note(const AccessNews& access);

 private:
  MemoryRegion(Domain& domain, const fi_mr_attr& attributes);

  [[nodiscard]] int expose(MutableBytes memory);

  Use<Domain> domain_;
  Use<Counter> writes_;
  std::uint64_t access_;
  std::uint64_t start_ = 0;  // As peers address it.
  std::uint64_t size_ = 0;
  bool is_exposed_ = false;
};

}  // namespace weft::ofi
