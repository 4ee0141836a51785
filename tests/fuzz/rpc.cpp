// The letters between an RPC client and a server. No handler runs: `management` has the requests' bodies.

#include <weft/rpc/abi.h>

#include "fuzz/harness/stage.hpp"
#include "rpc/letters.hpp"

namespace weft::fuzz {
namespace {

enum Action : std::uint8_t { call, call_with_bulk, call_at_length, call_unknown, cancel, free, actions };

constexpr std::int64_t hour = 3'600'000'000'000;

class Programs {
 public:
  Programs() {
    const weft_rpc_options options{sizeof options, 1, 8, 1, 4000, hour};
    require(
        weft_rpc_listen("tcp://stage:1", &options, &server_) == 0 && weft_rpc_open(&options, &client_) == 0,
        "both ends open");
    weft_rpc_serve(server_, "echo", 4, nullptr, [](void* /*state*/) {}, nullptr);
  }

  ~Programs() {
    weft_rpc_close_client(client_);
    for (weft_rpc_pending* pending : calls_) {
      const void* body = nullptr;
      std::size_t size = 0;
      if (weft_rpc_wait(pending, &body, &size) == 0) touch({static_cast<const std::byte*>(body), size});
      weft_rpc_free(pending);
    }
    weft_rpc_stop(server_, 0);
    weft_rpc_close_server(server_);
  }

  void act(std::uint8_t choice) {
    const int action = choice % actions;
    if (action < cancel) start_call(action);
    if (action == cancel && !calls_.empty()) weft_rpc_cancel(calls_.back());
    if (action == free && !calls_.empty()) {
      weft_rpc_free(calls_.back());
      calls_.pop_back();
    }
  }

 private:
  void start_call(int action) {
    const std::size_t bulk = action == call_with_bulk ? 64 : 0;
    const weft_rpc_request request{sizeof request,
                                   "stage",
                                   5,
                                   action == call_unknown ? "none" : "echo",
                                   4,
                                   memory_.data(),
                                   action == call_at_length ? memory_.size() : 8,
                                   hour,
                                   memory_.data(),
                                   bulk,
                                   &memory_[64],
                                   bulk};
    calls_.push_back(weft_rpc_call(client_, &request));
  }

  weft_rpc_server* server_ = nullptr;
  weft_rpc_client* client_ = nullptr;
  std::vector<weft_rpc_pending*> calls_;
  Blob memory_ = Blob(2100);
};

// What a handler would have made of the first call, for the client's end.
Record reply_like(Record welcome) {
  const rpc::Head head{0, rpc::Kind::reply};
  store(&welcome.bytes[sizeof(std::uint64_t) + offsetof(fabric::EagerHeader, tag)], head);
  return welcome;
}

}  // namespace

std::vector<Input> seeds() {
  std::vector<Input> all;
  for (const std::vector<std::uint8_t>& script :
       std::vector<std::vector<std::uint8_t>>{{call, call_unknown, call_with_bulk, call, cancel, free},
                                              {call_at_length, cancel, call_unknown}}) {
    Stage stage;
    Programs programs;
    Input& input = all.emplace_back(stage.rehearse(0, script, [&](auto action) { programs.act(action); }));
    input.push_back(reply_like(input[3]));
  }
  return all;
}

void run(const Input& input) {
  Stage stage;
  Programs programs;
  stage.perform(input, [&](auto action) { programs.act(action); });
}

}  // namespace weft::fuzz
