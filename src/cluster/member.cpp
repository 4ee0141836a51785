#include "cluster/member.hpp"

#include <algorithm>

#include "cluster/curfew.hpp"
#include "cluster/follower.hpp"

namespace weft::management {
namespace {

using namespace std::chrono_literals;

constexpr Duration pause_between_tries = 250ms;
constexpr Duration longest_goodbye = 1s;

class Heart final : public Membership {
 public:
  explicit Heart(Listener listener) : listener_(listener) {}

  Result<> join(cluster::MemberOptions options) {
    beat_ = {options.id, std::move(options.type), incarnate()};
    if (!options.hostname.empty()) beat_.sender.hostname = std::move(options.hostname);
    if (!options.release.empty()) beat_.sender.release = std::move(options.release);
    if (wants(WEFT_MEMBER_CONFIG)) beat_.config_version = 0;
    if (wants(WEFT_MEMBER_NODES)) beat_.mark.emplace();

    Result<Follower> follower = Follower::open(std::move(options.servers), std::move(options.key_file),
                                               [this](Instant time) { return curfew_.sleep_until(time); });
    if (!follower) return follower.error();
    follower_.emplace(std::move(*follower));
    for (const Instant deadline = now() + std::chrono::milliseconds(options.join_timeout_ms);;) {
      Result<> accepted = beat(deadline);
      if (accepted || accepted.error().code != Errc::busy || now() + 2 * pause_between_tries >= deadline)
        return accepted;
      curfew_.sleep_until(now() + pause_between_tries);
    }
  }

  void run() override {
    while (curfew_.sleep_until(follower_->last_call() + rhythm_.interval)) {
      // As after this process was stopped. The service hears of it even if the next heartbeat gets through.
      if (now() >= in_contact_until_) set_contact(false, "no heartbeat has been sent in time");
      const Result<> accepted = beat(is_in_contact_ ? in_contact_until_ : now() + rhythm_.timeout);
      if (!curfew_.has_come())
        set_contact(static_cast<bool>(accepted), accepted ? "" : accepted.error().message);
    }
    std::ignore = follower_->order(leave, beat_, now() + longest_goodbye);
  }

  void dismiss() override { curfew_.declare(); }

 private:
  [[nodiscard]] bool wants(unsigned event) const noexcept { return (listener_.events & event) != 0; }

  template <class T>
  bool tell(unsigned event, const T& what) const {
    const std::string data = rpc::detail::encode(what);
    return wants(event) && listener_.callback(listener_.state, event, data.data(), data.size()) != 0;
  }

  Result<> beat(Instant deadline) {
    Result<Echo> echo = follower_->ask(heartbeat, beat_, deadline);
    if (!echo) return echo.error();
    rhythm_ = echo->rhythm;
    // The daemon's count starts later than ours, at the heartbeat's arrival.
    in_contact_until_ = follower_->last_call() + rhythm_.timeout / 4 * 3;
    if (echo->config && tell(WEFT_MEMBER_CONFIG, *echo->config)) beat_.config_version = echo->config->version;
    if (echo->news) hear(*echo->news);
    return {};
  }

  void hear(News& news) {
    beat_.mark = news.mark;
    if (news.is_whole) nodes_.clear();
    for (Node& node : news.nodes) {
      const auto place = std::ranges::lower_bound(nodes_, node.id, {}, &Node::id);
      *(place != nodes_.end() && place->id == node.id ? place : nodes_.emplace(place)) = std::move(node);
    }
    tell(WEFT_MEMBER_NODES, nodes_);
  }

  void set_contact(bool is_in_contact, const std::string& cause) {
    if (std::exchange(is_in_contact_, is_in_contact) != is_in_contact)
      tell(WEFT_MEMBER_CONTACT, cluster::Contact{is_in_contact, cause});
  }

  Listener listener_;
  Curfew curfew_;
  std::optional<Follower> follower_;
  Heartbeat beat_;
  Rhythm rhythm_;
  bool is_in_contact_ = true;
  Instant in_contact_until_;
  std::vector<Node> nodes_;
};

}  // namespace

tl::expected<std::unique_ptr<Membership>, Membership::Trouble> Membership::join(std::string_view options,
                                                                                Listener listener) {
  auto given = rpc::detail::decode<cluster::MemberOptions>(options.data(), options.size());
  auto heart = std::make_unique<Heart>(listener);
  const Result<> joined =
      given ? heart->join(std::move(*given)) : problem(Errc::invalid, "the options are malformed");
  if (!joined) return tl::unexpected(Trouble{static_cast<int>(joined.error().code), joined.error().message});
  return heart;
}

}  // namespace weft::management
