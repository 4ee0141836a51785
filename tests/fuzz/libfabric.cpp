// The letters and messages between two endpoints of the libfabric provider. The first record's code says
// whether they are connected ones.

#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_rma.h>
#include <rdma/fi_tagged.h>
#include <rdma/providers/fi_prov.h>

#include "fuzz/harness/stage.hpp"
#include "ofi/info.hpp"

extern "C" fi_provider* fi_prov_ini();

namespace weft::fuzz {
namespace {

// Twice this, and one more for the second end.
enum Action : std::uint8_t {
  send,
  send_tagged,
  receive,
  receive_tagged,
  write,
  connect,
  reject,
  close,
  actions
};

void must(ssize_t result) { require(result >= 0, "the provider opens"); }

fi_info* make_info(fi_ep_type type) {
  fi_ep_attr endpoint{.type = type};
  const fi_info hints{
      .caps = FI_MSG | FI_TAGGED | FI_RMA | FI_RMA_EVENT | (type == FI_EP_RDM ? FI_SOURCE : 0),
      .ep_attr = &endpoint};
  fi_info* info = nullptr;
  must(fi_prov_ini()->getinfo(FI_VERSION(1, 17), "127.0.0.1", nullptr, FI_SOURCE, &hints, &info));
  info->fabric_attr->api_version = FI_VERSION(1, 17);
  return info;
}

class Party : Pinned {
 public:
  explicit Party(bool is_connected) : is_connected_(is_connected) {
    static const std::array infos{make_info(FI_EP_RDM), make_info(FI_EP_MSG)};
    info_ = infos[is_connected ? 1 : 0];
    fi_eq_attr events{};
    fi_cq_attr completions{.format = FI_CQ_FORMAT_TAGGED};
    fi_av_attr addresses{};
    must(fi_prov_ini()->fabric(info_->fabric_attr, &fabric_, nullptr));
    must(fi_eq_open(keep(fabric_), &events, &events_, nullptr));
    keep(events_);
    must(fi_domain(fabric_, info_, &domain_, nullptr));
    must(fi_cq_open(keep(domain_), &completions, &completions_, nullptr));
    keep(completions_);
    must(fi_av_open(domain_, &addresses, &addresses_, nullptr));
    keep(addresses_);
    fid_mr* region = nullptr;
    must(fi_mr_reg(domain_, memory_.data(), memory_.size(), FI_REMOTE_WRITE, 0, 7, 0, &region, nullptr));
    keep(region);
    if (!is_connected) open_endpoint(info_);
  }

  ~Party() {
    close_endpoint();
    for (; !opened_.empty(); opened_.pop_back()) require(fi_close(opened_.back()) == 0, "all can be closed");
  }

  void listen() {
    must(fi_passive_ep(fabric_, info_, &listener_, nullptr));
    must(fi_pep_bind(keep(listener_), &events_->fid, 0));
    must(fi_listen(listener_));
  }

  void meet(const Party& other) {
    std::size_t size = sizeof other_;
    must(fi_getname(is_connected_ ? &other.listener_->fid : &other.endpoint_->fid, &other_, &size));
    if (!is_connected_) must(fi_av_insert(addresses_, &other_, 1, &peer_, 0, nullptr));
  }

  void act(int action) {
    rejects_ |= action == reject;
    if (action == close) close_endpoint();
    if (action == connect && is_connected_ && endpoint_ == nullptr && listener_ == nullptr) {
      open_endpoint(info_);
      fi_connect(endpoint_, &other_, "hello", 5);
    }
    if (endpoint_ == nullptr) return;
    void* data = memory_.data();
    if (action == send) fi_senddata(endpoint_, data, 8, nullptr, 1, peer_, nullptr);
    if (action == send_tagged) fi_tsenddata(endpoint_, data, 40, nullptr, UINT64_MAX, peer_, 3, nullptr);
    if (action == receive) fi_recv(endpoint_, data, 32, nullptr, FI_ADDR_UNSPEC, nullptr);
    if (action == receive_tagged) fi_trecv(endpoint_, data, 32, nullptr, FI_ADDR_UNSPEC, 3, 0, nullptr);
    if (action == write) fi_writedata(endpoint_, data, 8, nullptr, 5, peer_, 0, 7, nullptr);
  }

