#include "mpi/io/agreement.hpp"

#include <fmt/core.h>

#include <array>

#include "mpi/collective/collectives.hpp"

namespace weft::mpi::io {
namespace {

Problem spread(Comm& comm, int from, std::optional<Problem> own) {
  struct {
    ErrorClass error_class;
    std::array<char, 1020> message;
  } news{};
  if (own) {
    news.error_class = own->error_class;
    own->message.copy(news.message.data(), news.message.size() - 1);
  }
  broadcast(Data::of_bytes(&news, sizeof news), from, comm);
  if (own) return std::move(*own);
  return {news.error_class, fmt::format("on rank {}, {}", from, news.message.data())};
}

}  // namespace

std::optional<Problem> failure_of(FunctionRef<void()> action) {
  try {
    action();
    return std::nullopt;
  } catch (Problem& problem) {
    return std::move(problem);
  } catch (const std::bad_alloc&) {
    return Problem{ErrorClass::no_mem, "out of memory"};
  }
}

void keep_least(Comm& comm, std::span<Count> values) {
  const Data data{std::as_writable_bytes(values).data(), std::ssize(values),
                  &Datatype::predefined(TypeId::int64)};
  all_reduce({}, data, Op::predefined(OpId::min), comm);
}

void agree(Comm& comm, std::optional<Problem> failure, Alike argument) {
  std::array<Count, 3> votes{failure ? comm.rank() : comm.size(), argument.value, ~argument.value};
  keep_least(comm, votes);
  const auto [first_to_fail, least, inverse_of_greatest] = votes;
  if (first_to_fail != comm.size()) throw spread(comm, static_cast<int>(first_to_fail), std::move(failure));
  if (least != ~inverse_of_greatest) {
    raise(ErrorClass::not_same, fmt::format("{} is not the same on all ranks", argument.name));
  }
}

void by_first_rank(Comm& comm, FunctionRef<void()> action, Alike argument) {
  agree(comm, comm.rank() == 0 ? failure_of(action) : std::nullopt, argument);
}

}  // namespace weft::mpi::io
