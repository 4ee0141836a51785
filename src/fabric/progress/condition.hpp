#pragma once

#include <type_traits>

#include "fabric/operation.hpp"

namespace weft::fabric {

/// Hears what a wait is for, when somebody asks why a job is stuck. The engine is held.
class Explanation {
 public:
  /// A collective, by its number among those of its context that are as blocking as it is. Zero is no number.
  struct Meeting {
    std::uint64_t context;
    std::uint64_t number = 0;
    bool is_blocking = true;
    PeerId next = no_peer;  ///< One whose part is missing.
  };

  virtual void needs_message(const Pattern& pattern, PeerId depends_on) = 0;
  virtual void needs_receiver(PeerId peer, const Envelope& envelope, std::size_t size) = 0;
  virtual void needs_receivers_of_all_sends() = 0;
  virtual void needs_meeting(const Meeting& meeting) = 0;
  virtual void needs_lock(std::uint64_t context, PeerId owner, bool is_exclusive) = 0;
  /// Something that may come without any peer's doing. A wait that says nothing at all is taken so, too.
  virtual void needs_something_else() = 0;
  /// Any one of its needs ends the wait.
  virtual void needs_just_one() = 0;

  void needs(const Operation& operation) {
    if (!operation.is_done()) needs_something_else();
  }
  void needs(const Send& send) {
    if (!send.is_done()) needs_receiver(send.peer, send.envelope, send.data.size);
  }
  void needs(const Receive& receive) {
    if (!receive.is_done())
      receive.is_posted ? needs_message(receive.pattern, receive.depends_on) : needs_something_else();
  }

 protected:
  ~Explanation() = default;
};

/// What a thread waits for: a borrowed callable, which may also have `explain(Explanation&)`. The second
/// function is found through the same pointer as the first, so a wait pays nothing for it.
class Condition {
 public:
  template <class Test>
    requires(!std::is_same_v<Test, Condition> && std::is_invocable_r_v<bool, const Test&>)
  Condition(const Test& test) noexcept : test_(&test), functions_(&functions_of<Test>) {}

  bool operator()() const { return functions_->holds(test_); }
  void explain(Explanation& to) const { functions_->explain(test_, to); }

 private:
  struct Functions {
    bool (*holds)(const void* test);
    void (*explain)(const void* test, Explanation& to);
  };

  template <class Test>
  static bool call(const void* test) {
    return (*static_cast<const Test*>(test))();
  }
  template <class Test>
  [[gnu::cold]] static void tell([[maybe_unused]] const void* test, [[maybe_unused]] Explanation& to) {
    if constexpr (requires { static_cast<const Test*>(test)->explain(to); })
      static_cast<const Test*>(test)->explain(to);
  }
  template <class Test>
  static constexpr Functions functions_of{call<Test>, tell<Test>};

  const void* test_;
  const Functions* functions_;
};

/// Makes a condition of two lambdas. On a short path, a struct saves storing what they capture twice.
template <class Test, class Explain>
struct Explained {
  bool operator()() const { return test(); }

  Test test;
  Explain explain;
};
template <class Test, class Explain>
Explained(Test, Explain) -> Explained<Test, Explain>;

/// The condition that an operation is done.
template <class Kind>
struct Done {
  bool operator()() const noexcept { return operation.is_done(); }
  void explain(Explanation& to) const { to.needs(operation); }

  const Kind& operation;
};

}  // namespace weft::fabric
