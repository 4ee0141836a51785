#include "mpi/communicator/comm.hpp"

#include <algorithm>
#include <array>
#include <mutex>

#include "mpi/common/problem.hpp"
#include "mpi/communicator/context.hpp"
#include "mpi/dynamic/lifecycle.hpp"
#include "mpi/info/info.hpp"
#include "mpi/recovery/recovery.hpp"

namespace weft::mpi {
namespace {

// Guards every communicator's name and hints.
constinit std::mutex details_mutex;

constexpr std::array<std::string_view, 5> assertion_keys{
    "mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking", "mpi_assert_strict_persistent_collective_ordering"};

std::string_view default_name(const Comm& comm) noexcept {
  if (&comm == &Comm::world()) return "MPI_COMM_WORLD";
  return &comm == &Comm::self() ? "MPI_COMM_SELF" : "";
}

}  // namespace

constinit Immortal<Comm> world_comm{Comm::Predefined::world};
constinit Immortal<Comm> self_comm{Comm::Predefined::self};

Comm::Comm(Context context, const Group& group, std::shared_ptr<const Topology> topology) noexcept
    : ErrorSubject(object_kind), topology_(std::move(topology)) {
  set_members(context, group);
}

Comm::Comm(Context context, const Group& local, const Group& remote) noexcept
    : ErrorSubject(object_kind), remote_(remote) {
  set_members(context, local);
}

Comm::~Comm() { strike_off(*this); }

void Comm::set_members(Context context, const Group& group) noexcept {
  if (group_) strike_off(*this);  // A predefined one, in a process that joins its job again.
  faults_part_.reset();
  context_ = context;
  rank_ = group.rank();
  size_ = group.size();
  group_ = group;
  peers_ = peer_group().members();
  enrol(*this);
}

std::string Comm::name() const {
  const std::scoped_lock lock(details_mutex);
  return name_ ? *name_ : std::string(default_name(*this));
}

void Comm::set_name(std::string_view name) {
  // The standard says that spaces at the end do not count.
  auto trimmed = std::make_unique<std::string>(name.substr(0, name.find_last_not_of(' ') + 1));
  const std::scoped_lock lock(details_mutex);
  name_.swap(trimmed);
}

Ref<Info> Comm::hints() const {
  auto info = make_ref<Info>();
  const std::scoped_lock lock(details_mutex);
  for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit) {
    info->set(assertion_keys[bit], (assertions_ >> bit & 1U) != 0 ? "true" : "false");
  }
  info->set("mpi_memory_alloc_kinds", memory_kinds);
  return info;
}

void Comm::set_hints(const Info& info) {
  const std::scoped_lock lock(details_mutex);
  for (std::size_t bit = 0; bit < assertion_keys.size(); ++bit) {
    const std::optional<std::string> value = info.get(assertion_keys[bit]);
    if (value == "true") assertions_ |= 1U << bit;
    if (value == "false") assertions_ &= ~(1U << bit);
  }
}

Likeness compare(const Comm& first, const Comm& second) {
  if (&first == &second) return Likeness::identical;
  if (first.is_inter() != second.is_inter()) return Likeness::unequal;
  return std::max({Likeness::congruent, compare(first.group(), second.group()),
                   compare(first.peer_group(), second.peer_group())});
}

const Comm& check_inter(const Comm& comm, std::string_view name) {
  if (!comm.is_inter()) reject(ErrorClass::comm, name, "an intracommunicator", "this call needs two groups");
  return comm;  // NOLINT(bugprone-return-const-ref-from-parameter): a Comm is never a temporary.
}

const Comm& check_intra(const Comm& comm, std::string_view name) {
  if (comm.is_inter()) reject(ErrorClass::comm, name, "an intercommunicator", "this call needs one group");
  return comm;  // NOLINT(bugprone-return-const-ref-from-parameter): a Comm is never a temporary.
}

void free_comm(Comm& comm) {
  if (comm.is_predefined()) reject(ErrorClass::comm, "comm", default_name(comm), "that cannot be freed");
  const Ref<Comm> kept = comm;  // A callback may free it too.
  comm.attributes().clear(comm);
  if (!comm.take_from_program()) raise(ErrorClass::comm, "comm was freed before");
  forget_if_parent(comm);
}

void start_comms(int world_rank, int world_size) {
  std::vector<fabric::PeerId> everyone(world_size);
  for (std::uint32_t rank = 0; rank < everyone.size(); ++rank) everyone[rank] = fabric::PeerId{rank};
  Comm::self().set_members(self_context, *make_ref<Group>(std::vector{everyone[world_rank]}, 0));
  Comm::world().set_members(world_context, *make_ref<Group>(std::move(everyone), world_rank));
}

void finish_comms() {
  for (Comm* comm : {&Comm::self(), &Comm::world()}) comm->attributes().clear(*comm);
}

}  // namespace weft::mpi
