#include "cluster/follower.hpp"

#include <fmt/core.h>

#include <set>

namespace weft::management {
namespace {

using namespace std::chrono_literals;

// A silent daemon holds us up for this long. It grows with each round, in case the daemons are only slow.
constexpr Duration first_patience = 500ms;
constexpr Duration most_patience = 4s;
constexpr Duration first_pause = 20ms;
constexpr Duration longest_pause = 400ms;

Result<> outcome_of(const Ruling& ruling) {
  if (ruling.is_done()) return {};
  return problem(ruling.verdict == Verdict::postponed ? Errc::busy : Errc::failed, ruling.remark);
}

bool may_have_run(const Error& error) noexcept {
  return error.code == Errc::timed_out || error.code == Errc::peer_failed;
}

// Asking again, or elsewhere, may help.
bool may_pass(const Error& error) noexcept {
  return may_have_run(error) || error.code == Errc::unreachable || error.code == Errc::busy;
}

bool names_another(const Result<Ruling>& ruling) noexcept {
  return ruling && ruling->verdict == Verdict::not_primary && !ruling->remark.empty();
}

std::string excuse_of(const std::string& daemon, const Result<Ruling>& ruling) {
  if (!ruling) return ruling.error().message;
  return names_another(ruling) ? fmt::format("{} is a standby of {}", daemon, printable(ruling->remark))
                               : daemon + " knows of none";
}

}  // namespace

Follower::Follower(rpc::Client client, std::vector<std::string> servers, Pause pause)
    : client_(std::move(client)),
      servers_(std::move(servers)),
      pause_(std::move(pause)),
      target_(servers_[0]) {}

Result<Follower> Follower::open(std::vector<std::string> servers, std::string key_file, Pause pause) {
  if (servers.empty()) return problem(Errc::invalid, "no management daemon is named");
  Result<rpc::Client> client = rpc::Client::open({.key_file = std::move(key_file), .spins = false});
  if (!client) return client.error();
  return Follower(std::move(*client), std::move(servers), std::move(pause));
}

Result<> Follower::search(Instant deadline, Attempt attempt) {
  std::map<std::string, std::string> causes;  // By address.
  std::set<std::string> asked;                // In this round.
  std::optional<Error> refusal;
  Duration patience = first_patience;
  Duration pause = first_pause;
  for (std::size_t tried = 0; now() < deadline;) {
    // A primary that takes over just before the deadline is still to be found.
    const Duration left = deadline - now();
    const Duration timeout = std::min({patience, std::max(left / 4, first_patience), left});
    const Result<Ruling> ruling = attempt(timeout);
    asked.insert(target_);
    if (!ruling && !may_pass(ruling.error())) refusal = ruling.error();
    if (ruling && ruling->verdict != Verdict::not_primary && ruling->verdict != Verdict::uncertain)
      return outcome_of(*ruling);

    // The last attempt is cut short, and says less than the one before it.
    if (timeout != left || now() < deadline || !causes.contains(target_))
      causes[target_] = excuse_of(target_, ruling);
    // Only one step is followed, since two daemons may name each other for a moment.
    if (names_another(ruling) && target_ == servers_[turn_] && !asked.contains(ruling->remark)) {
      target_ = ruling->remark;
      continue;
    }
    do {
      target_ = servers_[turn_ = (turn_ + 1) % servers_.size()];
    } while (++tried % servers_.size() != 0 && asked.contains(target_));
    const bool ends_round = tried % servers_.size() == 0;
    if (ends_round && refusal) return *refusal;
    if (!pause_(ends_round ? std::min(now() + pause, deadline) : now())) break;
    if (ends_round) {
      asked.clear();
      patience = std::min(2 * patience, most_patience);
      pause = std::min(2 * pause, longest_pause);
    }
  }
  std::string message = "no primary management daemon answers";
  for (const char* separator = ": "; const auto& [address, cause] : causes)
    message += std::exchange(separator, "; ") + cause;
  return problem(Errc::unreachable, std::move(message));
}

Result<> Follower::insist(Instant deadline, Attempt attempt) {
  for (;;) {
    if (const auto found = ask(find_primary, {}, deadline); !found) return found.error();
    const Result<Ruling> ruling = attempt(deadline - now());
    if (ruling ? ruling->verdict == Verdict::uncertain : may_have_run(ruling.error())) {
      return problem(Errc::timed_out, fmt::format("the change may or may not have been made ({})",
                                                  ruling ? ruling->remark : ruling.error().message));
    }
    if (ruling && ruling->verdict != Verdict::not_primary) return outcome_of(*ruling);
    if (!ruling && (!may_pass(ruling.error()) || !pause_(now() + first_pause))) return ruling.error();
  }
}

}  // namespace weft::management
