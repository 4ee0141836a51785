#include "mpi/collective/unanimity.hpp"

#include <fmt/core.h>

#include <array>

#include "mpi/collective/collectives.hpp"

namespace weft::mpi {
namespace {

Data as_data(std::span<Count> values) noexcept {
  return {std::as_writable_bytes(values).data(), std::ssize(values), &Datatype::predefined(TypeId::int64)};
}

// It needs no memory while the others wait, since the lack of that may be the problem.
Problem spread(Comm& comm, int from, const std::optional<Problem>& own) {
  struct {
    ErrorClass error_class;
    std::array<char, 1020> message;
  } news{};
  if (own) {
    news.error_class = own->error_class;
    own->message.copy(news.message.data(), news.message.size() - 1);
  }
  broadcast(Data::of_bytes(&news, sizeof news), from, comm);
  return {news.error_class, news.message.data()};
}

// A reduction tells each group only of the other, so it takes a second to hear of one's own.
void fail_on_both_sides(Comm& intercomm, std::optional<Problem> failure) {
  constexpr Count none = std::numeric_limits<Count>::max();
  Count known = failure ? static_cast<Count>(failure->error_class) : none;
  for (int round = 0; round < 2; ++round) {
    Count heard = none;
    all_reduce(as_data({&known, 1}), as_data({&heard, 1}), Op::predefined(OpId::min), intercomm);
    known = std::min(known, heard);
  }
  if (failure) throw std::move(*failure);
  if (known != none) raise(static_cast<ErrorClass>(known), "another process has given a wrong argument");
}

}  // namespace

void keep_least(Comm& comm, std::span<Count> values) {
  all_reduce({}, as_data(values), Op::predefined(OpId::min), comm);
}

void fail_together(Comm& comm, std::optional<Problem> failure, Alike argument) {
  if (comm.is_inter()) {
    fail_on_both_sides(comm, std::move(failure));
    return;
  }
  std::array<Count, 3> votes{failure ? comm.rank() : comm.size(), argument.value, ~argument.value};
  keep_least(comm, votes);
  const auto [first_to_fail, least, inverse_of_greatest] = votes;
  if (first_to_fail != comm.size()) {
    const Problem first = spread(comm, static_cast<int>(first_to_fail), failure);
    if (failure) throw std::move(*failure);
    raise(first.error_class, fmt::format("on rank {}, {}", first_to_fail, first.message));
  }
  if (least != ~inverse_of_greatest) {
    raise(ErrorClass::not_same, fmt::format("{} is not the same on all ranks", argument.name));
  }
}

void by_first_rank(Comm& comm, FunctionRef<void()> action, Alike argument) {
  fail_together(comm, comm.rank() == 0 ? failure_of(action) : std::nullopt, argument);
}

Blob result_from(int root, Comm& comm, FunctionRef<Blob()> action) {
  constexpr Count failed = -1;
  Blob result;
  const auto failure = comm.rank() == root ? failure_of([&] { result = action(); }) : std::nullopt;
  Count size = failure ? failed : std::ssize(result);
  broadcast(as_data({&size, 1}), root, comm);
  if (size == failed) throw failure.value_or(spread(comm, root, failure));
  if (size == 0) return result;
  together(comm, [&] { result.resize(size); });
  broadcast(Data::of_bytes(result.data(), result.size()), root, comm);
  return result;
}

}  // namespace weft::mpi
