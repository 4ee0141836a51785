#include "fabric/links.hpp"

#include <algorithm>

#include "link/shm/shm_link.hpp"
#include "link/tcp/tcp_link.hpp"

namespace weft::fabric {

std::vector<LinkMaker> allowed_links(const Settings& settings) {
  std::vector<LinkMaker> makers{
      {"shm",
       [host = settings.pretend_host](const link::Context& context) { return make_shm_link(context, host); }},
      {"tcp", [options = link::TcpOptions{settings.ports, settings.host_timeout, true}](
                  const link::Context& context) { return make_tcp_link(context, options); }},
  };
  std::erase_if(makers,
                [&](const LinkMaker& maker) { return std::ranges::count(settings.links, maker.name) == 0; });
  return makers;
}

}  // namespace weft::fabric
