#include "mpi/session/session.hpp"

#include <strings.h>

#include <algorithm>
#include <array>

#include "base/text.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/errors/errhandler.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

using namespace std::string_view_literals;

constexpr std::array process_sets{"mpi://WORLD"sv, "mpi://SELF"sv};
constexpr std::array thread_levels{"MPI_THREAD_SINGLE"sv, "MPI_THREAD_FUNNELED"sv, "MPI_THREAD_SERIALIZED"sv,
                                   "MPI_THREAD_MULTIPLE"sv};
// What `memory_kinds` includes without naming it. A program looks for the very words that it has asked for.
constexpr std::array narrower_memory_kinds{"mpi:alloc_mem"sv, "mpi:win_allocate"sv,
                                           "mpi:win_allocate_shared"sv};

// The names are URIs, in whose scheme and host the case does not matter.
bool is_same_name(std::string_view first, std::string_view second) noexcept {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): both have the length that is passed.
  return first.size() == second.size() && ::strncasecmp(first.data(), second.data(), first.size()) == 0;
}

const Group& members_of(std::string_view process_set) {
  if (is_same_name(process_set, process_sets[0])) return Comm::world().group();
  if (is_same_name(process_set, process_sets[1])) return Comm::self().group();
  reject(ErrorClass::arg, "pset_name", '"' + std::string(process_set) + '"',
         "the process sets are mpi://WORLD and mpi://SELF");
}

}  // namespace

Ref<Session> Session::open(const Info* hints, const Errhandler& errhandler, std::string_view call_names) {
  auto session = make_ref<Session>();
  session->set_errhandler(errhandler);
  try {
    if (hints != nullptr) session->take_hints(*hints);
    std::ignore = session->handle();  // It can be refused, and then the session must not have begun.
    begin_session(call_names);
  } catch (Problem& problem) {
    problem.subject = session;
    throw;
  }
  return session;
}

void Session::take_hints(const Info& hints) {
  thread_level_ = hints.get("thread_level").value_or(thread_level_);
  if (std::ranges::count(thread_levels, thread_level_) == 0) {
    reject(ErrorClass::info_value, "thread_level", thread_level_,
           "it must be MPI_THREAD_SINGLE, _FUNNELED, _SERIALIZED or _MULTIPLE");
  }
  const std::string wanted = hints.get("mpi_memory_alloc_kinds").value_or("");
  for (const std::string_view kind : narrower_memory_kinds) {
    if (std::ranges::count(weft::split(wanted, ','), kind) != 0) (memory_kinds_ += ',') += kind;
  }
}

void Session::close() {
  detach_buffer(buffer_);
  if (!take_from_program()) raise(ErrorClass::session, "session was finalized before");
  end_session();
}

Ref<Info> Session::hints() const {
  auto info = make_ref<Info>();
  info->set("thread_level", thread_level_);
  info->set("mpi_memory_alloc_kinds", std::string(memory_kinds) + memory_kinds_);
  return info;
}

Ref<const Group> Session::group_of(std::string_view process_set) {
  const Group& set = members_of(process_set);
  return make_ref<Group>(std::vector(set.members().begin(), set.members().end()), set.rank(),
                         Ref<Object>(*this));
}

int count_process_sets() noexcept { return process_sets.size(); }

std::string_view nth_process_set(int n) {
  if (n < 0 || n >= count_process_sets()) reject(ErrorClass::arg, "n", n, "the process sets are 0 and 1");
  return process_sets[n];
}

Ref<Info> describe_process_set(std::string_view name) {
  auto info = make_ref<Info>();
  info->set("mpi_size", std::to_string(members_of(name).size()));
  return info;
}

}  // namespace weft::mpi
