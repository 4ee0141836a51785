#pragma once

#include <map>
#include <set>

#include "ofi/addressing/shared_table.hpp"
#include "ofi/domain.hpp"

namespace weft::ofi {

/// Names by index, for a map as for a table. An insert calls nobody: an endpoint does that on first use.
class AddressVector final : public Object<fid_av> {
 public:
  static int open(Domain& domain, fi_av_attr* attributes, fid_av** opened, void* context);
  ~AddressVector() override;

  [[nodiscard]] Domain& domain() const noexcept { return *domain_; }

  /// An address holds an index, and in its top bits that of a receive context.
  [[nodiscard]] std::uint64_t index_in(fi_addr_t address) const noexcept {
    return address << context_bits_ >> context_bits_;
  }
  [[nodiscard]] std::uint32_t context_in(fi_addr_t address) const noexcept {
    return context_bits_ == 0 ? 0 : address >> (64 - context_bits_);
  }

  // These need the engine held.
  [[nodiscard]] std::optional<Name> name_of(std::uint64_t index);
  /// What a completion gives as the source: the index, the user's own id for it, or FI_ADDR_NOTAVAIL.
  [[nodiscard]] fi_addr_t source_for(const Name& name);

  int bind(fid_t other, std::uint64_t flags) override;
  int insert(const void* addresses, std::size_t count, fi_addr_t* indexes, std::uint64_t flags,
             void* context);
  int insert_service(const char* node, const char* service, fi_addr_t* index, std::uint64_t flags,
                     void* context);
  int insert_range(const char* node, std::size_t nodes, const char* service, std::size_t services,
                   fi_addr_t* indexes, std::uint64_t flags, void* context);
  int remove(fi_addr_t* addresses, std::size_t count, std::uint64_t flags);
  int lookup(fi_addr_t address, void* buffer, std::size_t* size);

 private:
  struct Slot {
    std::optional<Name> name;
    fi_addr_t source;
  };

  AddressVector(Domain& domain, const fi_av_attr& attributes, void* context);

  [[nodiscard]] int share(fi_av_attr& attributes);
  int insert_names(const std::vector<std::optional<Name>>& names, fi_addr_t* indexes, std::uint64_t flags,
                   void* context);
  [[nodiscard]] fi_addr_t place(const Name& name);
  void fill(std::size_t index, const Name& name);
  void catch_up();

  Use<Domain> domain_;
  Use<EventQueue> events_;
  std::uint64_t flags_;
  int context_bits_;
  std::vector<Slot> slots_;
  std::set<std::size_t> vacant_;
  std::multimap<Name, std::size_t, ByName> indexes_;
  std::unique_ptr<SharedTable> shared_;
  std::size_t imported_ = 0;  // Of the shared table's entries.
};

}  // namespace weft::ofi
