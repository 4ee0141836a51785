#include <fmt/core.h>
#include <sodium/utils.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "cluster/daemon/etcd_gateway.hpp"
#include "cluster/daemon/store.hpp"

namespace weft::management {
namespace {

using namespace std::chrono_literals;
using nlohmann::json;

constexpr Duration standby_poll = 100ms;
// etcd looks for expired leases twice a second, and then a standby must notice and load the store.
constexpr std::chrono::seconds takeover_time = 1s;
constexpr int renewals_per_lease = 5;
constexpr Duration campaign_timeout = 1s;
constexpr Duration data_timeout = 5s;
// A longer lease is taken for this, so that the clock can count to its end.
constexpr std::chrono::seconds longest_lease = 24h;
// The store has no bound, but etcd takes no entry above 1.5 MiB, which is 2 MiB in base64.
constexpr std::size_t entries_per_page = 50;
static_assert(entries_per_page * (2 << 20) < EtcdGateway::largest_reply);
constexpr long http_ok = 200;
constexpr long http_not_found = 404;

std::string to_base64(std::string_view bytes) {
  std::string text(::sodium_base64_encoded_len(bytes.size(), sodium_base64_VARIANT_ORIGINAL), '\0');
  ::sodium_bin2base64(text.data(), text.size(), reinterpret_cast<const unsigned char*>(bytes.data()),
                      bytes.size(), sodium_base64_VARIANT_ORIGINAL);
  text.pop_back();
  return text;
}

// The gateway leaves out what is empty or zero, and writes long numbers as strings.
const json& member_of(const json& object, const char* name) {
  static const json absent;
  const auto found = object.find(name);
  return found != object.end() ? *found : absent;
}

std::string text_in(const json& object, const char* name) {
  const json& text = member_of(object, name);
  return text.is_string() ? text.get<std::string>() : "";
}

std::int64_t number_in(const json& object, const char* name) {
  return to_number<std::int64_t>(text_in(object, name)).value_or(0);
}

std::string bytes_in(const json& object, const char* name) {
  const std::string text = text_in(object, name);
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  std::ignore = ::sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                                    text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL);
  bytes.resize(size);
  return bytes;
}

Result<json> post(EtcdGateway& gateway, std::string_view path, const json& request) {
  const auto response = gateway.post(path, request.dump());
  if (!response) return response.error();
  json answer = json::parse(response->body, nullptr, false);
  if (response->status == http_ok && answer.is_object()) return answer;
  if (response->status == http_not_found && path == "lease/revoke") return json::object();
  return problem(Errc::unreachable, fmt::format("etcd answers with status {}: {}", response->status,
                                                printable(response->body.substr(0, 200))));
}

// The primary is whoever has made the key PREFIX/primary, which goes with that daemon's lease. The revision
// that made it is the term, and every write is a transaction on the condition that the key is still that one.
class EtcdStore final : public Store {
 public:
  EtcdStore(std::string name, const std::vector<std::string>& members, const std::string& prefix,
            Duration lease)
      : name_(std::move(name)),
        primary_key_(to_base64(prefix + "/primary")),
        data_prefix_(prefix + "/data/"),
        lease_seconds_(std::chrono::floor<std::chrono::seconds>(lease - takeover_time).count()),
        campaigner_(members, turn_, campaign_timeout),
        loader_(members, turn_, data_timeout),
        writer_(members, turn_, data_timeout) {}

  [[nodiscard]] std::string name() const override { return name_; }
  [[nodiscard]] bool is_shared() const noexcept override { return true; }

  Result<Standing> campaign(const std::string& address) override {
    if (term_ == Term::none && lease_ != 0) resign();
    const Result<json> found = post(campaigner_, "kv/range", {{"key", primary_key_}});
    if (!found) return found.error();
    const json& keys = member_of(*found, "kvs");
    const bool is_held = keys.is_array() && !keys.empty();
    if (is_held && term_ != Term::none && Term{number_in(keys[0], "create_revision")} == term_)
      return renew();
    term_ = Term::none;
    if (!is_held) return take_over(address);
    return standby_of(number_in(keys[0], "lease") == lease_ ? "" : bytes_in(keys[0], "value"));
  }

  void resign() override {
    term_ = Term::none;
    if (lease_ != 0 && post(campaigner_, "lease/revoke", {{"ID", std::to_string(lease_)}})) lease_ = 0;
  }

  // Only a later primary could write between two pages, and then our first write fails.
  Result<Contents> load() override {
    std::string end = data_prefix_;
    ++end.back();
    Contents contents;
    for (std::string from = data_prefix_;;) {
      const Result<json> page = post(loader_, "kv/range",
                                     {{"key", to_base64(from)},
                                      {"range_end", to_base64(end)},
                                      {"limit", std::to_string(entries_per_page)}});
      if (!page) return page.error();
      const std::size_t had = contents.size();
      for (const json& entry : member_of(*page, "kvs"))
        contents[bytes_in(entry, "key").erase(0, data_prefix_.size())] = bytes_in(entry, "value");
      if (member_of(*page, "more") != true) return contents;
      if (contents.size() == had)
        return problem(Errc::unreachable, "etcd says that it has more entries, but gives none");
      from = data_prefix_ + contents.rbegin()->first + '\0';
    }
  }

