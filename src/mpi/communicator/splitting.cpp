#include <algorithm>

#include "mpi/common/problem.hpp"
#include "mpi/communicator/constructors.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/communicator/poll.hpp"
#include "mpi/environment/acquaintances.hpp"
#include "mpi/info/info.hpp"

// MPI_Comm_split and MPI_Comm_split_type.
namespace weft::mpi {
namespace {

using fabric::PeerId;

// Who may be in this process's part, besides having its colour. No number names a host or a job alike in
// every process, so these cannot be colours.
enum class Reach : std::uint8_t { anywhere, job, host, process };

struct Choice {
  int color;
  int key;
};

// What a rank tells the others in MPI_Comm_split_type, whatever its type, since some may give MPI_UNDEFINED.
struct TypedChoice : Choice {
  std::array<int, hardware_names.size()> parts;  // Only for `hw_unguided`.
};

struct Wish {
  Reach reach;
  int color;
};

PeerId own_id(const Comm& comm) noexcept { return comm.group().members()[comm.rank()]; }

bool is_within(Reach reach, PeerId peer, PeerId self) noexcept {
  if (reach == Reach::job) return !is_guest(peer);
  if (reach == Reach::host) return host_of(peer) == host_of(self);
  return reach == Reach::anywhere || peer == self;
}

template <class T>
Ref<const Group> fellows_among(const Group& group, const std::vector<T>& choices, Wish wish, PeerId self) {
  std::vector<int> ranks;
  for (int rank = 0; rank < group.size() && wish.color != undefined; ++rank) {
    if (choices[rank].color == wish.color && is_within(wish.reach, group.members()[rank], self)) {
      ranks.push_back(rank);
    }
  }
  std::ranges::sort(ranks, {}, [&](int rank) { return std::pair(choices[rank].key, rank); });
  return include(group, ranks);
}

// Every rank's choice. Making it is collective.
template <class T>
class Ballot : public Poll<T> {
 public:
  Ballot(Comm& comm, const T& ours) : Poll<T>(comm, ours), comm_(comm), context_(derive_context(comm)) {}

  [[nodiscard]] Ref<Comm> part(Wish wish) const {
    const Ref<const Group> fellows = fellows_among(comm_.peer_group(), this->peers, wish, own_id(comm_));
    if (fellows->size() == 0) return {};
    if (!comm_.is_inter()) return make_child(comm_, context_, *fellows);
    return make_child(comm_, context_, *fellows_among(comm_.group(), this->own_side, wish, own_id(comm_)),
                      fellows.get());
  }

 private:
  const Comm& comm_;
  Context context_;  // The parts exchange no messages, so one serves them all.
};

constexpr Wish no_part{Reach::anywhere, undefined};

// As in Open MPI, a process that is not confined to one such part is left by itself.
Wish part_or_solitude(Hardware kind) {
  const int part = part_confined_to(kind);
  return part != undefined ? Wish{Reach::host, part} : Wish{Reach::process, -1};
}

Wish wish_in(const Info& info) {
  const std::optional<std::string> set = info.get("mpi_pset_name");
  if (set == "mpi://WORLD") return {Reach::job, 0};
  if (set == "mpi://SELF") return {Reach::process, 0};
  const std::optional<Hardware> kind = hardware_named(info.get("mpi_hw_resource_type").value_or(""));
  return kind ? Wish{Reach::host, part_confined_to(*kind)} : no_part;
}

Wish wish_for(SplitType type, const Info* info) {
  switch (type) {
    case SplitType::none:
      return no_part;
    case SplitType::cluster:
      return {Reach::anywhere, 0};
    case SplitType::shared:
    case SplitType::hw_unguided:
    case SplitType::board:
    case SplitType::host:
    case SplitType::computational_unit:
      return {Reach::host, 0};
    case SplitType::hardware_thread:
      return part_or_solitude(Hardware::thread);
    case SplitType::core:
      return part_or_solitude(Hardware::core);
    case SplitType::l1_cache:
      return part_or_solitude(Hardware::l1_cache);
    case SplitType::l2_cache:
      return part_or_solitude(Hardware::l2_cache);
    case SplitType::l3_cache:
      return part_or_solitude(Hardware::l3_cache);
    case SplitType::socket:
      return part_or_solitude(Hardware::package);
    case SplitType::numa:
      return part_or_solitude(Hardware::numa_node);
    case SplitType::hw_guided:
    case SplitType::resource_guided:
      return info != nullptr ? wish_in(*info) : no_part;
  }
  reject(ErrorClass::arg, "split_type", static_cast<int>(type),
         "it must be an MPI_COMM_TYPE_* constant or MPI_UNDEFINED");
}

// By the largest kind of hardware that the ranks do not all share.
Ref<Comm> split_unguided(Comm& comm, TypedChoice ours, Info* info) {
  for (std::size_t kind = 0; kind < ours.parts.size(); ++kind) {
    ours.parts[kind] = part_confined_to(static_cast<Hardware>(kind));
  }
  Ballot ballot(comm, ours);
  for (std::size_t kind = 0; kind < ours.parts.size(); ++kind) {
    for (std::vector<TypedChoice>* side : {&ballot.peers, &ballot.own_side}) {
      for (TypedChoice& choice : *side) choice.color = choice.parts[kind];
    }
    Ref<Comm> part = ballot.part({Reach::host, ours.parts[kind]});
    if (part && part->size() == comm.size() && part->peers().size() == comm.peers().size()) continue;
    if (part && info != nullptr) info->set("mpi_hw_resource_type", hardware_names[kind]);
    // A kind that no rank is confined to may be one that the host lacks.
    const auto has_part = [](const TypedChoice& choice) { return choice.color != undefined; };
    if (std::ranges::any_of(ballot.peers, has_part) || std::ranges::any_of(ballot.own_side, has_part))
      return part;
  }
  return {};
}

}  // namespace

Ref<Comm> split(Comm& comm, int color, int key) {
  const Ballot ballot(comm,
                      Choice{color, key});  // First, so that one rank's mistake leaves no other waiting.
  if (color < 0 && color != undefined) {
    reject(ErrorClass::arg, "color", color, "it must be MPI_UNDEFINED or not negative");
  }
  return ballot.part({Reach::anywhere, color});
}

Ref<Comm> split_by_type(Comm& comm, SplitType type, int key, Info* info) {
  const Wish wish = wish_for(type, info);
  TypedChoice ours{{wish.color, key}, {}};
  ours.parts.fill(undefined);
  return type == SplitType::hw_unguided ? split_unguided(comm, ours, info) : Ballot(comm, ours).part(wish);
}

}  // namespace weft::mpi
