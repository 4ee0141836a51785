#include "fabric/links.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/text.hpp"
#include "fabric/proxy/errands.hpp"
#include "link/proxy/proxy_link.hpp"
#include "link/shm/shm_link.hpp"
#include "link/tcp/tcp_link.hpp"
#include "link/verbs/verbs_link.hpp"

namespace weft::fabric {
namespace {

bool allows(const Settings& settings, std::string_view name) {
  return std::ranges::count(settings.links, name) != 0;
}

}  // namespace

std::vector<LinkMaker> network_links(const Settings& settings, bool has_launcher,
                                     const link::verbs::Options& verbs_options) {
  const auto tcp = [options = link::TcpOptions{settings.ports, settings.host_timeout, has_launcher}](
                       const link::Context& context) { return make_tcp_link(context, options); };
  const bool is_counted_on =
      settings.links == std::vector<std::string>{"verbs"} || !verbs_options.settings.devices.empty();
  const auto verbs = [=](const link::Context& context) {
    return make_verbs_link(context, verbs_options, tcp).map_error([&](Error why) {
      if (is_counted_on && why.code == Errc::unreachable) why.code = Errc::invalid;
      return why;
    });
  };
  std::vector<LinkMaker> makers{{"verbs", verbs}, {"tcp", tcp}};
  std::erase_if(makers, [&](const LinkMaker& maker) { return !allows(settings, maker.name); });
  return makers;
}

std::vector<LinkMaker> allowed_links(const Settings& settings, bool has_launcher) {
  std::vector<LinkMaker> makers =
      network_links(settings, has_launcher, {.settings = settings.rdma, .log = {settings.log}});
  const std::string path = proxy_for(settings);
  // The proxy link takes their place. With no WEFT_PROXY it only says so, and only if there is no other way
  // out.
  if (allows(settings, "proxy") && (!path.empty() || makers.empty()))
    makers = {proxy::link_through(path, proxy::Wishes::of(settings, has_launcher))};
  const auto shm = [host = settings.pretend_host](const link::Context& context) {
    return make_shm_link(context, host);
  };
  if (allows(settings, "shm")) makers.insert(makers.begin(), {"shm", shm});
  return makers;
}

std::string proxy_for(const Settings& settings) {
  return std::string(allows(settings, "proxy") ? look_up(environ, "WEFT_PROXY") : "");
}

std::string proxy_of(const Links& links) {
  const auto found = std::ranges::find_if(links, [](const auto& link) { return link->name() == "proxy"; });
  return found != links.end() ? link::proxy::grant_of(**found).path : "";
}

std::string details_of(const link::Link& link) {
  if (link.name() == "proxy") return link::proxy::grant_of(link).details;
  return link.name() == "verbs" ? link::verbs::details_of(link) : "";
}

}  // namespace weft::fabric