  Result<> write(Term term, std::span<const Change> changes) override {
    json steps = json::array();
    for (const auto& [key, value] : changes) {
      json step{{"key", to_base64(data_prefix_ + key)}};
      if (value) step["value"] = to_base64(*value);
      steps.push_back({{value ? "request_put" : "request_delete_range", std::move(step)}});
    }
    const Result<json> answer = post(writer_, "kv/txn", transaction(term, std::move(steps)));
    if (!answer) return answer.error();
    if (member_of(*answer, "succeeded") != true) return problem(Errc::denied, "its lease has ended");
    return {};
  }

 private:
  static Standing standby_of(std::string primary) {
    return {.primary = std::move(primary), .next_campaign = now() + standby_poll};
  }

  // etcd counts from when it hears of the lease, which is after `asked`.
  [[nodiscard]] Standing reigning(Instant asked, std::int64_t seconds) const {
    const Duration lease = std::clamp(std::chrono::seconds(seconds), 0s, longest_lease);
    return {.term = term_, .until = asked + lease, .next_campaign = asked + lease / renewals_per_lease};
  }

  [[nodiscard]] json transaction(Term term, json steps) const {
    const json condition{{"key", primary_key_},
                         {"target", "CREATE"},
                         {"result", "EQUAL"},
                         {"create_revision", std::to_string(static_cast<std::int64_t>(term))}};
    return {{"compare", json::array({condition})}, {"success", std::move(steps)}};
  }

  Result<Standing> renew() {
    const Instant asked = now();
    const Result<json> answer = post(campaigner_, "lease/keepalive", {{"ID", std::to_string(lease_)}});
    if (!answer) return answer.error();
    if (!answer->contains("result")) return problem(Errc::unreachable, "etcd has not renewed the lease");
    const std::int64_t seconds = number_in(member_of(*answer, "result"), "TTL");
    if (seconds > 0) return reigning(asked, seconds);
    term_ = Term::none;
    return standby_of("");
  }

  Result<Standing> take_over(const std::string& address) {
    const Instant asked = now();
    const Result<json> lease = post(campaigner_, "lease/grant", {{"TTL", std::to_string(lease_seconds_)}});
    if (!lease) return lease.error();
    lease_ = number_in(*lease, "ID");
    if (lease_ == 0) return problem(Errc::unreachable, "etcd has granted no lease");
    const json put{{"key", primary_key_}, {"value", to_base64(address)}, {"lease", std::to_string(lease_)}};
    const Result<json> answer =
        post(campaigner_, "kv/txn", transaction(Term::none, json::array({json{{"request_put", put}}})));
    if (!answer) return answer.error();
    if (member_of(*answer, "succeeded") != true) return standby_of("");
    term_ = Term{number_in(member_of(*answer, "header"), "revision")};
    return reigning(asked, number_in(*lease, "TTL"));
  }

  const std::string name_;
  const std::string primary_key_;  // In base64.
  const std::string data_prefix_;
  const std::int64_t lease_seconds_;
  std::atomic<std::size_t> turn_ = 0;
  EtcdGateway campaigner_;
  EtcdGateway loader_;
  EtcdGateway writer_;
  std::int64_t lease_ = 0;
  Term term_ = Term::none;
};

bool is_host_and_port(std::string_view member) {
  const std::size_t colon = member.rfind(':');
  return colon != 0 && colon != std::string_view::npos &&
         to_number<std::uint16_t>(member.substr(colon + 1)) &&
         member.find_first_of(" @?#") == std::string_view::npos;
}

}  // namespace

Result<std::unique_ptr<Store>> open_etcd(std::string_view place, Duration lease) {
  const std::string name = fmt::format("etcd://{}", place);
  const std::string_view hosts = place.substr(0, place.find('/'));
  std::vector<std::string> members;
  for (const std::string_view host : split(hosts, ',')) {
    const bool lacks_port = host.ends_with(']') || host.find(':') == std::string_view::npos;
    if (!is_host_and_port(members.emplace_back(fmt::format("{}{}", host, lacks_port ? ":2379" : ""))))
      return problem(Errc::invalid,
                     fmt::format("'{}' is not a store such as etcd://one:2379,two:2379/name", name));
  }
  const std::string prefix(place.size() > hosts.size() + 1 ? place.substr(hosts.size()) : "/weft");
  return std::unique_ptr<Store>(std::make_unique<EtcdStore>(name, members, prefix, lease));
}

}  // namespace weft::management
