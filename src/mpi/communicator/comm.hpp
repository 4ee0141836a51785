#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "mpi/common/immortal.hpp"
#include "mpi/common/object.hpp"
#include "mpi/communicator/attributes.hpp"
#include "mpi/communicator/group.hpp"
#include "mpi/errors/error_subject.hpp"

namespace weft::mpi {

class Info;
struct Topology;

/// Keeps one communicator's messages from all others. It is never reused.
/// Both sides of an intercommunicator have the same.
enum class Context : std::uint64_t {};

/// A communicator owns this many of the fabric's contexts, from its own on: one for each Channel.
inline constexpr std::uint64_t context_stride = 8;

/// The kinds of traffic on one communicator, which never match each other.
enum class Channel : std::uint8_t { messages, collectives, creation, partitions, faults, bridge };

/// What another chapter keeps with a communicator, until that is destroyed.
class CommPart : Pinned {
 public:
  virtual ~CommPart() = default;
};

class Comm final : public ErrorSubject {
 public:
  static constexpr Kind object_kind = Kind::comm;

  /// Also their predefined_number().
  enum class Predefined : std::uint8_t { world, self };

  /// MPI_COMM_WORLD and MPI_COMM_SELF. They exist at all times, but have no members before start_comms().
  [[nodiscard]] static Comm& world() noexcept;
  [[nodiscard]] static Comm& self() noexcept;

  constexpr explicit Comm(Predefined which) noexcept : ErrorSubject(object_kind, static_cast<int>(which)) {}
  /// This process is a member of `group`. See constructors.hpp for how the members agree on a context.
  Comm(Context context, const Group& group, std::shared_ptr<const Topology> topology = {}) noexcept;
  /// An intercommunicator. This process is a member of `local`.
  Comm(Context context, const Group& local, const Group& remote) noexcept;
  ~Comm() override;

  [[nodiscard]] Context context() const noexcept { return context_; }
  /// For an envelope or a pattern.
  [[nodiscard]] std::uint64_t context_of(Channel channel) const noexcept {
    return static_cast<std::uint64_t>(context_) + static_cast<std::uint64_t>(channel);
  }
  /// Numbers what the ranks do together. It is for collective calls, which come in one order on every rank.
  [[nodiscard]] std::uint64_t next_number() noexcept {
    numbers_used_.store(numbers_used() + 1, std::memory_order_relaxed);
    return numbers_used();
  }
  // These two tell `weft inspect` which ranks have reached a collective.
  [[nodiscard]] std::uint64_t numbers_used() const noexcept {
    return numbers_used_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] std::uint64_t blocking_collectives() const noexcept {
    return blocking_collectives_.load(std::memory_order_relaxed);
  }
  void count_blocking_collective() noexcept {
    blocking_collectives_.store(blocking_collectives() + 1, std::memory_order_relaxed);
  }

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] const Group& group() const noexcept { return *group_; }
  /// Whom the ranks in a send or receive mean.
  [[nodiscard]] std::span<const fabric::PeerId> peers() const noexcept { return peers_; }
  /// The group of peers(): the remote one of an intercommunicator, and otherwise group().
  [[nodiscard]] const Group& peer_group() const noexcept { return remote_ ? *remote_ : *group_; }
  [[nodiscard]] bool is_inter() const noexcept { return static_cast<bool>(remote_); }
  /// Null unless it stems from a session's process set.
  [[nodiscard]] const Ref<Object>& session() const noexcept { return group_->session(); }
  /// May be null.
  [[nodiscard]] const std::shared_ptr<const Topology>& topology() const noexcept { return topology_; }

  /// Made by the first collective.
  [[nodiscard]] std::unique_ptr<CommPart>& collective_part() noexcept { return collective_part_; }
  /// The attached buffer and the like. Guarded by the engine, as is the next.
  [[nodiscard]] std::unique_ptr<CommPart>& pt2pt_part() noexcept { return pt2pt_part_; }
  /// The failures that the program has acknowledged, and the like.
  [[nodiscard]] std::unique_ptr<CommPart>& faults_part() const noexcept { return faults_part_; }

  [[nodiscard]] Attributes& attributes() noexcept { return attributes_; }

  [[nodiscard]] std::string name() const;
  void set_name(std::string_view name);

  /// MPI_Comm_get_info: a new object, with the hints that Weft knows.
  [[nodiscard]] Ref<Info> hints() const;
  void set_hints(const Info& info);

 private:
  friend void start_comms(int world_rank, int world_size);

  void set_members(Context context, const Group& group) noexcept;

  Context context_{};
  int rank_ = 0;
  int size_ = 0;
  std::span<const fabric::PeerId> peers_;
  std::uint8_t assertions_ = 0;  // A bit for each mpi_assert_* hint.
  Ref<const Group> group_;
  Ref<const Group> remote_;
  std::unique_ptr<CommPart> collective_part_;
  std::atomic<std::uint64_t> blocking_collectives_{0};
  std::unique_ptr<CommPart> pt2pt_part_;
  mutable std::unique_ptr<CommPart> faults_part_;
  std::shared_ptr<const Topology> topology_;
  std::atomic<std::uint64_t> numbers_used_{0};
  Attributes attributes_;
  std::unique_ptr<std::string> name_;
};

[[gnu::visibility("hidden")]] extern constinit Immortal<Comm> world_comm;
[[gnu::visibility("hidden")]] extern constinit Immortal<Comm> self_comm;

inline Comm& Comm::world() noexcept { return world_comm.value; }
inline Comm& Comm::self() noexcept { return self_comm.value; }

[[nodiscard]] Likeness compare(const Comm& first, const Comm& second);

/// These raise MPI_ERR_COMM for the other kind of communicator. `name` is the argument's.
const Comm& check_inter(const Comm& comm, std::string_view name = "comm");
const Comm& check_intra(const Comm& comm, std::string_view name = "comm");

/// MPI_Comm_free: deletes the attributes, and ends the program's hold. It refuses a predefined communicator.
void free_comm(Comm& comm);

/// For initialize(): gives the two predefined communicators their members and attributes.
void start_comms(int world_rank, int world_size);
/// For finalize(), which calls it first: deletes the attributes of MPI_COMM_SELF, then of MPI_COMM_WORLD.
void finish_comms();

}  // namespace weft::mpi
