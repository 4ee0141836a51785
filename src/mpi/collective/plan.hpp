#pragma once

#include <memory>
#include <vector>

#include "mpi/collective/board.hpp"
#include "mpi/collective/team.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi::collective {

class Call;

/// How a communicator's ranks lie on hosts, leaving out any remote group. A host's leader is its lowest rank.
class Plan final : public CommPart {
 public:
  explicit Plan(const Comm& comm);

  [[nodiscard]] static Plan& of(Comm& comm) {
    std::unique_ptr<CommPart>& part = comm.collective_part();
    if (!part) [[unlikely]]
      part = std::make_unique<Plan>(comm);
    return static_cast<Plan&>(*part);
  }

  /// The ranks on this host.
  [[nodiscard]] Team host() const noexcept {
    return {static_cast<int>(neighbours_.size()), own_place_, neighbours_};
  }
  [[nodiscard]] Team leaders() const noexcept {
    return {static_cast<int>(leaders_.size()), own_place_ == 0 ? own_host_ : -1, leaders_};
  }
  [[nodiscard]] bool is_on_one_host() const noexcept { return leaders_.size() == 1; }
  /// Whether going host by host visits the ranks in order.
  [[nodiscard]] bool hosts_are_runs() const noexcept { return hosts_are_runs_; }

  /// The member of leaders() that `rank` shares a host with.
  [[nodiscard]] int leader_for(int rank) const noexcept { return hosts_[rank]; }
  /// Its place in host(), or that of our leader if it is on another host.
  [[nodiscard]] int stand_in_for(int rank) const noexcept;

  /// For Call::board(). Setting one up takes several exchanges, so it waits until the communicator has seen
  /// some use.
  [[nodiscard]] Board* board(Call& call, std::size_t size) {
    return board_ || has_tried_for_board_ ? board_.get() : consider_board(call, size);
  }

 private:
  Board* consider_board(Call& call, std::size_t size);

  std::unique_ptr<Board> board_;
  std::vector<int> leaders_;
  std::vector<int> neighbours_;
  std::vector<int> hosts_;  // By rank.
  int own_host_ = 0;
  int own_place_ = 0;
  int calls_without_board_ = 0;
  bool has_tried_for_board_ = false;
  bool hosts_are_runs_ = true;
};

}  // namespace weft::mpi::collective
