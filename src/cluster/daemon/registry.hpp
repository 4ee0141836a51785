#pragma once

#include "base/log.hpp"
#include "cluster/daemon/records.hpp"

namespace weft::management {

struct Policy {
  Rhythm rhythm;
  bool auto_register = true;
};

/// What an order comes to. Even one that is done may need no change.
struct Plan {
  Ruling ruling;
  std::optional<Change> change;
  std::uint64_t value = 0;
};

/// What a primary knows, and the rules. It does no I/O but logging, reads no steady clock, and has no lock.
/// Nothing lasting changes until the store has it: an order is planned, then stored, and then applied.
class Registry {
 public:
  struct Counts {
    std::uint64_t heartbeats = 0;
    std::uint64_t late_heartbeats = 0;  ///< More than two intervals after the one before.
    std::uint64_t failures = 0;
  };

  Registry(Policy policy, Log log, Instant time);

  /// The error says what is wrong with the store.
  [[nodiscard]] Result<> load(const Contents& contents);
  /// False if it makes no sense.
  bool apply(const Change& change, Instant time);

  [[nodiscard]] Plan plan_register(const NodeOrder& order) const;
  [[nodiscard]] Plan plan_unregister(const NodeOrder& order) const;
  [[nodiscard]] Plan plan_enable(const NodeOrder& order) const;
  [[nodiscard]] Plan plan_disable(const NodeOrder& order) const;
  [[nodiscard]] Plan plan_tags(const NodeOrder& order) const;
  [[nodiscard]] Plan plan_config(const ConfigOrder& order) const;
  [[nodiscard]] Plan plan_leave(const Heartbeat& beat) const;
  /// Makes its sender the node's holder. A process that holds it already needs no change.
  [[nodiscard]] Plan plan_join(const Heartbeat& beat) const;
  /// The same for the primary itself, which displaces any other daemon.
  [[nodiscard]] Plan plan_accession(const Heartbeat& beat) const;

  /// The id that a daemon with this address has had, or else the lowest that is free. An empty address stands
  /// for any.
  [[nodiscard]] NodeId id_for_daemon(std::string_view address) const;
  void crown(NodeId id, Instant time);

  /// For a heartbeat whose join needs no change.
  [[nodiscard]] Echo hear(const Heartbeat& beat, Instant time);
  /// Fails the nodes that have been silent for too long. Call it several times in a heartbeat interval.
  void sweep(Instant time);

  [[nodiscard]] News news_since(Mark mark) const;
  [[nodiscard]] const std::map<std::string, Config>& configs() const noexcept { return configs_; }
  [[nodiscard]] const Counts& counts() const noexcept { return counts_; }

 private:
  struct Entry {
    /// A process holds it, and has not timed out.
    [[nodiscard]] bool is_awaited() const noexcept {
      return status == Status::heartbeat_connected ||
             (status == Status::heartbeat_connecting && record.holder.token != 0);
    }

    NodeRecord record;
    Status status = Status::heartbeat_connecting;
    Instant silent_since;
    std::int64_t last_heartbeat = 0;
    std::uint64_t config_version = 0;
    std::uint64_t changed_in = 0;  ///< A version of the list.
  };

  template <class Edit>
  [[nodiscard]] Plan plan_edit(NodeId id, const Edit& edit) const;
  [[nodiscard]] Plan plan_holder(const Heartbeat& beat, bool displaces) const;
  void apply_record(NodeId id, NodeRecord record, Instant time);
  void set_status(NodeId id, Entry& entry, Status status);

  Policy policy_;
  Log log_;
  std::map<NodeId, Entry> nodes_;
  std::map<std::string, Config> configs_;
  Mark mark_;
  std::uint64_t last_removal_ = 0;
  Instant last_sweep_;
  Counts counts_;
};

}  // namespace weft::management
