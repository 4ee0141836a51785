#include "ofi/party.hpp"

#include <unistd.h>

#include <cstring>

#include "support/command.hpp"

namespace weft::test {
namespace {

class Surroundings : public testing::Environment {
  void SetUp() override {
    ::setenv("FI_PROVIDER_PATH", staged("lib/libfabric").c_str(), 1);
    ::setenv("FI_PROVIDER", "weft", 1);
    ::setenv("WEFT_KEY_FILE", key_.c_str(), 1);
  }
  void TearDown() override { ::unlink(key_.c_str()); }

  std::string key_ = testing::TempDir() + "weft-ofi-key-" + std::to_string(::getpid());
};

const auto* const surroundings = testing::AddGlobalTestEnvironment(new Surroundings);

}  // namespace

void must(ssize_t result) {
  if (result < 0) throw std::runtime_error(fi_strerror(static_cast<int>(-result)));
}

Info find_info(const Hints& hints, std::uint32_t version) {
  const Info asked(fi_allocinfo(), fi_freeinfo);
  asked->caps = FI_MSG | FI_TAGGED | FI_RMA | FI_ATOMIC;
  asked->ep_attr->type = FI_EP_RDM;
  if (hints) hints(*asked);
  fi_info* found = nullptr;
  const int result = fi_getinfo(version, "127.0.0.1", nullptr, FI_SOURCE, asked.get(), &found);
  if (result != -FI_ENODATA) must(result);
  return {found, fi_freeinfo};
}

Hints with(std::uint64_t caps) {
  return [caps](fi_info& hints) { hints.caps |= caps; };
}

Party::Party(const Hints& hints, std::uint32_t version) : info(find_info(hints, version)) {
  must(info ? fi_fabric(info->fabric_attr, &fabric, nullptr) : -FI_ENODATA);
  fi_eq_attr waitable{.wait_obj = FI_WAIT_FD};
  must(fi_eq_open(keep(fabric), &waitable, &events, nullptr));
  keep(events);
  must(fi_domain(fabric, info.get(), &domain, nullptr));
  keep(domain);
  addresses = open_addresses({.rx_ctx_bits = 4});
  transmits = open_queue({.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_UNSPEC});
  receives = open_queue({.format = FI_CQ_FORMAT_TAGGED, .wait_obj = FI_WAIT_FD});
  endpoint = open_endpoint();
}

Party::~Party() {
  while (!opened_.empty()) close(opened_.back());
}

void Party::close(fid_t handle) {
  EXPECT_EQ(fi_close(handle), 0) << "class " << handle->fclass;
  std::erase(opened_, handle);
}

fid_ep* Party::open_endpoint(fi_info* from, fid_t also) {
  fid_ep* opened = nullptr;
  must(fi_endpoint(domain, from != nullptr ? from : info.get(), &opened, nullptr));
  must(fi_ep_bind(keep(opened), &addresses->fid, 0));
  must(fi_ep_bind(opened, &events->fid, 0));
  must(fi_ep_bind(opened, &transmits->fid, FI_TRANSMIT));
  must(fi_ep_bind(opened, &receives->fid, FI_RECV));
  if (also != nullptr) must(fi_ep_bind(opened, also, 0));
  must(fi_enable(opened));
  return opened;
}

fid_cq* Party::open_queue(fi_cq_attr attributes) {
  fid_cq* opened = nullptr;
  must(fi_cq_open(domain, &attributes, &opened, this));
  return keep(opened);
}

fid_cntr* Party::open_counter(fi_cntr_attr attributes) {
  fid_cntr* opened = nullptr;
  must(fi_cntr_open(domain, &attributes, &opened, nullptr));
  // Endpoints that are open already may be bound to it, so it goes after them.
  opened_.insert(std::ranges::find(opened_, &addresses->fid), &opened->fid);
  return opened;
}

fid_av* Party::open_addresses(fi_av_attr attributes) {
  fid_av* opened = nullptr;
  must(fi_av_open(domain, &attributes, &opened, nullptr));
  return keep(opened);
}

fid_mr* Party::expose(void* memory, std::size_t size, std::uint64_t key, std::uint64_t access) {
  fid_mr* opened = nullptr;
  must(fi_mr_reg(domain, memory, size, access, 0, key, 0, &opened, nullptr));
  return keep(opened);
}

sockaddr_in Party::name_of(fid_t handle) {
  sockaddr_in address{};
  std::size_t size = sizeof address;
  must(fi_getname(handle, &address, &size));
  return address;
}

fi_addr_t Party::meet(const sockaddr_in& other) const {
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  must(fi_av_insert(addresses, &other, 1, &address, 0, nullptr) - 1);
  return address;
}

Done Party::next_of(fid_cq* queue) {
  Done done{};
  auto* entry = static_cast<fi_cq_err_entry*>(&done);
  if (const ssize_t result = fi_cq_sreadfrom(queue, entry, 1, &done.source, nullptr, patience);
      result != -FI_EAVAIL) {
    must(result);
    return done;
  }
  must(fi_cq_readerr(queue, entry, 0));
  done.why = fi_cq_strerror(queue, done.prov_errno, done.err_data, nullptr, 0);
  return done;
}

std::string text_of(std::size_t size) {
  std::string text(size, ' ');
  for (std::size_t place = 0; place < size; ++place)
    text[place] = static_cast<char>('!' + (place + place / 89 + size) % 89);
  return text;
}

}  // namespace weft::test
