#include "mpi/tool/interface.hpp"

#include "mpi/common/problem.hpp"
#include "mpi/tool/holdings.hpp"

namespace weft::mpi::tool {
namespace {

constinit std::mutex mutex;
constinit std::uint64_t users = 0;
constinit std::uint64_t endings = 0;
constinit std::uint64_t last_id = 1024;  // Above the numbers that an ABI gives a meaning.

}  // namespace

Guard::Guard(std::nothrow_t /*anyway*/) : lock_(mutex) {}

Guard::Guard() : lock_(mutex) {
  if (users == 0) refuse(Refusal::not_initialized);
}

std::uint64_t Guard::era() noexcept { return endings; }
Id Guard::fresh_id() noexcept { return Id{++last_id}; }

void refuse(Refusal refusal) { raise(static_cast<ErrorClass>(refusal), {}); }

void initialize() {
  const Guard guard(std::nothrow);
  ++users;
}

void finalize() {
  const Guard guard;
  if (--users == 0) ++endings;
}

void require_initialized() { const Guard guard; }

}  // namespace weft::mpi::tool
