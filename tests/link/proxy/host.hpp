#pragma once

#include <array>

#include "fabric/proxy/daemon.hpp"
#include "fabric/proxy/errands.hpp"

namespace weft::link::proxy {

/// For the rig: a proxy over tcp, and one over fake cards.
inline const std::array<std::string, 2> kinds{"proxy_tcp", "proxy_rdma"};
[[nodiscard]] fabric::proxy::DaemonOptions options_for_kind(std::string_view kind);

/// For a proxy with these links, on a host with that fake card.
[[nodiscard]] fabric::proxy::DaemonOptions options_with(std::vector<std::string> links,
                                                        const std::string& card);

/// A proxy on threads of this process, with its socket in a folder of its own.
class Host : Pinned {
 public:
  explicit Host(fabric::proxy::DaemonOptions options);
  ~Host();

  [[nodiscard]] std::string path() const { return folder_ + "/socket"; }
  [[nodiscard]] fabric::LinkMaker link_for(const fabric::proxy::Wishes& wishes) const {
    return fabric::proxy::link_through(path(), wishes);
  }
  [[nodiscard]] std::vector<fabric::proxy::ClientStatus> clients() const {
    return fabric::proxy::status(path()).value();
  }
  void stop() { daemon_.reset(); }

 private:
  std::string folder_;
  std::unique_ptr<fabric::proxy::Daemon> daemon_;
};

/// What a proxy link dials to reach that direct link.
[[nodiscard]] Blob address_of(const Link& direct);

}  // namespace weft::link::proxy
