#pragma once

#include <span>
#include <vector>

#include "fabric/envelope.hpp"
#include "mpi/common/object.hpp"

namespace weft::mpi {

/// An ordered set of processes. It never changes.
class Group final : public Object {
 public:
  static constexpr Kind object_kind = Kind::group;

  /// `rank` is this process's place among the members, or `undefined`.
  Group(std::vector<fabric::PeerId> members, int rank, int predefined = not_predefined) noexcept
      : Object(object_kind, predefined), members_(std::move(members)), rank_(rank) {}

  [[nodiscard]] std::span<const fabric::PeerId> members() const noexcept { return members_; }
  [[nodiscard]] int size() const noexcept { return static_cast<int>(members_.size()); }
  [[nodiscard]] int rank() const noexcept { return rank_; }

 private:
  std::vector<fabric::PeerId> members_;
  int rank_;
};

}  // namespace weft::mpi
