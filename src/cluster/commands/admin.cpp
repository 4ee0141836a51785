#include <fmt/core.h>

#include <thread>

#include "base/log.hpp"
#include "cluster/commands/clients.hpp"
#include "cluster/commands/console.hpp"
#include "cluster/commands/listing.hpp"
#include "cluster/follower.hpp"

namespace weft::management {
namespace {

constexpr Duration watch_period = std::chrono::milliseconds(200);

class Admin {
 public:
  Admin(const AdminArguments& given, Follower& follower) : given_(given), follower_(follower) {}

  Result<> run() {
    const std::string& command = given_.command;
    if (command == "list-nodes") return list();
    if (command == "get-config") return show_config();
    if (command == "set-config") return change_config();
    if (command == "register-node")
      return change(register_node, "is registered as " + in_capitals(given_.type));
    if (command == "unregister-node") return change(unregister_node, "is unregistered");
    if (command == "enable-node") return change(enable_node, "is enabled");
    if (command == "disable-node") return change(disable_node, "is disabled");
    return change(set_tags, "has its new tags");
  }

 private:
  [[nodiscard]] Instant deadline() const {
    return now() + std::chrono::round<Duration>(std::chrono::duration<double>(given_.timeout));
  }

  Result<> list() {
    for (bool is_first = true;; is_first = false) {
      const Result<News> news = follower_.ask(list_nodes, {}, deadline());
      if (!news) return news.error();
      Result<> shown =
          say(given_.as_json ? as_json(news->nodes) : (is_first ? "" : "\n") + as_table(news->nodes));
      if (shown && given_.watches) shown = await_change(news->mark);
      if (!shown || !given_.watches) return shown;
    }
  }

  // It outlasts a time with no primary.
  Result<> await_change(Mark mark) {
    for (;;) {
      std::this_thread::sleep_for(watch_period);
      const Result<News> news = follower_.ask(list_nodes, mark, deadline());
      if (news && news->mark != mark) return {};
      if (!news && news.error().code != Errc::unreachable) return news.error();
      if (!news) Log().warning(news.error().message);
    }
  }

  Result<> show_config() {
    const Result<Config> config = follower_.ask(get_config, given_.type, deadline());
    if (!config) return config.error();
    return say(given_.as_json ? as_json(in_capitals(given_.type), *config) : config->text);
  }

  Result<> change_config() {
    Result<std::string> text = read_file(given_.file, largest_config);
    if (!text) return text.error();
    const Result<std::uint64_t> version =
        follower_.order(set_config, {given_.type, std::move(*text)}, deadline());
    if (!version) return version.error();
    return say(fmt::format("the configuration of {} is at version {}\n", in_capitals(given_.type), *version));
  }

  Result<> change(Order<NodeOrder> what, std::string_view effect) {
    NodeOrder order{given_.id, given_.type};
    for (const std::string& tag : given_.tags) {
      const std::size_t sign = tag.find('=');
      if (sign == std::string::npos)
        return problem(Errc::invalid, fmt::format("'{}' is not NAME=VALUE", printable(tag)));
      order.tags[tag.substr(0, sign)] = tag.substr(sign + 1);
    }
    const Result<std::uint64_t> done = follower_.order(what, order, deadline());
    return done ? say(fmt::format("node {} {}\n", given_.id, effect)) : done.error();
  }

  const AdminArguments& given_;
  Follower& follower_;
};

}  // namespace

Result<> run(const AdminArguments& arguments) {
  Result<Follower> follower =
      Follower::open(arguments.daemons.addresses, arguments.daemons.key_file, [](Instant time) {
        std::this_thread::sleep_until(time);
        return true;
      });
  return follower ? Admin(arguments, *follower).run() : follower.error();
}

}  // namespace weft::management
