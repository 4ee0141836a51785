#pragma once

#include <map>

#include "ofi/domain.hpp"

namespace weft::ofi {

class Counter final : public Object<fid_cntr>, public Waitable {
 public:
  static int open(Domain& domain, fi_cntr_attr* attributes, fid_cntr** opened, void* context);
  ~Counter() override { leave_set(); }

  [[nodiscard]] Domain& domain() const noexcept { return *domain_; }

  // These need the engine held.
  void count(std::size_t size) { change(value_ + (counts_bytes_ ? size : 1), errors_); }
  void count_error() { change(value_, errors_ + 1); }
  /// Calls `start` once successes and errors together reach the threshold, which may be now.
  void trigger(std::uint64_t threshold, const void* owner, std::function<void()> start);
  void untrigger(const void* owner) noexcept;
  /// It differs after every change.
  [[nodiscard]] std::uint64_t changes() const noexcept { return changes_; }

  int control(int command, void* argument) override { return control_waiting(command, argument); }
  [[nodiscard]] bool may_sleep() override;

  std::uint64_t read();
  std::uint64_t read_errors();
  int add(std::uint64_t amount);
  int set(std::uint64_t value);
  int add_errors(std::uint64_t amount);
  int set_errors(std::uint64_t value);
  int wait(std::uint64_t threshold, int milliseconds);

 private:
  struct Trigger {
    const void* owner;
    std::function<void()> start;
    Use<Counter> use;
  };

  Counter(Domain& domain, bool counts_bytes, void* context);

  void change(std::uint64_t value, std::uint64_t errors);
  void fire();

  Use<Domain> domain_;
  std::uint64_t value_ = 0;
  std::uint64_t errors_ = 0;
  std::uint64_t errors_seen_ =
      0;  // By the program. Any other number ends a wait, even one that starts later.
  std::uint64_t changes_ = 0;
  std::uint64_t changes_seen_ = 0;
  bool counts_bytes_;
  std::multimap<std::uint64_t, Trigger> triggers_;
};

}  // namespace weft::ofi
