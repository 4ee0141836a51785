#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "mpi/common/object.hpp"
#include "mpi/communicator/group.hpp"

namespace weft::mpi {

/// Keeps one communicator's messages from all others. Its lowest rank makes it, and it is never reused.
/// It is even: the odd number after it is for the communicator's collectives.
enum class Context : std::uint64_t {};

/// What another chapter keeps with a communicator, until that is destroyed.
class CommPart : Pinned {
 public:
  virtual ~CommPart() = default;
};

class Comm final : public Object {
 public:
  static constexpr Kind object_kind = Kind::comm;

  /// MPI_COMM_WORLD and MPI_COMM_SELF. They exist at all times, but have no members before start_comms().
  [[nodiscard]] static Comm& world() noexcept;
  [[nodiscard]] static Comm& self() noexcept;

  [[nodiscard]] Context context() const noexcept { return context_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return group_->size(); }
  [[nodiscard]] const Group& group() const noexcept { return *group_; }
  /// Whom the ranks in a send or receive mean.
  [[nodiscard]] std::span<const fabric::PeerId> peers() const noexcept { return peers_; }

  /// Made by the first collective.
  [[nodiscard]] std::unique_ptr<CommPart>& collective_part() noexcept { return collective_part_; }

 private:
  Context context_{};
  int rank_ = 0;
  std::span<const fabric::PeerId> peers_;
  Ref<const Group> group_;
  std::unique_ptr<CommPart> collective_part_;
};

/// For initialize(): gives the two predefined communicators their members and attributes.
void start_comms(int world_rank, int world_size);
/// For finalize(), which calls it first: deletes the attributes of MPI_COMM_SELF, then of MPI_COMM_WORLD.
void finish_comms();

}  // namespace weft::mpi
