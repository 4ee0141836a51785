#include <array>

#include "mpi/collective/algorithms.hpp"

// Reductions by messages. They all follow the Bracket.
namespace weft::mpi::collective {
namespace {

// From here on it pays to take twice the steps, in which each member reduces only its share.
constexpr std::size_t smallest_halved = 64 * kib;

// One member's view of a reduction.
class Reduction {
 public:
  Reduction(Call& call, const Team& team, const Reducer& reducer, const Data& in, const Data& out,
            int root) noexcept
      : call_(call), team_(team), bracket_(team.size), reducer_(reducer), ours_(in), out_(out), root_(root) {}

  Task run() {
    const int partner = team_.self ^ 1;
    const bool is_paired = bracket_.is_paired(team_.self);
    if (bracket_.holder_of(seat(), root_) != team_.self) {
      call_.send(team_, partner, ours_);
      co_await call_.transfers();
      if (root_ == everyone) call_.receive(team_, partner, out_);
      co_await call_.transfers();
      co_return;
    }
    if (is_paired) co_await absorb(partner, whole());
    if (out_.size() >= smallest_halved && out_.count >= bracket_.seats) {
      co_await halve_and_regather();
    } else {
      co_await double_up();
    }
    if (is_paired && root_ == everyone) call_.send(team_, partner, out_);
    co_await call_.transfers();
  }

 private:
  struct Range {
    Count first;
    Count count;
  };

  [[nodiscard]] int seat() const noexcept { return bracket_.seat_of(team_.self); }
  [[nodiscard]] int partner_at(int distance) const noexcept {
    return bracket_.holder_of(seat() ^ distance, root_);
  }
  // Whether the root lies on the partner's side.
  [[nodiscard]] bool yields_at(int distance) const noexcept {
    return root_ != everyone && ((seat() ^ bracket_.seat_of(root_)) & distance) != 0;
  }
  [[nodiscard]] Range whole() const noexcept { return {0, out_.count}; }
  static Data part(const Data& data, Range range) noexcept { return data.slice(range.first, range.count); }

  // Receives a member's values for a range and combines them with ours, the lower member's on the left.
  Task absorb(int member, Range range) {
    const Data ours = part(ours_, range);
    const Data out = part(out_, range);
    const bool out_is_free = ours_.base != out_.base && reducer_.kernel() != nullptr;
    if (!out_is_free && (spare_.is_absent() || spare_.count < range.count)) spare_ = call_.scratch_like(out);
    const Data theirs = out_is_free ? out : spare_.slice(0, range.count);
    call_.receive(team_, member, theirs);
    co_await call_.transfers();
    member < team_.self ? call_.combine(reducer_, theirs, ours, out)
                        : call_.combine(reducer_, ours, theirs, out);
    ours_ = out_;
  }

  Task double_up() {
    for (int distance = 1; distance < bracket_.seats; distance *= 2) {
      if (root_ == everyone || yields_at(distance)) call_.send(team_, partner_at(distance), ours_);
      if (yields_at(distance)) break;
      co_await absorb(partner_at(distance), whole());
    }
  }

  // Rabenseifner's algorithm.
  Task halve_and_regather() {
    std::array<Range, 32> kept{whole()};
    std::array<Range, 32> given{};
    int level = 0;
    for (int distance = 1; distance < bracket_.seats; distance *= 2) {
      const auto [first, count] = kept[level++];
      kept[level] = {first, count / 2};
      given[level] = {first + count / 2, count - count / 2};
      if ((seat() & distance) != 0) std::swap(kept[level], given[level]);
      call_.send(team_, partner_at(distance), part(ours_, given[level]));
      co_await absorb(partner_at(distance), kept[level]);
    }
    for (int distance = bracket_.seats / 2; distance > 0; distance /= 2, --level) {
      if (root_ == everyone || yields_at(distance))
        call_.send(team_, partner_at(distance), part(out_, kept[level]));
      if (yields_at(distance)) break;
      call_.receive(team_, partner_at(distance), part(out_, given[level]));
      co_await call_.transfers();
    }
  }

  Call& call_;
  Team team_;
  Bracket bracket_;
  Reducer reducer_;
  Data ours_;  // The input at first, and then `out_`.
  Data out_;
  Data spare_;
  int root_;
};

}  // namespace

Task reduce_in(Call& call, Team team, Reducer reducer, Data in, Data out, int root) {
  if (team.size == 1) {
    call.copy_own(in, out);
    co_return;
  }
  Reduction reduction(call, team, reducer, in, out, root);
  co_await reduction.run();
}

}  // namespace weft::mpi::collective