  void read_queues() {
    for (ssize_t result = 0; result != -FI_EAGAIN;) {
      fi_cq_err_entry entry{};
      fi_addr_t source = 0;
      result = fi_cq_readfrom(completions_, &entry, 1, &source);
      if (result == -FI_EAVAIL) fi_cq_readerr(completions_, &entry, 0);
    }
    for (ssize_t result = 0; result != -FI_EAGAIN;) {
      alignas(fi_eq_cm_entry) std::array<std::byte, 2 * kib> room;
      std::uint32_t event = 0;
      fi_eq_err_entry error{};
      result = fi_eq_read(events_, &event, room.data(), room.size(), 0);
      if (result == -FI_EAVAIL) fi_eq_readerr(events_, &error, 0);
      if (result > 0 && event == FI_CONNREQ)
        answer(ofi::Info(reinterpret_cast<fi_eq_cm_entry*>(room.data())->info));
    }
  }

 private:
  template <class Object>
  Object* keep(Object* object) {
    opened_.push_back(&object->fid);
    return object;
  }

  void open_endpoint(fi_info* from) {
    must(fi_endpoint(domain_, from, &endpoint_, nullptr));
    if (!is_connected_) must(fi_ep_bind(endpoint_, &addresses_->fid, 0));
    must(fi_ep_bind(endpoint_, &events_->fid, 0));
    must(fi_ep_bind(endpoint_, &completions_->fid, FI_TRANSMIT | FI_RECV));
    must(fi_enable(endpoint_));
  }

  void close_endpoint() {
    if (endpoint_ != nullptr) fi_close(&std::exchange(endpoint_, nullptr)->fid);
  }

  void answer(const ofi::Info& request) {
    if (rejects_ || endpoint_ != nullptr) {
      fi_reject(listener_, request->handle, "no", 2);
      return;
    }
    open_endpoint(request.get());
    fi_accept(endpoint_, "yes", 3);
  }

  bool is_connected_;
  bool rejects_ = false;
  fi_info* info_;
  Blob memory_ = Blob(64);
  std::vector<fid_t> opened_;
  fid_fabric* fabric_ = nullptr;
  fid_eq* events_ = nullptr;
  fid_domain* domain_ = nullptr;
  fid_cq* completions_ = nullptr;
  fid_av* addresses_ = nullptr;
  fid_pep* listener_ = nullptr;
  fid_ep* endpoint_ = nullptr;
  sockaddr_in other_{};
  fi_addr_t peer_ = FI_ADDR_UNSPEC;
};

struct Programs {
  explicit Programs(bool is_connected) : parties{Party(is_connected), Party(is_connected)} {
    is_connected ? parties[0].listen() : parties[0].meet(parties[1]);
    parties[1].meet(parties[0]);
  }

  void act(std::uint8_t choice) {
    for (Party& party : parties) party.read_queues();
    parties[choice % 2].act(choice / 2 % actions);
  }

  std::array<Party, 2> parties;
};

constexpr std::uint8_t first(Action action) { return 2 * action; }
constexpr std::uint8_t second(Action action) { return 2 * action + 1; }

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all;
  for (const std::uint8_t is_connected : {0, 1}) {
    for (const std::vector<std::uint8_t>& script : std::vector<std::vector<std::uint8_t>>{
             {second(connect), first(receive), second(send), first(send_tagged), second(receive_tagged),
              second(write), first(close), second(send)},
             {first(reject), second(connect), first(receive), second(send_tagged), second(close)}}) {
      Stage stage;
      Programs programs(is_connected != 0);
      all.push_back(stage.rehearse(is_connected, script, [&](auto action) { programs.act(action); }));
    }
  }
  return all;
}

void run(const Input& input) {
  Stage stage;
  Programs programs(input.front().code % 2 != 0);
  stage.perform(input, [&](auto action) { programs.act(action); });
  for (Party& party : programs.parties) party.read_queues();
}

}  // namespace weft::fuzz
