#pragma once

#include <optional>
#include <vector>

#include "mpi/common/problem.hpp"
#include "mpi/one_sided/target.hpp"

namespace weft::mpi::one_sided {

/// What a call does to its target, apart from where.
struct Transfer {
  /// `done` is how many of the buffers' bytes went with earlier spans.
  void describe(fabric::Access& access, const fabric::RemoteRegion& region, const fabric::Span& span,
                std::size_t done) const noexcept {
    access.kind = kind;
    access.op = op;
    access.element = element;
    access.fetches = fetches;
    access.is_fenced = is_fenced;
    access.region = region;
    access.target = span;
    access.source = source;
    access.result = result;
    access.source_offset = access.result_offset = done;
  }

  fabric::Access::Kind kind;
  fabric::Operator op = fabric::Operator::replace;
  fabric::Element element = fabric::Element::uint8;
  bool fetches = false;
  bool is_fenced = false;
  fabric::Buffer source;
  fabric::Buffer result;
  /// Keeps the buffers' layouts alive.
  std::shared_ptr<const void> loan;
};

/// A window's accesses that go through the engine, which the caller holds. Their failures are kept until a
/// call that completes them.
class Traffic : Pinned {
 public:
  /// Accesses are numbered from one on.
  [[nodiscard]] std::uint64_t issued() const noexcept { return issued_; }
  /// For an access that left with Engine::try_put().
  void note_issue(Target& target) {
    target.last_unconfirmed = ++issued_;
    if (!target.is_listed) [[unlikely]]
      list(target);
  }

  /// A source of up to 32 contiguous bytes is copied. It waits if too many accesses are pending.
  void post(fabric::Entry& entry, Target& target, const fabric::RemoteRegion& region,
            const Transfer& transfer, const fabric::Span& span, std::size_t done = 0);

  enum class Reach : bool { local, remote };
  /// These wait for all that has been issued, and raise the first failure among it.
  void complete(fabric::Entry& entry, Target& target, Reach reach);
  void complete_all(fabric::Entry& entry, Reach reach);

  [[nodiscard]] bool has_failures() const noexcept { return !failures_.empty(); }
  /// Takes the first failure of the target's accesses that come after `after`, up to `last`, which are done.
  [[nodiscard]] std::optional<Problem> take_failure(Target& target, std::uint64_t after, std::uint64_t last);

 private:
  struct Failure {
    const Target* target;
    std::uint64_t number;
    Errc outcome;
  };

  void list(Target& target);
  void launch(Target& target, Pending& access);
  void start_flush(Target& target);
  /// Forgets what is done, oldest first. Returns whether that was all up to `last`.
  bool reap(Target& target, std::uint64_t last);
  bool reap_all(std::uint64_t last);
  [[nodiscard]] std::optional<Problem> take_first(const auto& is_due);

  std::uint64_t issued_ = 0;
  std::size_t pending_ = 0;
  std::vector<Target*> unflushed_;
  std::vector<Failure> failures_;
};

/// Why an access to the target ended with that outcome. It needs the engine held.
[[nodiscard]] Problem problem_with(const Target& target, Errc outcome);

}  // namespace weft::mpi::one_sided
