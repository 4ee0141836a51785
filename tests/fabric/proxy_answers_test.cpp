// A client of a proxy whose answers make no sense.

#include <gmock/gmock.h>
#include <poll.h>
#include <sys/socket.h>

#include <filesystem>
#include <thread>

#include "base/proxy_call.hpp"
#include "fabric/engine.hpp"
#include "fabric/proxy/errands.hpp"
#include "link/proxy/agent.hpp"

namespace weft::fabric {
namespace {

class GarblingProxy : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_NE(::mkdtemp(folder.data()), nullptr);
    path = folder + "/socket";
    listener = ProxyCall::bind(path).value();
    ASSERT_EQ(::listen(listener.get(), 1), 0);
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  /// To the next caller, each with the memory that a link needs.
  void will_answer(const std::vector<Blob>& answers) {
    server = std::jthread([this, answers] {
      pollfd events{.fd = listener.get(), .events = POLLIN};
      ASSERT_EQ(::poll(&events, 1, 20'000), 1);
      const ProxyCall call(Fd(::accept(listener.get(), nullptr, nullptr)));
      const Fd memory = create_shared_memory("test", sizeof(link::proxy::Layout)).value();
      for (const Blob& answer : answers) {
        if (call.hear()) call.answer(answer, memory.get());
      }
    });
  }

  template <class T>
  static std::string refusal(const Result<T>& result) {
    return !result && result.error().code == Errc::bad_frame ? result.error().message : "";
  }

  std::string why_there_is_no_link(const std::vector<Blob>& answers) {
    will_answer(answers);
    const auto engine = Engine::create({.links = {proxy::link_through(path, {})}});
    if (!engine) return engine.error().message;
    return (*engine)->missing_links().empty() ? "" : (*engine)->missing_links().front().message;
  }

  std::string folder = testing::TempDir() + "weft-proxy-XXXXXX";
  std::string path;
  Fd listener;
  std::jthread server;
};

TEST_F(GarblingProxy, AnAnswerThatIsCutShortIsRefused) {
  const auto is_refused = testing::HasSubstr("the proxy's answer is cut short");
  will_answer({Blob(1)});
  EXPECT_THAT(refusal(proxy::take_side_door(path, {}, {})), is_refused);
  will_answer({Blob(3)});
  EXPECT_THAT(refusal(proxy::open_port(path)), is_refused);
  will_answer({Blob(3)});
  EXPECT_THAT(refusal(proxy::host_interfaces(path)), is_refused);
  will_answer({WireWriter().put_sized(Blob(sizeof(net::Interface) + 1)).take()});
  EXPECT_THAT(refusal(proxy::host_interfaces(path)), is_refused);
  EXPECT_THAT(why_there_is_no_link({Blob(7)}), is_refused);
}

TEST_F(GarblingProxy, GivesNoLinkWithAnAddressThatPeersCouldNotRead) {
  const auto grant = [](Bytes address) {
    WireWriter out;
    link::encode({.max_frame = 500}, out);
    return out.put_sized(address).put_text("tcp").take();
  };
  const Blob opening(8);
  const Blob address = WireWriter().put_text("tcp").put_sized(Blob(4)).take();
  EXPECT_EQ(why_there_is_no_link({opening, grant(address)}), "");
  EXPECT_THAT(why_there_is_no_link({opening, grant(Bytes(address).first(address.size() - 1))}),
              testing::HasSubstr("the proxy's answer is cut short"));
}

}  // namespace
}  // namespace weft::fabric
