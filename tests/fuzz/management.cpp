// The encoding of RPC messages, and what the management daemon makes of its requests and its store.

#include "cluster/daemon/registry.hpp"
#include "fuzz/harness/fuzzer.hpp"

namespace weft::fuzz {
namespace {

using namespace management;
using rpc::detail::encode;

enum class Text : std::uint8_t {
  heartbeat,
  leave,
  register_node,
  unregister_node,
  enable_node,
  disable_node,
  set_tags,
  set_config,
  list_nodes,
  echo,
  stored_entry,  ///< A key, a null and a value, which gets the right checksum.
  silence,
  count
};

template <class Message>
std::optional<Message> decode(const Record& record) {
  std::optional<Message> message = rpc::detail::decode<Message>(record.bytes.data(), record.bytes.size());
  if (!message) return message;
  const auto written = encode(*message);
  const auto again = rpc::detail::decode<Message>(written.data(), written.size());
  require(again && encode(*again) == written, "a message survives being written");
  return message;
}

// As daemon/service.cpp and its Office do, with no threads.
class Daemon {
 public:
  // Returns the answer to a heartbeat.
  std::optional<Answer<Echo>> take(const Record& record) {
    switch (record.as<Text>()) {
      case Text::heartbeat:
        if (auto beat = decode<Heartbeat>(record)) return hear(*beat);
        break;
      case Text::leave:
        return obey(record, &Registry::plan_leave);
      case Text::register_node:
        return obey(record, &Registry::plan_register);
      case Text::unregister_node:
        return obey(record, &Registry::plan_unregister);
      case Text::enable_node:
        return obey(record, &Registry::plan_enable);
      case Text::disable_node:
        return obey(record, &Registry::plan_disable);
      case Text::set_tags:
        return obey(record, &Registry::plan_tags);
      case Text::set_config:
        return obey(record, &Registry::plan_config);
      case Text::list_nodes:
        if (const auto mark = decode<Mark>(record)) std::ignore = encode(registry_.news_since(*mark));
        break;
      case Text::echo:
        show(decode<Answer<Echo>>(record).value_or(Answer<Echo>{}));
        break;
      case Text::stored_entry:
        load(record.text());
        break;
      default:
        for (int second = 0; second < 11; ++second) registry_.sweep(time_ += std::chrono::seconds(1));
    }
    return std::nullopt;
  }

 private:
  bool carry_out(const Plan& plan) {
    if (plan.change) require(registry_.apply(*plan.change, time_), "what is stored can be read");
    return plan.ruling.is_done();
  }

  template <class Request>
  std::nullopt_t obey(const Record& record, Plan (Registry::*plan)(const Request&) const) {
    if (const auto request = decode<Request>(record)) carry_out((registry_.*plan)(*request));
    return std::nullopt;
  }

  Answer<Echo> hear(Heartbeat& beat) {
    if (beat.id == 0 && !beat.sender.daemon_address.empty())
      beat.id = registry_.id_for_daemon(beat.sender.daemon_address);
    const Plan plan = registry_.plan_join(beat);
    return {plan.ruling, carry_out(plan) ? registry_.hear(beat, time_) : Echo{}};
  }

  static void show(const Answer<Echo>& answer) {
    for (const Node& node : answer.value.news.value_or(News{}).nodes) {
      const std::string line = printable(node.hostname) + std::string(name_of(node.status));
      require(std::ranges::none_of(line, [](unsigned char letter) { return letter < ' '; }),
              "text stays text");
    }
  }

  void load(std::string_view entry) {
    const std::string key(entry.substr(0, entry.find('\0')));
    std::string value(entry.substr(std::min(key.size() + 1, entry.size())));
    rpc::detail::put(value, checksum(key, value));
    std::ignore = registry_.load({{key, value}, {std::string(format_key), std::string(format_version)}});
  }

  Instant time_;
  Registry registry_{{}, Log{}, time_};
};

}  // namespace

std::vector<Input> seeds() {
  const Incarnation sender{5, "h\u00f6st", 42, "0.1.0"};
  const Record beat(Text::heartbeat, encode(Heartbeat{1, "storage", sender, 0, Mark{}}));
  const std::string order = encode(NodeOrder{1, "storage", {{"rack", "7"}}});
  const Input life{{Text::register_node, order},
                   {Text::set_tags, order},
                   {Text::set_config, encode(ConfigOrder{"storage", "a = 1"})},
                   beat};
  Daemon daemon;
  std::optional<Answer<Echo>> echo;
  for (const Record& record : life) echo = daemon.take(record);
  require(echo && echo->value.config && echo->value.news, "the seeds are answered in full");
  const std::string node = node_key(1) + '\0' + encode(NodeRecord{"STORAGE", false, {{"a", "b"}}, sender});
  return {life,
          {beat,
           {Text::disable_node, order},
           {Text::enable_node, order},
           Text::silence,
           {Text::unregister_node, order}},
          {beat, {Text::leave, beat.bytes}, {Text::list_nodes, encode(Mark{})}},
          {{Text::heartbeat, encode(Heartbeat{0, "mgmtd", {6, "a", 1, "0.1.0", "tcp://a:1"}})}},
          {{Text::echo, encode(*echo)}},
          {{Text::stored_entry, node},
           {Text::stored_entry, config_key("A") + '\0' + encode(Config{1, "x"})},
           beat}};
}

void run(const Input& input) {
  Daemon daemon;
  for (const Record& record : input) daemon.take(record);
}

}  // namespace weft::fuzz
