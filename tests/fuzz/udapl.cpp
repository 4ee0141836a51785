// The requests, signals and messages between two stations of the uDAPL provider.

#include <arpa/inet.h>
#include <dat2/udat.h>

#include "fuzz/harness/stage.hpp"

extern "C" void dat_provider_init(const DAT_PROVIDER_INFO* info, const char* parameters);

namespace weft::fuzz {
namespace {

// Twice this, and one more for the second end.
enum Action : std::uint8_t { connect, reject, send, receive, write, read, disconnect, reset, actions };

constexpr DAT_CONN_QUAL qualifier = 20'000;

void must(DAT_RETURN code) { require(code == DAT_SUCCESS, "the provider opens"); }

char* adapter_name() {
  static DAT_PROVIDER_INFO info{"fuzz", DAT_VERSION_MAJOR, DAT_VERSION_MINOR, DAT_THREADSAFE};
  [[maybe_unused]] static const bool is_registered = (dat_provider_init(&info, "127.0.0.1"), true);
  return info.ia_name;
}

// A window's addresses travel, so they must be what they were when the seeds were made.
std::array<std::array<std::byte, 64>, 2> memories;

class Party : Pinned {
 public:
  explicit Party(int number) : memory_(memories[number]) {
    // Adapters with the same settings would share one station.
    ::setenv("WEFT_HOST_TIMEOUT", number == 0 ? "1000" : "1001", 1);
    DAT_EVD_HANDLE async = DAT_HANDLE_NULL;
    must(dat_ia_open(adapter_name(), 8, &async, &adapter_));
    DAT_PZ_HANDLE zone = nullptr;
    must(::dat_pz_create(adapter_, &zone));
    const auto streams =
        static_cast<DAT_EVD_FLAGS>(DAT_EVD_CR_FLAG | DAT_EVD_CONNECTION_FLAG | DAT_EVD_DTO_FLAG);
    must(::dat_evd_create(adapter_, 64, DAT_HANDLE_NULL, streams, &events_));
    DAT_SRQ_HANDLE shared = nullptr;
    DAT_SRQ_ATTR sizes{8, 1, 0};
    must(::dat_srq_create(adapter_, zone, &sizes, &shared));
    DAT_LMR_HANDLE window = nullptr;
    DAT_LMR_CONTEXT context = 0;
    must(::dat_lmr_create(adapter_, DAT_MEM_TYPE_VIRTUAL, {.for_va = memory_.data()}, memory_.size(), zone,
                          DAT_MEM_PRIV_ALL_FLAG, DAT_VA_TYPE_VA, &window, &context, &offered.rmr_context,
                          nullptr, nullptr));
    own_ = {reinterpret_cast<DAT_VADDR>(memory_.data()), 16, context};
    offered = {own_.virtual_address, own_.segment_length, offered.rmr_context};
    if (number != 0) {
      must(::dat_ep_create(adapter_, zone, events_, events_, events_, nullptr, &endpoint_));
      return;
    }
    must(::dat_ep_create_with_srq(adapter_, zone, events_, events_, events_, shared_ = shared, nullptr,
                                  &endpoint_));
    DAT_PSP_HANDLE point = nullptr;
    must(::dat_psp_create(adapter_, qualifier, events_, DAT_PSP_CONSUMER_FLAG, &point));
  }

  // libdat2 then complains that no dat.conf names the adapter.
  ~Party() { ::dat_ia_close(adapter_, DAT_CLOSE_ABRUPT_FLAG); }

  void act(int action, DAT_RMR_TRIPLET far) {
    constexpr DAT_COMPLETION_FLAGS usual = DAT_COMPLETION_DEFAULT_FLAG;
    sockaddr_in host{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    rejects_ |= action == reject;
    if (action == connect) {
      ::dat_ep_connect(endpoint_, reinterpret_cast<sockaddr*>(&host), qualifier, DAT_TIMEOUT_INFINITE, 5,
                       memory_.data(), DAT_QOS_BEST_EFFORT, DAT_CONNECT_DEFAULT_FLAG);
    }
    if (action == send) ::dat_ep_post_send(endpoint_, 1, &own_, {}, usual);
    if (action == receive && shared_ != nullptr) ::dat_srq_post_recv(shared_, 1, &own_, {});
    if (action == receive && shared_ == nullptr) ::dat_ep_post_recv(endpoint_, 1, &own_, {}, usual);
    if (action == write) ::dat_ep_post_rdma_write(endpoint_, 1, &own_, {}, &far, usual);
    if (action == read) ::dat_ep_post_rdma_read(endpoint_, 1, &own_, {}, &far, usual);
    if (action == disconnect) ::dat_ep_disconnect(endpoint_, DAT_CLOSE_GRACEFUL_FLAG);
    if (action == reset) ::dat_ep_reset(endpoint_);
  }

  void read_events() {
    for (DAT_EVENT event; ::dat_evd_dequeue(events_, &event) == DAT_SUCCESS;) {
      if (event.event_number == DAT_CONNECTION_REQUEST_EVENT)
        answer(event.event_data.cr_arrival_event_data.cr_handle);
      if (event.event_number == DAT_DTO_COMPLETION_EVENT ||
          event.event_number == DAT_CONNECTION_REQUEST_EVENT)
        continue;
      check_private_data(event.event_data.connect_event_data);
    }
  }

  DAT_RMR_TRIPLET offered{};

 private:
  static void check_private_data(const auto& news) {
    require(news.private_data_size <= 256, "private data keeps to the adapter's limit");
  }

  void answer(DAT_CR_HANDLE request) {
    DAT_CR_PARAM caller{};
    must(::dat_cr_query(request, DAT_CR_FIELD_ALL, &caller));
    check_private_data(caller);
    if (rejects_ || ::dat_cr_accept(request, endpoint_, 3, memory_.data()) != DAT_SUCCESS)
      ::dat_cr_reject(request, 2, memory_.data());
  }

  MutableBytes memory_;
  DAT_IA_HANDLE adapter_ = nullptr;
  DAT_EVD_HANDLE events_ = nullptr;
  DAT_EP_HANDLE endpoint_ = nullptr;
  DAT_SRQ_HANDLE shared_ = nullptr;
  DAT_LMR_TRIPLET own_{};
  bool rejects_ = false;
};

struct Programs {
  void act(std::uint8_t choice) {
    for (Party& party : parties) party.read_events();
    parties[choice % 2].act(choice / 2 % actions, parties[1 - choice % 2].offered);
  }

  std::array<Party, 2> parties{Party(0), Party(1)};
};

constexpr std::uint8_t first(Action action) { return 2 * action; }
constexpr std::uint8_t second(Action action) { return 2 * action + 1; }

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all;
  for (const std::vector<std::uint8_t>& script : std::vector<std::vector<std::uint8_t>>{
           {second(connect), first(receive), second(send), first(send), second(receive), second(disconnect)},
           {second(connect), first(receive), second(write), first(read), first(disconnect), second(reset)},
           {first(reject), second(connect), first(receive), second(reset)}}) {
    Stage stage;
    Programs programs;
    all.push_back(stage.rehearse(0, script, [&](auto action) { programs.act(action); }));
  }
  return all;
}

void run(const Input& input) {
  Stage stage;
  Programs programs;
  stage.perform(input, [&](auto action) { programs.act(action); });
  for (Party& party : programs.parties) party.read_events();
}

}  // namespace weft::fuzz
