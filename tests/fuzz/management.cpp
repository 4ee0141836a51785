// The encoding of RPC messages, and what the management daemon makes of its requests, its store and
// etcd's replies.

#include "cluster/daemon/etcd_gateway.hpp"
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
  etcd,  ///< As the first record, it makes each of the others a reply, whose code says what its status is.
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

constexpr std::array statuses{200, 200, 400, 404};
std::span<const Record> replies;  // That etcd has yet to give.

// As a Candidate does. Returns how many entries it has loaded.
std::size_t campaign_at_etcd(std::span<const Record> given) {
  using namespace std::chrono_literals;
  replies = given;
  const std::unique_ptr<Store> store = open_etcd("nowhere", 5s).value();
  std::size_t entries = 0;
  for (Term term = Term::none; !replies.empty();) {
    const Instant asked = now();
    const Result<Standing> standing = store->campaign("tcp://a:1");
    if (!standing) continue;
    require(standing->next_campaign >= asked && standing->next_campaign <= now() + 24h, "it campaigns again");
    if (std::exchange(term, standing->term) == standing->term || term == Term::none) continue;
    const Result<Contents> contents = store->load();
    if (contents) entries += contents->size();
    const std::array<Change, 2> changes{{{"a", "b"}, {"c"}}};
    if (!contents || !store->write(term, changes)) store->resign();
  }
  return entries;
}

// In the words of etcd 3.4: a daemon takes over, loads two pages, writes, renews, and finds another in
// office.
Input reign_at_etcd() {
  Input input{Text::etcd};
  for (const std::string_view reply :
       {R"({"header":{"revision":"1"}})", R"({"ID":"7","TTL":"4"})",
        R"({"header":{"revision":"2"},"succeeded":true})",
        R"({"kvs":[{"key":"L3dlZnQvZGF0YS9mb3JtYXQ=","value":"MQ=="}],"more":true,"count":"2"})",
        R"({"kvs":[{"key":"L3dlZnQvZGF0YS9ub2Rlcy8x","value":"AAAA"}],"count":"1"})", R"({"succeeded":true})",
        R"({"kvs":[{"create_revision":"2","value":"dGNwOi8vYTox","lease":"7"}]})",
        R"({"result":{"ID":"7","TTL":"4"}})",
        R"({"kvs":[{"create_revision":"9","value":"dGNwOi8vYjox","lease":"8"}]})", "{}"})
    input.emplace_back(0, reply);
  require(campaign_at_etcd(std::span(input).subspan(1)) != 0, "the seed loads the store");
  return input;
}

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
          reign_at_etcd(),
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
  if (input.front().as<Text>() == Text::etcd) {
    campaign_at_etcd(std::span(input).subspan(1));
    return;
  }
  Daemon daemon;
  for (const Record& record : input) daemon.take(record);
}

}  // namespace weft::fuzz

// This takes the place of etcd_gateway.cpp, so that the fuzzer has no HTTP client at all.
namespace weft::management {

EtcdGateway::EtcdGateway(std::vector<std::string> members, std::atomic<std::size_t>& turn, Duration timeout)
    : members_(std::move(members)), turn_(turn), timeout_(timeout), curl_(nullptr, nullptr) {}

// NOLINTNEXTLINE(readability-convert-member-functions-to-static): the real one is not.
Result<EtcdGateway::Response> EtcdGateway::post(std::string_view /*path*/, const std::string& /*body*/) {
  if (fuzz::replies.empty()) return problem(Errc::unreachable, "etcd has no more to say");
  const fuzz::Record& reply = std::exchange(fuzz::replies, fuzz::replies.subspan(1)).front();
  return Response{fuzz::statuses[reply.code % fuzz::statuses.size()], std::string(reply.text())};
}

}  // namespace weft::management
