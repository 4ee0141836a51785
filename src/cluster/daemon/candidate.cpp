#include "cluster/daemon/candidate.hpp"

#include <fmt/core.h>

namespace weft::management {
namespace {

using namespace std::chrono_literals;

constexpr Duration pause_after_trouble = 100ms;
constexpr Duration time_between_complaints = 10s;

}  // namespace

Candidate::Candidate(Store& store, Office& office, Heartbeat self, Policy policy, rpc::Client client, Log log)
    : store_(store),
      office_(office),
      self_(std::move(self)),
      policy_(policy),
      client_(std::move(client)),
      log_(log) {}

Result<Instant> Candidate::campaign() {
  if (term_ != office_.term()) {
    store_.resign();
    term_ = Term::none;
  }
  const Result<Standing> standing = store_.campaign(self_.sender.daemon_address);
  const Result<> followed = standing ? follow(*standing) : standing.error();
  if (followed) return standing->next_campaign;
  const Errc code = followed.error().code;
  if (code != Errc::unreachable && code != Errc::timed_out && code != Errc::denied) return followed.error();
  complain(followed.error().message);
  return now() + pause_after_trouble;
}

Result<> Candidate::follow(const Standing& standing) {
  if (standing.term == Term::none) {
    term_ = Term::none;
    // A daemon that had our address before us may still hold the lease.
    const std::string primary = standing.primary != self_.sender.daemon_address ? standing.primary : "";
    office_.vacate(primary);
    report_to(primary);
    return {};
  }
  if (standing.term == term_) {
    office_.extend(standing.until);
    return {};
  }
  office_.vacate("");
  report_to("");
  // If this fails the office stays empty, and the next campaign resigns.
  term_ = standing.term;
  return accede(standing);
}

Result<> Candidate::accede(const Standing& standing) {
  const Result<Contents> contents = store_.load();
  if (!contents) return contents.error();
  Registry registry(policy_, log_, now());
  if (const Result<> loaded = registry.load(*contents); !loaded) {
    return problem(Errc::system, fmt::format("the store {} {}. It is left as it is", store_.name(),
                                             loaded.error().message));
  }
  Heartbeat self = self_;
  if (self.id == 0) self.id = registry.id_for_daemon(store_.is_shared() ? self.sender.daemon_address : "");
  const Plan plan = registry.plan_accession(self);
  if (!plan.ruling.is_done())
    return problem(Errc::invalid, plan.ruling.remark + ": give this daemon another node_id");

  std::vector<Change> changes{{std::string(format_key), std::string(format_version)}};
  if (plan.change) changes.push_back(*plan.change);
  if (Result<> written = store_.write(standing.term, changes); !written) return written;
  for (const Change& change : changes) registry.apply(change, now());
  registry.crown(self.id, now());
  office_.take(standing.term, standing.until, std::move(registry));
  return {};
}

// It never waits for the primary, whose silence is just when a standby must be quick.
void Candidate::report_to(const std::string& primary) {
  if (std::exchange(primary_, primary) != primary) {
    report_.reset();
    next_report_ = {};
    if (!primary.empty()) log_.info("standing by for the primary at " + printable(primary));
  }
  if (primary.empty() || now() < next_report_ || (report_ && !report_->is_done())) return;
  if (report_) {
    const Result<Answer<Echo>> answer = report_->wait();
    if (!answer) {
      complain(answer.error().message);
    } else if (answer->ruling.is_done()) {
      primarys_rhythm_ = answer->value.rhythm;
    } else if (answer->ruling.verdict != Verdict::not_primary) {
      complain("the primary does not list this daemon: " + answer->ruling.remark);
    }
  }
  report_ = client_.start(primary, heartbeat, self_, {.timeout = primarys_rhythm_.timeout / 2});
  next_report_ = now() + primarys_rhythm_.interval;
}

void Candidate::complain(const std::string& trouble) {
  if (std::exchange(last_trouble_, trouble) == trouble && now() < next_complaint_) return;
  next_complaint_ = now() + time_between_complaints;
  log_.warning(trouble);
}

}  // namespace weft::management
