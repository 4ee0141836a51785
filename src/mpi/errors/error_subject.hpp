#pragma once

#include "mpi/common/object.hpp"

namespace weft::mpi {

class Errhandler;

/// An object that has an error handler: a communicator, window, file or session.
class ErrorSubject : public Object {
 public:
  using Object::Object;
  ~ErrorSubject() override;

  /// Until one is set, a communicator has the initial one, and anything else MPI_ERRORS_ARE_FATAL.
  [[nodiscard]] Ref<const Errhandler> errhandler() const;
  [[nodiscard]] bool was_errhandler_set() const;
  /// Raises MPI_ERR_ERRHANDLER if the handler was made for another kind of object.
  void set_errhandler(const Errhandler& handler);

 private:
  const Errhandler* errhandler_ = nullptr;  // Retained.
};

}  // namespace weft::mpi
