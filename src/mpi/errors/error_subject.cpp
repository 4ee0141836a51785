#include "mpi/errors/error_subject.hpp"

#include <mutex>

#include "mpi/errors/errhandler.hpp"

namespace weft::mpi {
namespace {

constinit std::mutex handlers_mutex;

}  // namespace

ErrorSubject::~ErrorSubject() {
  if (errhandler_ != nullptr) errhandler_->release();
}

Ref<const Errhandler> ErrorSubject::errhandler() const {
  const std::scoped_lock lock(handlers_mutex);
  if (errhandler_ != nullptr) return *errhandler_;
  return kind() == Kind::comm ? Errhandler::initial()
                              : Errhandler::predefined(Errhandler::Predefined::are_fatal);
}

bool ErrorSubject::was_errhandler_set() const {
  const std::scoped_lock lock(handlers_mutex);
  return errhandler_ != nullptr;
}

void ErrorSubject::set_errhandler(const Errhandler& handler) {
  if (!handler.suits(kind())) raise(ErrorClass::errhandler, "errhandler was made for another kind of object");
  handler.retain();
  const std::scoped_lock lock(handlers_mutex);
  if (const Errhandler* old = std::exchange(errhandler_, &handler)) old->release();
}

}  // namespace weft::mpi
