#pragma once

#include <cstdint>

#include "base/clock.hpp"
#include "bootstrap/inspection/ranks.hpp"

// What the ranks of a job say of themselves when they are asked. Ranks are always numbered as in the job.
namespace weft::bootstrap {

inline constexpr int any_rank = -1;
inline constexpr int outsider = -2;  ///< A process of another job.
inline constexpr std::int64_t any_tag = -1;
inline constexpr std::int64_t no_tag = -2;  ///< The program has not chosen one.

enum class Depth : std::uint8_t {
  glimpse,   ///< What the launcher can see without asking the rank.
  pulse,     ///< Whether it is blocked, and its mark.
  sounding,  ///< A pulse, after which it has each peer confirm that all has arrived.
  full,
};

struct Question {
  std::uint32_t serial = 0;
  int rank = any_rank;  ///< Whom it is for, unless for all.
  Depth depth = Depth::pulse;

  [[nodiscard]] bool is_for(int some_rank) const noexcept { return rank == any_rank || rank == some_rank; }
  static auto fields(auto& self) { return std::tie(self.serial, self.rank, self.depth); }
};

/// What messages and collectives happen within.
struct Scope {
  enum class Kind : std::uint8_t { communicator, window, finale };

  std::uint64_t id = 0;  ///< The same on every rank.
  Kind kind = Kind::communicator;
  std::string name;  ///< Empty if the program has given it none.
  Ranks members;

  static auto fields(auto& self) { return std::tie(self.id, self.kind, self.name, self.members); }
};

/// One thing that a wait is for.
struct Need {
  enum class Kind : std::uint8_t {
    message,
    receiver,  ///< Of a message that stays with its sender until then.
    collective,
    nonblocking_collective,
    shared_lock,
    exclusive_lock,
    post,        ///< The peer's MPI_Win_post.
    completion,  ///< The peer's MPI_Win_complete.
    other,
  };

  Kind kind = Kind::other;
  std::uint64_t scope = 0;
  int peer = any_rank;  ///< Of a collective, the next whose part is missing. Of a lock, its owner.
  int peer_in_scope = any_rank;
  std::int64_t tag = no_tag;
  std::uint64_t size = 0;
  std::uint64_t number =
      0;  ///< Which of the scope's collectives of its kind, from 1. Zero if none are counted.
  bool involves_outsiders = false;

  [[nodiscard]] bool is_collective() const noexcept {
    return kind == Kind::collective || kind == Kind::nonblocking_collective;
  }
  [[nodiscard]] bool is_lock() const noexcept {
    return kind == Kind::shared_lock || kind == Kind::exclusive_lock;
  }
  [[nodiscard]] bool is_sound() const noexcept { return kind <= Kind::other; }
  static auto fields(auto& self) {
    return std::tie(self.kind, self.scope, self.peer, self.peer_in_scope, self.tag, self.size, self.number,
                    self.involves_outsiders);
  }
};

/// Where in the program a call was made.
struct CallSite {
  std::string file;  ///< An executable or a library. Empty if the site is not known.
  std::uint64_t offset = 0;
  std::string source;  ///< Such as "ring.c:31 in main", once that has been looked up.

  static auto fields(auto& self) { return std::tie(self.file, self.offset, self.source); }
};

/// A thread in a blocking call.
struct Wait {
  std::string call;
  CallSite site;
  Duration length{};
  std::vector<Need> needs;  ///< The first few.
  std::uint64_t more_needs = 0;
  bool needs_just_one = false;
  bool awaits_only_the_job = false;

  static auto fields(auto& self) {
    return std::tie(self.call, self.site, self.length, self.needs, self.more_needs, self.needs_just_one,
                    self.awaits_only_the_job);
  }
};

/// Messages with one envelope that have come, and that no receive has matched.
struct Unmatched {
  std::uint64_t scope = 0;
  int from = 0;
  std::int64_t tag = 0;
  std::uint64_t size = 0;  ///< Of the first.
  std::uint64_t count = 1;

  static auto fields(auto& self) { return std::tie(self.scope, self.from, self.tag, self.size, self.count); }
};

/// How many collectives a rank has begun in a scope.
struct Tally {
  std::uint64_t scope;
  std::uint64_t blocking;
  std::uint64_t nonblocking;
};

struct HeldLock {
  std::uint64_t scope = 0;
  int owner = any_rank;  ///< Whose part of the window, unless every rank's.
  bool is_exclusive = false;

  static auto fields(auto& self) { return std::tie(self.scope, self.owner, self.is_exclusive); }
};

struct LinkUse {
  std::string link;  ///< Empty while there is no connection.
  std::string reason;
  Ranks peers;

  static auto fields(auto& self) { return std::tie(self.link, self.reason, self.peers); }
};

struct Portrait {
  enum class State : std::uint8_t {
    silent,  ///< It has not answered, or not yet.
    stopped,
    starting,
    running,  ///< In its own code, or in a call that has not had to sleep.
    waiting,
    finished,
    dead,
  };

  int rank = 0;
  State state = State::silent;
  int process = 0;
  std::string host;
  std::string call;  ///< Empty outside any.
  std::vector<Wait> waits;
  int other_threads = 0;  ///< The program's own, beyond one.
  bool has_traffic_under_way = false;
  std::uint64_t mark = 0;  ///< It changes whenever a waiting rank gets any further.

  // Only in a full portrait.
  std::vector<Need> receives;  ///< The first few that are posted, awaited or not.
  std::vector<Unmatched> unmatched;
  std::uint64_t more_unmatched = 0;
  std::vector<Scope> scopes;  ///< Those that are named above.
  std::vector<Tally> tallies;
  std::vector<HeldLock> locks;
  std::vector<LinkUse> links;

  [[nodiscard]] bool is_gone() const noexcept { return state == State::finished || state == State::dead; }
  [[nodiscard]] bool is_sound() const noexcept { return rank >= 0 && state <= State::dead; }
  static auto fields(auto& self) {
    return std::tie(self.rank, self.state, self.process, self.host, self.call, self.waits, self.other_threads,
                    self.has_traffic_under_way, self.mark, self.receives, self.unmatched, self.more_unmatched,
                    self.scopes, self.tallies, self.locks, self.links);
  }
};

using Portraits = std::vector<Portrait>;

enum class Deadlock : std::uint8_t { none, probable, certain };

struct Picture {
  int job = 0;  ///< The process that answers for it: the launcher, or under another one the first rank.
  std::string command;
  int size = 0;
  Duration age{};
  Deadlock deadlock = Deadlock::none;
  Portraits ranks;  ///< By rank, or empty if just the above was asked for.

  [[nodiscard]] bool is_sound() const noexcept {
    for (int rank = 0; const Portrait& portrait : ranks) {
      if (portrait.rank != rank++) return false;
      for (const LinkUse& use : portrait.links) {
        if (!use.peers.are_below(size)) return false;
      }
    }
    return deadlock <= Deadlock::certain && (ranks.empty() || std::ssize(ranks) == size);
  }
  static auto fields(auto& self) {
    return std::tie(self.job, self.command, self.size, self.age, self.deadlock, self.ranks);
  }
};

}  // namespace weft::bootstrap
