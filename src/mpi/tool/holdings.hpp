#pragma once

#include <map>
#include <mutex>

#include "mpi/common/immortal.hpp"
#include "mpi/tool/interface.hpp"

namespace weft::mpi::tool {

/// Guards all of MPI_T. It is taken before the engine, and never held while the program's code runs.
class Guard {
 public:
  /// Refuses unless MPI_T is initialized.
  Guard();
  explicit Guard(std::nothrow_t /*anyway*/);

  /// Changes whenever MPI_T ends.
  [[nodiscard]] static std::uint64_t era() noexcept;
  [[nodiscard]] static Id fresh_id() noexcept;

 private:
  std::unique_lock<std::mutex> lock_;
};

/// All of a tool's objects of one type.
template <class T>
std::map<Id, T>& holdings(const Guard& /*guard*/) {
  static Immortal<std::map<Id, T>> objects;
  static std::uint64_t era = 0;
  if (std::exchange(era, Guard::era()) != Guard::era()) objects.value.clear();
  return objects.value;
}

template <class T>
Id add_to(std::map<Id, T>& objects, T object) {
  return objects.emplace(Guard::fresh_id(), std::move(object)).first->first;
}

template <class T>
T& find_in(std::map<Id, T>& objects, Id id, Refusal otherwise = Refusal::invalid_handle) {
  const auto found = objects.find(id);
  if (found == objects.end()) refuse(otherwise);
  return found->second;
}

template <class T>
void remove_from(std::map<Id, T>& objects, Id id, Refusal otherwise = Refusal::invalid_handle) {
  if (objects.erase(id) == 0) refuse(otherwise);
}

}  // namespace weft::mpi::tool
