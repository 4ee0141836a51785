#pragma once

#include <functional>

#include "mpi/collective/blocks.hpp"
#include "mpi/collective/call.hpp"
#include "mpi/collective/collectives.hpp"
#include "mpi/pt2pt/activity.hpp"

// How one algorithm serves a collective's blocking, nonblocking and persistent forms.
namespace weft::mpi::collective {

/// Makes arguments outlive their call: the program may free its handles and reuse its arrays.
class Keeper {
 public:
  [[nodiscard]] static int keep(int number) noexcept { return number; }
  [[nodiscard]] Data keep(const Data& data);
  [[nodiscard]] Numbers keep(Numbers numbers);
  [[nodiscard]] Blocks keep(const Blocks& blocks);
  [[nodiscard]] Reducer keep(const Reducer& reducer);

  /// The datatype that the program's own operator is called with, or null if there is no such operator.
  [[nodiscard]] const Datatype* operand_type() const noexcept { return operand_type_; }

 private:
  void hold(const Object* object);

  std::vector<Ref<const Object>> objects_;
  std::vector<std::vector<std::int64_t>> numbers_;
  std::vector<std::vector<const Datatype*>> types_;
  const Datatype* operand_type_ = nullptr;
};

/// The request of a nonblocking or persistent collective. Whichever thread turns the engine takes its next
/// step, except that the helper leaves a reduction with the program's own operator to the program's threads.
class Background final : public Activity, Call::Driver {
 public:
  using Algorithm = std::function<Task(Call&)>;

  /// It is collective, and the engine is not held.
  [[nodiscard]] static Handle launch(Timing timing, Comm& comm, Keeper arguments, Algorithm algorithm);

  Background(Comm& comm, Keeper arguments, Algorithm algorithm) noexcept;

  [[nodiscard]] Problem problem() const override { return problem_; }
  void start(fabric::Entry& entry) override;
  void cancel(fabric::Entry& entry) override;
  void explain(fabric::Explanation& to) const override;

 private:
  struct Run {
    explicit Run(Background& owner)
        : call(owner, *owner.comm_, owner.number_), task(owner.algorithm_(call)) {}

    Call call;
    Task task;
  };
  struct Errand : fabric::Operation {
    Background* owner;
  };

  void on_ready(fabric::Entry& entry) override;
  void step(fabric::Entry& entry);
  [[nodiscard]] Ending conclude();

  Ref<Comm> comm_;
  std::uint64_t number_;
  Keeper arguments_;
  Algorithm algorithm_;
  Errand errand_;
  Problem problem_{};
  std::optional<Run> run_;
};

/// Runs `algorithm(call, arguments...)` now, or makes a request that does. The algorithm is a function that
/// returns a Task. One that has a board may instead do the work itself.
template <auto algorithm, class... Arguments>
[[gnu::always_inline]] inline Handle perform(Timing timing, Comm& comm, const Arguments&... arguments) {
  if (timing == Timing::blocking) [[likely]] {
    fabric::Entry entry = engine().enter();
    comm.count_blocking_collective();
    Call call(entry, comm);
    call.run(algorithm(call, arguments...));
    return Handle::none;
  }
  return [&]() __attribute__((noinline)) {
    Keeper keeper;
    Background::Algorithm bound = [... kept = keeper.keep(arguments)](Call& call) {
      return algorithm(call, kept...);
    };
    return Background::launch(timing, comm, std::move(keeper), std::move(bound));
  }();
}

/// For a rank that has no part in a collective, as none has in one of no data. Its request is done at once,
/// but takes its number.
Handle sit_out(Timing timing, Comm& comm);

}  // namespace weft::mpi::collective
