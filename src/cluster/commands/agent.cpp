#include <fmt/core.h>

#include "base/log.hpp"
#include "cluster/commands/clients.hpp"
#include "cluster/commands/console.hpp"

namespace weft::management {
namespace {

// The first try is short, so that a mistake is told soon. The others leave a slow host the time to connect.
constexpr std::uint32_t first_try_ms = 3000;
constexpr std::uint32_t later_tries_ms = 60'000;

// An agent outlasts its troubles, so each is told once. Nor does it end for want of a reader.
class Teller {
 public:
  void warn(const std::string& trouble) {
    if (std::exchange(last_trouble_, trouble) != trouble) Log().warning(trouble);
  }
  void tell(const std::string& news) {
    last_trouble_.clear();
    std::ignore = say(news + "\n");
  }

 private:
  std::string last_trouble_;
};

cluster::Events events_for(const std::string& config_file) {
  const auto teller = std::make_shared<Teller>();
  cluster::Events events;
  events.on_contact = [teller](const cluster::Contact& contact) {
    teller->tell(contact.is_in_contact ? "in contact again" : "lost contact: " + contact.cause);
  };
  if (config_file.empty()) return events;
  events.on_config = [teller, config_file](const Config& config) {
    const Result<> written = replace_file(config_file, config.text);
    written ? teller->tell(fmt::format("configuration {} is in {}", config.version, config_file))
            : teller->warn(written.error().message);
    return static_cast<bool>(written);
  };
  return events;
}

}  // namespace

Result<> run(const AgentArguments& arguments) {
  cluster::MemberOptions options{.servers = arguments.daemons.addresses,
                                 .id = arguments.id,
                                 .type = arguments.type,
                                 .hostname = arguments.hostname,
                                 .key_file = arguments.daemons.key_file,
                                 .join_timeout_ms = first_try_ms};
  for (Teller teller;; options.join_timeout_ms = later_tries_ms) {
    const Result<cluster::Member> member = cluster::Member::join(options, events_for(arguments.config_file));
    if (member) {
      hold_stop_signals();  // Until now there was nothing to leave.
      teller.tell(fmt::format("joined as node {}", options.id));
      while (!await_stop_signal(std::chrono::hours(1))) {
      }
      return {};
    }
    if (member.error().code != Errc::unreachable && member.error().code != Errc::busy) return member.error();
    teller.warn("still trying to join: " + member.error().message);
  }
}

}  // namespace weft::management
