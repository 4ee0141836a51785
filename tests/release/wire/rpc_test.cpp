#include <gtest/gtest.h>
#include <unistd.h>
#include <weft/rpc/abi.h>

#include "joining/standalone.hpp"
#include "release/wire/recorded.hpp"

namespace weft::recorded {
namespace {

// An engine between a real client and a real server. It compares each letter, and passes on the recorded one.
class RpcVersion1 : public testing::Test {
 protected:
  static constexpr std::uint64_t context = 0x63'7072'7466'6577;
  static constexpr std::int64_t timeout = 0x10'0000'0000;

  RpcVersion1() {
    settings.key_file = testing::TempDir() + "weft-wire-key-" + std::to_string(::getpid());
    middle = joining::make_standalone(settings, "tcp://127.0.0.1:0").value();
    const weft_rpc_options options{sizeof options, 1, 8, 1, 0x1000, 100 * timeout, settings.key_file.c_str()};
    EXPECT_EQ(weft_rpc_listen("tcp://127.0.0.1:0", &options, &server) + weft_rpc_open(&options, &client), 0);
    const auto echo = [](void* /*state*/, weft_rpc_incoming* call, const void* body, std::size_t size) {
      weft_rpc_reply(call, weft_rpc_sink_size(call) == 0 ? 0 : WEFT_FAILED, body, size);
    };
    EXPECT_EQ(
        weft_rpc_serve(server, "echo", 4, echo, [](void* /*state*/) {}, nullptr) + weft_rpc_start(server), 0);
    fabric::Entry entry = middle.engine->enter();
    joining::Dial dial;
    dial.start(*middle.engine, weft_rpc_address(server), middle.key);
    middle.engine->wait(entry, dial);
    middle.engine->add_peer(dial.answer().value());
  }

  ~RpcVersion1() override {
    middle.engine.reset();
    weft_rpc_close_client(client);
    weft_rpc_close_server(server);
    ::unlink(settings.key_file.c_str());
  }

  weft_rpc_pending* call(std::size_t sink_size = 0) {
    const std::string door = middle.door.text();
    const weft_rpc_request request{sizeof request, door.data(), door.size(), "echo",      4,        "hi", 2,
                                   timeout,        nullptr,     0,           sink.data(), sink_size};
    return weft_rpc_call(client, &request);
  }

  void say(fabric::PeerId to, std::string_view head, std::string_view body = {}) const {
    const std::string bytes = bytes_in(body);
    fabric::Send send{};
    send.envelope = {context,
                     load<std::uint64_t>(std::as_bytes(std::span<const char>(bytes_in(head))).data()),
                     fabric::stamped_source};
    send.data = fabric::Buffer::of(bytes.data(), bytes.size());
    send.peer = to;
    fabric::Entry entry = middle.engine->enter();
    middle.engine->post(send);
    middle.engine->wait(entry, send);
  }

  // A `?` stands for any digit.
  void expect(fabric::PeerId from, std::string_view head, std::string_view body = {}) const {
    Blob letter(100);
    fabric::Receive receive{};
    receive.pattern = {context, 0, UINT64_MAX, static_cast<std::int32_t>(from)};
    receive.data = {letter.data(), letter.size()};
    fabric::Entry entry = middle.engine->enter();
    middle.engine->post(receive);
    middle.engine->wait(entry, receive);
    letter.resize(receive.message.size);
    const std::string wanted = digits_in(head) + digits_in(body);
    std::string heard = digits_of(bytes_of(receive.message.envelope.tag)) + digits_of(letter);
    for (std::size_t at = 0; at < std::min(heard.size(), wanted.size()); ++at) {
      if (wanted[at] == '?') heard[at] = '?';
    }
    EXPECT_EQ(heard, wanted);
  }

  void relay(fabric::PeerId from, std::string_view head, std::string body = {}) const {
    expect(from, head, body);
    std::ranges::replace(body, '?', '1');
    say(from == the_client ? the_server : the_client, head, body);
  }

  static std::string outcome_of(weft_rpc_pending* pending) {
    const void* body = nullptr;
    std::size_t size = 0;
    const int error = weft_rpc_wait(pending, &body, &size);
    std::string text = error != 0 ? weft_last_error() : std::string(static_cast<const char*>(body), size);
    weft_rpc_free(pending);
    return text;
  }

  static constexpr fabric::PeerId the_server{0};
  static constexpr fabric::PeerId the_client{1};
  Settings settings = read_settings(environ).value();
  joining::Standalone middle;
  weft_rpc_server* server = nullptr;
  weft_rpc_client* client = nullptr;
  std::array<char, 8> sink{};
};

TEST_F(RpcVersion1, EveryLetter) {
  const std::string time_left(16, '?');
  weft_rpc_pending* pending = call();
  relay(the_client, "00000000 01000000", "01000000");
  relay(the_server, "00000000 02000000", "01000000 02000000 0010000000000000");
  relay(the_client, "00000000 03000000", time_left + "04000000 00000000 6563686f 6869");
  relay(the_server, "00000000 05000000", "6869");
  EXPECT_EQ(outcome_of(pending), "hi");

  const std::string bulk = std::string(48, '0') + std::string(16, '?') + "0800000000000000 0000000000000000";
  pending = call(sink.size());
  relay(the_client, "00000000 03000000", "0000000010000000 04000000 01000000" + bulk + "6563686f 6869");
  relay(the_server, "00000000 06000000", "11 6869");
  EXPECT_TRUE(outcome_of(pending).ends_with(": hi"));

  pending = call();
  expect(the_client, "00000000 03000000", "0000000010000000 04000000 00000000 6563686f 6869");
  weft_rpc_free(pending);
  relay(the_client, "00000000 04000000");
  for (const fabric::PeerId end : {the_client, the_server}) {
    say(end, "00000000 07000000");
    expect(end, "00000000 08000000");
  }
}

}  // namespace
}  // namespace weft::recorded
