#pragma once

#include "base/clock.hpp"
#include "fabric/port.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/communicator/comm.hpp"

namespace weft::mpi {

/// Two groups become an intercommunicator, through a socket between their roots.
class Meeting {
 public:
  /// Collective. Raises unless `comm` is an intracommunicator with such a root. `failure` is for what the
  /// socket causes.
  Meeting(Comm& comm, int root, ErrorClass failure);

  /// Collective. Runs `action` at the root, and gives every rank its result, or raises its problem on every
  /// rank.
  Blob at_root(FunctionRef<Blob()> action);

  /// For the root: swaps introductions with the first caller that stays for that. One that is silent
  /// for longer than `turn` makes way for the next.
  [[nodiscard]] Result<> answer(fabric::Port& port, fabric::Patience patience, std::optional<Duration> turn);
  /// The same, at the other end.
  [[nodiscard]] Result<> call(std::string_view port_name, fabric::Patience patience);
  /// The same, with a socket that outlives this object.
  [[nodiscard]] Result<> greet_over(int socket, fabric::Patience patience);

  /// Collective, on both sides. `greet` runs at the root, and calls one of the three above or raises.
  [[nodiscard]] Ref<Comm> hold(FunctionRef<void()> greet);

 private:
  void confirm(const std::optional<Problem>& obstacle);

  Comm& comm_;
  int root_;
  ErrorClass failure_;
  Fd owned_socket_;
  int socket_ = -1;
  Blob terms_;  // The context, and the other side's introduction.
};

/// One that other hosts can reach listens where WEFT_PORTS allows.
[[nodiscard]] Result<std::unique_ptr<fabric::Port>> make_port(bool for_other_hosts);

/// A patience with no end. While a root waits outside the engine, this keeps its other operations going.
Result<> keep_going();

/// The value, or else a problem that says "`attempt`: the cause".
template <class T>
T or_raise(Result<T> result, ErrorClass error_class, std::string_view attempt) {
  if (!result) raise(error_class, std::string(attempt) + ": " + result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

}  // namespace weft::mpi
