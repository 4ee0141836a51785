#include "mpi/communicator/group.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "mpi/common/constants.hpp"
#include "mpi/common/immortal.hpp"
#include "mpi/common/problem.hpp"

namespace weft::mpi {
namespace {

using fabric::PeerId;

// Finds a process's rank in a group. Peers are numbered densely, so a table serves.
class RankIndex {
 public:
  explicit RankIndex(const Group& group) {
    if (group.size() == 0) return;
    ranks_.assign(static_cast<std::size_t>(std::ranges::max(group.members())) + 1, undefined);
    for (int rank = 0; const PeerId member : group.members())
      ranks_[static_cast<std::size_t>(member)] = rank++;
  }

  [[nodiscard]] int operator[](PeerId peer) const noexcept {
    const auto index = static_cast<std::size_t>(peer);
    return index < ranks_.size() ? ranks_[index] : undefined;
  }

 private:
  std::vector<int> ranks_;
};

// Makes a group out of the members of others.
class GroupBuilder {
 public:
  void add(const Group& from, int rank) {
    if (rank == from.rank()) rank_ = static_cast<int>(members_.size());
    if (!session_) session_ = from.session();
    members_.push_back(from.members()[rank]);
  }

  template <class Predicate>
  void add_if(const Group& from, Predicate is_wanted) {
    for (int rank = 0; rank < from.size(); ++rank) {
      if (is_wanted(rank)) add(from, rank);
    }
  }

  // If the result equals `origin`, it is that one: many communicators then cost one list of members.
  [[nodiscard]] Ref<const Group> finish(const Group& origin) {
    if (members_.empty()) return Group::empty();
    if (std::ranges::equal(members_, origin.members())) return origin;
    return make_ref<Group>(std::move(members_), rank_, session_);
  }

 private:
  std::vector<PeerId> members_;
  int rank_ = undefined;
  Ref<Object> session_;
};

[[noreturn]] void reject_member(const Group& group, const std::string& name, int rank) {
  reject(ErrorClass::rank, name, rank, fmt::format("the group has {} ranks", group.size()));
}

bool has_rank(const Group& group, int rank) noexcept { return rank >= 0 && rank < group.size(); }

// Which of the group's ranks are in the list, which must not name one twice.
std::vector<bool> mark(const Group& group, std::span<const int> ranks) {
  std::vector<bool> is_listed(group.size());
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const int rank = ranks[index];
    if (!has_rank(group, rank)) reject_member(group, element_name("ranks", index), rank);
    if (is_listed[rank]) reject(ErrorClass::rank, element_name("ranks", index), rank, "it was listed before");
    is_listed[rank] = true;
  }
  return is_listed;
}

std::vector<int> expand(const Group& group, std::span<const RankRange> ranges) {
  std::vector<int> ranks;
  std::vector<bool> is_listed(group.size());
  for (std::size_t index = 0; index < ranges.size(); ++index) {
    const RankRange& range = ranges[index];
    const auto refuse = [&](ErrorClass error_class, std::string_view objection) {
      reject(error_class, element_name("ranges", index),
             fmt::format("({}, {}, {})", range[0], range[1], range[2]), objection);
    };
    const std::int64_t last = range[1];
    const std::int64_t stride = range[2];
    if (stride == 0) refuse(ErrorClass::arg, "a stride must not be zero");
    if ((last - range[0]) * stride < 0) refuse(ErrorClass::arg, "its stride leads away from its last rank");
    for (std::int64_t rank = range[0]; stride > 0 ? rank <= last : rank >= last; rank += stride) {
      if (!has_rank(group, static_cast<int>(rank))) {
        refuse(ErrorClass::rank, fmt::format("the group has {} ranks", group.size()));
      }
      if (is_listed[rank]) refuse(ErrorClass::rank, fmt::format("rank {} was listed before", rank));
      is_listed[rank] = true;
      ranks.push_back(static_cast<int>(rank));
    }
  }
  return ranks;
}

void add_by_membership(GroupBuilder& builder, const Group& from, const Group& other, bool is_in_other) {
  const RankIndex index(other);
  builder.add_if(from, [&](int rank) { return (index[from.members()[rank]] != undefined) == is_in_other; });
}

}  // namespace

const Group& Group::empty() noexcept {
  static const Immortal<Group> group(std::vector<PeerId>(), undefined, 0);
  return group.value;
}

Likeness compare(const Group& first, const Group& second) {
  if (&first == &second || std::ranges::equal(first.members(), second.members())) return Likeness::identical;
  const bool is_similar =
      first.size() == second.size() && std::ranges::count(ranks_in(first, second), undefined) == 0;
  return is_similar ? Likeness::similar : Likeness::unequal;
}

std::vector<int> ranks_in(const Group& from, const Group& to) {
  const RankIndex index(to);
  std::vector<int> ranks(from.size());
  std::ranges::transform(from.members(), ranks.begin(), [&](PeerId member) { return index[member]; });
  return ranks;
}

std::vector<int> translate_ranks(const Group& from, std::span<const int> ranks, const Group& to) {
  const RankIndex index(to);
  std::vector<int> translated;
  translated.reserve(ranks.size());
  for (const int rank : ranks) {
    if (rank != proc_null && !has_rank(from, rank)) {
      reject_member(from, element_name("ranks1", translated.size()), rank);
    }
    translated.push_back(rank == proc_null ? proc_null : index[from.members()[rank]]);
  }
  return translated;
}

Ref<const Group> group_union(const Group& first, const Group& second) {
  GroupBuilder builder;
  builder.add_if(first, [](int /*rank*/) { return true; });
  add_by_membership(builder, second, first, false);
  return builder.finish(first);
}

Ref<const Group> group_intersection(const Group& first, const Group& second) {
  GroupBuilder builder;
  add_by_membership(builder, first, second, true);
  return builder.finish(first);
}

Ref<const Group> group_difference(const Group& first, const Group& second) {
  GroupBuilder builder;
  add_by_membership(builder, first, second, false);
  return builder.finish(first);
}

Ref<const Group> include(const Group& group, std::span<const int> ranks) {
  mark(group, ranks);
  GroupBuilder builder;
  for (const int rank : ranks) builder.add(group, rank);
  return builder.finish(group);
}

Ref<const Group> exclude(const Group& group, std::span<const int> ranks) {
  const std::vector<bool> is_excluded = mark(group, ranks);
  GroupBuilder builder;
  builder.add_if(group, [&](int rank) { return !is_excluded[rank]; });
  return builder.finish(group);
}

Ref<const Group> include_ranges(const Group& group, std::span<const RankRange> ranges) {
  return include(group, expand(group, ranges));
}

Ref<const Group> exclude_ranges(const Group& group, std::span<const RankRange> ranges) {
  return exclude(group, expand(group, ranges));
}

}  // namespace weft::mpi
