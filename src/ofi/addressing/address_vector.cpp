#include "ofi/addressing/address_vector.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "ofi/endpoints/endpoint.hpp"

namespace weft::ofi {
namespace {

constexpr std::size_t smallest_shared_table = 1024;

const char* print(fid_av* /*vector*/, const void* address, char* buffer, std::size_t* size) noexcept {
  const std::optional<Name> name = name_at(address);
  const std::string text =
      name ? fmt::format("fi_sockaddr_in{}://{}", name->version == 6 ? "6" : "", net::describe(*name))
           : "(not an IP address)";
  const std::size_t room = *size;
  if (copy_out(bytes_at(text.c_str(), text.size() + 1), buffer, size) != 0 && room != 0)
    buffer[room - 1] = '\0';
  return buffer;
}

// Later versions call their three more functions without looking at the table's size.
struct {
  fi_ops_av known;
  std::array<int (*)(), 3> later;
} vector_table{{sizeof(vector_table), Via<&AddressVector::insert>::call,
                Via<&AddressVector::insert_service>::call, Via<&AddressVector::insert_range>::call,
                Via<&AddressVector::remove>::call, Via<&AddressVector::lookup>::call, print, not_offered},
               {not_offered, not_offered, not_offered}};

// The host that is `step` after `node`: by its address if that is numeric, or else by the number that ends
// it.
std::optional<Name> look_up_after(const std::string& node, std::size_t step, const char* service,
                                  int version) {
  if (std::optional<Name> name = look_up(node.c_str(), service, version, true)) {
    for (std::size_t byte = name->version == 4 ? 4 : 16; byte-- > 0; step >>= 8) {
      step += name->ip[byte];
      name->ip[byte] = static_cast<std::uint8_t>(step);
    }
    return name;
  }
  if (step == 0) return look_up(node.c_str(), service, version);
  const std::size_t stem = node.find_last_not_of("0123456789") + 1;
  const auto number = to_number<std::size_t>(std::string_view(node).substr(stem));
  if (!number) return std::nullopt;
  return look_up(fmt::format("{}{:0{}}", node.substr(0, stem), *number + step, node.size() - stem).c_str(),
                 service, version);
}

int problem_with(bool is_good, fi_addr_t index) noexcept {
  if (!is_good) return FI_EADDRNOTAVAIL;
  return index == FI_ADDR_NOTAVAIL ? FI_ENOSPC : 0;
}

ErrorData explain_refusal(int problem) {
  return ErrorData::of({Errc::invalid, problem == FI_ENOSPC ? "the shared address vector is full"
                                                            : "it is not an IP address with a port"});
}

}  // namespace

AddressVector::AddressVector(Domain& domain, const fi_av_attr& attributes, void* context)
    : Object(FI_CLASS_AV, context),
      domain_(domain),
      flags_(attributes.flags),
      context_bits_(attributes.rx_ctx_bits) {
  ops = &vector_table.known;
}

int AddressVector::open(Domain& domain, fi_av_attr* attributes, fid_av** opened, void* context) {
  if ((attributes->flags & ~(FI_EVENT | FI_READ | FI_SYMMETRIC)) != 0) return -FI_EBADFLAGS;
  if (attributes->rx_ctx_bits < 0 || attributes->rx_ctx_bits > 32) return -FI_EINVAL;
  if ((attributes->flags & FI_READ) != 0 && attributes->name == nullptr) return -FI_EINVAL;
  if (attributes->type == FI_AV_UNSPEC) attributes->type = FI_AV_TABLE;
  std::unique_ptr<AddressVector> vector(new AddressVector(domain, *attributes, context));
  return hand_out(vector, opened, attributes->name != nullptr ? vector->share(*attributes) : 0);
}

int AddressVector::share(fi_av_attr& attributes) {
  shared_ = std::make_unique<SharedTable>();
  const std::size_t capacity =
      (flags_ & FI_READ) != 0 ? 0 : std::max(attributes.count, smallest_shared_table);
  if (const int problem = shared_->open(attributes.name, capacity, domain_->patience())) return problem;
  attributes.map_addr = shared_->addresses();
  const Entry entry = domain_->engine().enter();
  const Result<> serving = shared_->serve(domain_->engine().poller());
  return serving ? 0 : refuse(serving.error());
}

AddressVector::~AddressVector() {
  if (events_) events_->remove_all_of(&fid);
  const Entry entry = domain_->engine().enter();
  shared_.reset();
}

int AddressVector::bind(fid_t other, std::uint64_t flags) {
  EventQueue* queue = find<EventQueue>(other);
  if (flags != 0) return -FI_EBADFLAGS;
  const Entry entry = domain_->engine().enter();
  if (queue == nullptr || events_) return -FI_EINVAL;
  events_ = Use(*queue);
  return 0;
}

void AddressVector::fill(std::size_t index, const Name& name) {
  if (index >= slots_.size()) slots_.resize(index + 1);
  if (slots_[index].name) return;
  slots_[index] = {name, index};
  indexes_.emplace(name, index);
}

void AddressVector::catch_up() {
  while (const std::optional<Name> name = shared_ ? shared_->at(imported_) : std::nullopt)
    fill(imported_++, *name);
}

fi_addr_t AddressVector::place(const Name& name) {
  const std::optional<std::size_t> index = shared_           ? shared_->append(name)
                                           : vacant_.empty() ? slots_.size()
                                                             : vacant_.extract(vacant_.begin()).value();
  if (index) fill(*index, name);
  return index.value_or(FI_ADDR_NOTAVAIL);
}

std::optional<Name> AddressVector::name_of(std::uint64_t index) {
  catch_up();
  return index < slots_.size() ? slots_[index].name : std::nullopt;
}

fi_addr_t AddressVector::source_for(const Name& name) {
  catch_up();
  const auto found = indexes_.lower_bound(name);
  return found != indexes_.end() && found->first == name ? slots_[found->second].source : FI_ADDR_NOTAVAIL;
}

int AddressVector::insert_names(const std::vector<std::optional<Name>>& names, fi_addr_t* indexes,
                                std::uint64_t flags, void* context) {
  const bool has_events = (flags_ & FI_EVENT) != 0;
  const bool has_own_ids = (flags & FI_AV_USER_ID) != 0;
  const bool lists_errors = (flags & FI_SYNC_ERR) != 0;
  if ((flags & ~(FI_MORE | FI_SYNC_ERR | FI_AV_USER_ID)) != 0 || (lists_errors && has_events))
    return -FI_EBADFLAGS;
  if ((lists_errors && context == nullptr) || (has_own_ids && indexes == nullptr)) return -FI_EINVAL;
  if ((flags_ & FI_READ) != 0) return -FI_EACCES;
  const Entry entry = domain_->engine().enter();
  if (has_events && !events_) return -FI_ENOEQ;
  int inserted = 0;
  for (std::size_t next = 0; next < names.size(); ++next) {
    const std::optional<Name>& name = names[next];
    const bool is_good = name && is_callable(*name);
    const fi_addr_t index = is_good ? place(*name) : FI_ADDR_NOTAVAIL;
    const int problem = problem_with(is_good, index);
    if (problem == 0) {
      ++inserted;
      if (has_own_ids) slots_[index].source = indexes[next];
    } else if (has_events) {
      events_->add_error(&fid, context, next, problem, explain_refusal(problem));
    }
    if (indexes != nullptr) indexes[next] = index;
    if (lists_errors) static_cast<int*>(context)[next] = problem;
  }
  if (has_events) events_->add(FI_AV_COMPLETE, &fid, context, inserted);
  return has_events ? 0 : inserted;
}

int AddressVector::insert(const void* addresses, std::size_t count, fi_addr_t* indexes, std::uint64_t flags,
                          void* context) {
  if (addresses == nullptr && count != 0) return -FI_EINVAL;
  const int version = version_of(domain_->address_format);
  std::vector<std::optional<Name>> names(count);
  const auto* next = static_cast<const std::byte*>(addresses);
  for (std::optional<Name>& name : names) {
    const bool is_long = version != 0 ? version == 6 : load<sa_family_t>(next) == AF_INET6;
    const std::size_t size = is_long ? sizeof(sockaddr_in6) : sizeof(sockaddr_in);
    name = name_at(std::exchange(next, next + size), size);
  }
  return insert_names(names, indexes, flags, context);
}

int AddressVector::insert_service(const char* node, const char* service, fi_addr_t* index,
                                  std::uint64_t flags, void* context) {
  return insert_range(node, 1, service, 1, index, flags, context);
}

int AddressVector::insert_range(const char* node, std::size_t nodes, const char* service,
                                std::size_t services, fi_addr_t* indexes, std::uint64_t flags,
                                void* context) {
  if (node == nullptr || service == nullptr) return -FI_EINVAL;
  std::vector<std::optional<Name>> names;
  for (std::size_t host = 0; host < nodes; ++host) {
    const std::optional<Name> first = look_up_after(node, host, service, version_of(domain_->address_format));
    for (std::size_t port = 0; port < services; ++port) {
      std::optional<Name>& name =
          names.emplace_back(first && first->port + port <= UINT16_MAX ? first : std::nullopt);
      if (name) name->port += port;
    }
  }
  return insert_names(names, indexes, flags, context);
}

int AddressVector::remove(fi_addr_t* addresses, std::size_t count, std::uint64_t flags) {
  if (flags != 0) return -FI_EBADFLAGS;
  if ((flags_ & FI_READ) != 0) return -FI_EACCES;
  const Entry entry = domain_->engine().enter();
  int problem = 0;
  for (const fi_addr_t address : std::span(addresses, count)) {
    const std::uint64_t index = index_in(address);
    const std::optional<Name> name = name_of(index);
    if (!name) {
      problem = -FI_EINVAL;
      continue;
    }
    auto found = indexes_.lower_bound(*name);
    while (found->second != index) ++found;
    indexes_.erase(found);
    slots_[index].name.reset();
    vacant_.insert(index);
    for (const auto& [number, endpoint] : domain_->endpoints) {
      if (endpoint != nullptr && endpoint->addresses() == this) endpoint->forget_address(index, *name);
    }
  }
  return problem;
}

int AddressVector::lookup(fi_addr_t address, void* buffer, std::size_t* size) {
  const Entry entry = domain_->engine().enter();
  const std::optional<Name> name = name_of(index_in(address));
  if (!name) return -FI_EINVAL;
  std::ignore =
      copy_out(socket_address(*name, domain_->address_format), buffer, size);  // A part will do here.
  return 0;
}

}  // namespace weft::ofi
