#include "fabric/links.hpp"

#include <algorithm>

#include "link/shm/shm_link.hpp"
#include "link/tcp/tcp_link.hpp"
#include "link/verbs/verbs_link.hpp"

namespace weft::fabric {

std::vector<LinkMaker> allowed_links(const Settings& settings, bool has_launcher) {
  const auto shm = [host = settings.pretend_host](const link::Context& context) {
    return make_shm_link(context, host);
  };
  const auto tcp = [options = link::TcpOptions{settings.ports, settings.host_timeout, has_launcher}](
                       const link::Context& context) { return make_tcp_link(context, options); };
  const bool is_counted_on =
      settings.links == std::vector<std::string>{"verbs"} || !settings.rdma.devices.empty();
  const auto verbs = [=, options = link::verbs::Options{.settings = settings.rdma, .log = {settings.log}}](
                         const link::Context& context) {
    return make_verbs_link(context, options, tcp).map_error([&](Error why) {
      if (is_counted_on && why.code == Errc::unreachable) why.code = Errc::invalid;
      return why;
    });
  };
  std::vector<LinkMaker> makers{{"shm", shm}, {"verbs", verbs}, {"tcp", tcp}};
  std::erase_if(makers,
                [&](const LinkMaker& maker) { return std::ranges::count(settings.links, maker.name) == 0; });
  return makers;
}

std::string details_of(const link::Link& link) {
  return link.name() == "verbs" ? link::verbs::details_of(link) : "";
}

}  // namespace weft::fabric
