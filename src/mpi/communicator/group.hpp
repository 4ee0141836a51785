#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "fabric/envelope.hpp"
#include "mpi/common/object.hpp"
#include "mpi/environment/acquaintances.hpp"

namespace weft::mpi {

/// An ordered set of processes. It never changes, so communicators share it.
class Group final : public Object {
 public:
  static constexpr Kind object_kind = Kind::group;

  /// MPI_GROUP_EMPTY. An operation whose result has no members returns it.
  [[nodiscard]] static const Group& empty() noexcept;

  /// `rank` is this process's place among the members, or `undefined`.
  Group(std::vector<fabric::PeerId> members, int rank, int predefined = not_predefined) noexcept
      : Object(object_kind, predefined), members_(std::move(members)), rank_(rank) {
    hold_guests_among(members_);
  }
  /// One that stems from `session`, as will all that is made of it.
  Group(std::vector<fabric::PeerId> members, int rank, Ref<Object> session) noexcept
      : Object(object_kind), members_(std::move(members)), rank_(rank), session_(std::move(session)) {
    hold_guests_among(members_);
  }
  ~Group() override { release_guests_among(members_); }

  [[nodiscard]] std::span<const fabric::PeerId> members() const noexcept { return members_; }
  [[nodiscard]] int size() const noexcept { return static_cast<int>(members_.size()); }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  /// Null unless it stems from a session's process set.
  [[nodiscard]] const Ref<Object>& session() const noexcept { return session_; }

 private:
  std::vector<fabric::PeerId> members_;
  int rank_;
  Ref<Object> session_;
};

enum class Likeness : std::uint8_t { identical = 201, congruent, similar, unequal };

[[nodiscard]] Likeness compare(const Group& first, const Group& second);

/// The rank in `to` of each member of `from`, or `undefined`.
[[nodiscard]] std::vector<int> ranks_in(const Group& from, const Group& to);
/// The same for chosen ranks, among which `proc_null` stands for itself.
[[nodiscard]] std::vector<int> translate_ranks(const Group& from, std::span<const int> ranks,
                                               const Group& to);

[[nodiscard]] Ref<const Group> group_union(const Group& first, const Group& second);
[[nodiscard]] Ref<const Group> group_intersection(const Group& first, const Group& second);
[[nodiscard]] Ref<const Group> group_difference(const Group& first, const Group& second);

/// First rank, last rank and stride.
using RankRange = std::array<int, 3>;

[[nodiscard]] Ref<const Group> include(const Group& group, std::span<const int> ranks);
[[nodiscard]] Ref<const Group> exclude(const Group& group, std::span<const int> ranks);
[[nodiscard]] Ref<const Group> include_ranges(const Group& group, std::span<const RankRange> ranges);
[[nodiscard]] Ref<const Group> exclude_ranges(const Group& group, std::span<const RankRange> ranges);

}  // namespace weft::mpi
