#pragma once

#include <weft/rpc/client.hpp>

#include "cluster/daemon/office.hpp"

namespace weft::management {

/// Wins the office for this daemon and keeps it, or else sends the primary this daemon's heartbeats. One
/// thread at a time.
class Candidate {
 public:
  /// `self` is this daemon's heartbeat, and `client` calls the primary.
  Candidate(Store& store, Office& office, Heartbeat self, Policy policy, rpc::Client client, Log log);

  /// Returns when to call it again. An error ends the daemon.
  [[nodiscard]] Result<Instant> campaign();

 private:
  Result<> follow(const Standing& standing);
  Result<> accede(const Standing& standing);
  void report_to(const std::string& primary);
  void complain(const std::string& trouble);

  Store& store_;
  Office& office_;
  Heartbeat self_;
  Policy policy_;
  rpc::Client client_;
  Log log_;
  Term term_ = Term::none;  // For which the office was taken.
  std::string primary_;
  Rhythm primarys_rhythm_ = policy_.rhythm;
  std::optional<rpc::Pending<Answer<Echo>>> report_;
  Instant next_report_;
  std::string last_trouble_;
  Instant next_complaint_;
};

}  // namespace weft::management
