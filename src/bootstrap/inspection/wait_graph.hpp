#pragma once

#include <map>
#include <span>

#include "base/pinned.hpp"
#include "bootstrap/inspection/picture.hpp"

namespace weft::bootstrap {

/// Where the members of one collective are.
struct Attendance {
  Need need;         ///< Of one that waits in it.
  std::string call;  ///< Empty for a nonblocking one.
  Ranks present;
  Ranks absent;                         ///< They have not reached it.
  Ranks unheard;                        ///< They have not answered.
  Ranks passed;                         ///< They have left it, or have started it if it is nonblocking.
  std::map<std::string, Ranks> rivals;  ///< By the other call that they wait in, at this very point.
};

/// One need of one rank, and whom that makes it wait for.
struct Edge {
  int rank;
  const Wait* wait;
  const Need* need;
  Ranks awaited;
  const Attendance* attendance = nullptr;  ///< For a collective.

  /// Whether no rank but these could end the wait.
  [[nodiscard]] bool is_binding() const noexcept;
};

/// Who waits for whom in a picture, which must outlive it.
class WaitGraph : Pinned {
 public:
  explicit WaitGraph(const Picture& picture);

  [[nodiscard]] const Picture& picture() const noexcept { return picture_; }
  /// In the order of its waits and their needs.
  [[nodiscard]] std::span<const Edge> edges_of(int rank) const { return edges_[rank]; }
  [[nodiscard]] std::vector<const Attendance*> collectives() const;
  /// Edges of which each leads to the next one's rank, and the last to the first's. Empty if there are none.
  [[nodiscard]] const std::vector<const Edge*>& circle() const noexcept { return circle_; }

  /// Null for the one scope of a face that has no others.
  [[nodiscard]] const Scope* scope(std::uint64_t id) const;
  /// Such as "MPI_COMM_WORLD", "communicator 'rows'" or "window #1". Empty if there is nothing to say.
  [[nodiscard]] std::string name_of_scope(std::uint64_t id) const;
  /// Those that are numbered in this picture, since the program has not named them.
  [[nodiscard]] const std::vector<const Scope*>& nameless_scopes() const noexcept { return nameless_; }
  /// Whether it waits in MPI_Finalize.
  [[nodiscard]] bool is_finalizing(int rank) const;

 private:
  using Occasion = std::tuple<std::uint64_t, Need::Kind, std::uint64_t, std::string>;

  [[nodiscard]] Edge edge_for(int rank, const Wait& wait, const Need& need);
  [[nodiscard]] const Attendance& attendance_at(const Wait& wait, const Need& need);
  void place(const Portrait& member, Attendance& attendance) const;
  [[nodiscard]] Ranks holders_against(int rank, const Need& lock) const;
  [[nodiscard]] Ranks members_of(std::uint64_t scope_id, int except) const;
  [[nodiscard]] bool can_be_in_circle(int rank) const;
  void find_circle();

  const Picture& picture_;
  std::map<std::uint64_t, const Scope*> scopes_;
  std::vector<const Scope*> nameless_;
  std::map<Occasion, Attendance> attendances_;
  std::vector<std::vector<Edge>> edges_;  // By rank.
  std::vector<const Edge*> circle_;
};

}  // namespace weft::bootstrap
