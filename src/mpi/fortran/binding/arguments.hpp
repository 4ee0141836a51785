#pragma once

// All that the conversions in abi/table/fortran/arguments.txt can use. An object there is a temporary, which
// writes its result to Fortran's argument once the C call has returned.
#include <vector>

#include "mpi/fortran/binding/callbacks.hpp"
#include "mpi/fortran/binding/copies.hpp"
#include "mpi/fortran/binding/handles.hpp"
#include "mpi/fortran/binding/sentinels.hpp"
#include "mpi/fortran/binding/text.hpp"
#include "mpi/fortran/services.hpp"

namespace weft::mpi::fortran {

/// In mpi_f08 the argument is optional.
inline void give_code(int* ierror, int code) noexcept {
  if (ierror != nullptr) *ierror = code;
}

[[nodiscard]] inline CommFacts facts_of(const int* comm) {
  return weft_fortran_comm_facts(in_c<Kind::comm>(*comm));
}

[[nodiscard]] inline bool is_root(const int* root, const int* comm) {
  const CommFacts facts = facts_of(comm);
  return facts.peers > 0 && facts.rank == *root;
}

/// The place of a request in an array, which Fortran counts from 1.
class Index {
 public:
  explicit Index(int* index) noexcept : index_(index) {}
  Index(const Index&) = delete;
  ~Index() { *index_ = from_zero_ < 0 ? MPI_UNDEFINED : from_zero_ + 1; }
  operator int*() noexcept { return &from_zero_; }

 private:
  int* index_;
  int from_zero_ = MPI_UNDEFINED;
};

class Indices {
 public:
  Indices(int* indices, int* count) noexcept : indices_(indices), count_(count) { *count = 0; }
  Indices(const Indices&) = delete;
  ~Indices() {
    for (int i = 0; i < *count_; ++i) ++indices_[i];
  }
  operator int*() noexcept { return indices_; }

 private:
  int* indices_;
  int* count_;
};

/// The address of a detached buffer, which only mpi_f08 gives.
class DetachedAddress {
 public:
  explicit DetachedAddress(void* result = nullptr) noexcept : result_(static_cast<void**>(result)) {}
  DetachedAddress(const DetachedAddress&) = delete;
  ~DetachedAddress() {
    if (result_ != nullptr)
      *result_ = address_ == MPI_BUFFER_AUTOMATIC ? sentinels.buffer_automatic : address_;
  }
  operator void*() noexcept { return static_cast<void*>(&address_); }

 private:
  void** result_;
  void* address_ = nullptr;
};

/// The calls that MPI 3 removed have addresses in plain integers.
class NarrowAddress {
 public:
  explicit NarrowAddress(int* result) noexcept : result_(result) {}
  NarrowAddress(const NarrowAddress&) = delete;
  ~NarrowAddress() { *result_ = static_cast<int>(address_); }
  operator MPI_Aint*() noexcept { return &address_; }

 private:
  int* result_;
  MPI_Aint address_ = 0;
};

[[nodiscard]] inline std::vector<MPI_Aint> widened(const int* addresses, int count) {
  return {addresses, addresses + (count > 0 ? count : 0)};
}

}  // namespace weft::mpi::fortran
