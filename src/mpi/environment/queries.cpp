#include "mpi/environment/queries.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <ctime>
#include <mutex>
#include <unordered_set>

#include "base/text.hpp"
#include "mpi/common/immortal.hpp"
#include "mpi/common/problem.hpp"
#include "mpi/info/info.hpp"

namespace weft::mpi {
namespace {

double seconds_in(const timespec& time) noexcept {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) * 1e-9;
}

struct Allocations {
  std::mutex mutex;
  std::unordered_set<void*> bases;
};

Allocations& allocations() {
  static Immortal<Allocations> instance;
  return instance.value;
}

}  // namespace

double wall_time() noexcept {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return seconds_in(now);
}

double wall_tick() noexcept {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC, &resolution);
  return seconds_in(resolution);
}

std::string processor_name() {
  utsname system{};
  return uname(&system) == 0 ? system.nodename : "localhost";
}

std::string_view library_version() noexcept { return "Weft " WEFT_VERSION; }

std::size_t memory_alignment(const Info* info) {
  constexpr std::size_t cache_line = 64;
  constexpr std::string_view key = "mpi_minimum_memory_alignment";
  const std::optional<std::string> text = info != nullptr ? info->get(key) : std::nullopt;
  if (!text) return cache_line;
  const std::size_t alignment = to_number<std::size_t>(*text).value_or(0);
  if (!std::has_single_bit(alignment)) {
    reject(ErrorClass::info_value, key, *text, "it must be a power of two");
  }
  return std::max(alignment, cache_line);
}

void* allocate_memory(Aint size, const Info* info) {
  if (size < 0) reject(ErrorClass::size, "size", size, "it must not be negative");
  void* base = nullptr;
  if (posix_memalign(&base, memory_alignment(info), std::max<std::size_t>(size, 1)) != 0) {
    reject(ErrorClass::no_mem, "size", size, "there is not that much memory");
  }
  const std::scoped_lock lock(allocations().mutex);
  allocations().bases.insert(base);
  return base;
}

void free_memory(void* base) {
  if (base == nullptr) return;
  const std::scoped_lock lock(allocations().mutex);
  if (allocations().bases.erase(base) == 0) {
    reject(ErrorClass::base, "base", fmt::format("{}", base),
           "MPI_Alloc_mem did not return that, or it was freed before");
  }
  std::free(base);
}

}  // namespace weft::mpi
