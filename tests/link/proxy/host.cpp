#include "link/proxy/host.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include "link/verbs/fake/cards.hpp"

namespace weft::link::proxy {

using fabric::proxy::DaemonOptions;

DaemonOptions options_with(std::vector<std::string> links, const std::string& card) {
  fake::controls().cards = {card};
  return {.settings = {.links = std::move(links), .log = LogLevel::error}, .calls = &fake::calls()};
}

DaemonOptions options_for_kind(std::string_view kind) {
  return options_with({kind == "proxy_tcp" ? "tcp" : "verbs"}, "mlx5_roce");
}

Host::Host(DaemonOptions options) : folder_(testing::TempDir() + "weft-proxy-XXXXXX") {
  EXPECT_NE(::mkdtemp(folder_.data()), nullptr);
  options.path = path();
  daemon_ = fabric::proxy::Daemon::start(std::move(options)).value();
}

Host::~Host() {
  stop();
  EXPECT_EQ(::rmdir(folder_.c_str()), 0) << "the proxy has left its socket behind";
}

Blob address_of(const Link& direct) {
  return WireWriter().put_text(direct.name()).put_sized(direct.address()).take();
}

}  // namespace weft::link::proxy
