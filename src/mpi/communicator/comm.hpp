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

/// Keeps one communicator's messages from all others. Its lowest rank makes it, and it is never reused.
/// It is even: the odd number after it is for the communicator's collectives.
enum class Context : std::uint64_t {};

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

  [[nodiscard]] Context context() const noexcept { return context_; }
  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] const Group& group() const noexcept { return *group_; }
  /// Whom the ranks in a send or receive mean.
  [[nodiscard]] std::span<const fabric::PeerId> peers() const noexcept { return peers_; }
  [[nodiscard]] bool is_inter() const noexcept { return peers_.data() != group_->members().data(); }
  /// May be null.
  [[nodiscard]] const std::shared_ptr<const Topology>& topology() const noexcept { return topology_; }

  /// Made by the first collective.
  [[nodiscard]] std::unique_ptr<CommPart>& collective_part() noexcept { return collective_part_; }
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
  Ref<const Group> group_;
  std::unique_ptr<CommPart> collective_part_;
  std::shared_ptr<const Topology> topology_;
  Attributes attributes_;
  std::unique_ptr<std::string> name_;
  std::uint8_t assertions_ = 0;  // A bit for each mpi_assert_* hint.
};

[[gnu::visibility("hidden")]] extern constinit Immortal<Comm> world_comm;
[[gnu::visibility("hidden")]] extern constinit Immortal<Comm> self_comm;

inline Comm& Comm::world() noexcept { return world_comm.value; }
inline Comm& Comm::self() noexcept { return self_comm.value; }

[[nodiscard]] Likeness compare(const Comm& first, const Comm& second);

/// MPI_Comm_free: deletes the attributes, and ends the program's hold. It refuses a predefined communicator.
void free_comm(Comm& comm);

/// For initialize(): gives the two predefined communicators their members and attributes.
void start_comms(int world_rank, int world_size);
/// For finalize(), which calls it first: deletes the attributes of MPI_COMM_SELF, then of MPI_COMM_WORLD.
void finish_comms();

}  // namespace weft::mpi
