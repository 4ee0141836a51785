#pragma once

#include <string>
#include <string_view>

#include "mpi/errors/error_subject.hpp"
#include "mpi/pt2pt/attached_buffer.hpp"

namespace weft::mpi {

/// One use of MPI, by a part of the program that need not know of the others, or of MPI_Init.
class Session final : public ErrorSubject {
 public:
  static constexpr Kind object_kind = Kind::session;

  /// MPI_Session_init, in any phase. Its errors go to `errhandler`. See begin_session() for `call_names`.
  [[nodiscard]] static Ref<Session> open(const Info* hints, const Errhandler& errhandler,
                                         std::string_view call_names);
  /// MPI_Session_finalize, which ends the program's hold.
  void close();

  Session() noexcept : ErrorSubject(object_kind) {}

  [[nodiscard]] Ref<Info> hints() const;
  /// The members of a process set. What is made from the group belongs to this session.
  [[nodiscard]] Ref<const Group> group_of(std::string_view process_set);
  [[nodiscard]] BufferSlot& buffer() noexcept { return buffer_; }

 private:
  void take_hints(const Info& hints);

  std::string thread_level_ = "MPI_THREAD_MULTIPLE";
  std::string memory_kinds_;
  BufferSlot buffer_;
};

[[nodiscard]] int count_process_sets() noexcept;
[[nodiscard]] std::string_view nth_process_set(int n);
[[nodiscard]] Ref<Info> describe_process_set(std::string_view name);

}  // namespace weft::mpi
