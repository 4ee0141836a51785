#include "mpi/fortran/binding/callbacks.hpp"

#include <memory>

#include "mpi/fortran/binding/handles.hpp"

namespace weft::mpi::fortran {
namespace {

struct RequestState {
  Procedure query;
  Procedure free;
  Procedure cancel;
  MPI_Aint* extra_state;
};

struct DatarepState {
  Procedure read;
  Procedure write;
  Procedure extent;
  MPI_Aint extra_state;
};

/// Adds `ierror`, and returns it.
template <class... Arguments>
int call(Procedure procedure, Arguments*... arguments) {
  int code = MPI_SUCCESS;
  reinterpret_cast<void (*)(Arguments*..., int*)>(procedure)(arguments..., &code);
  return code;
}

template <class Count, Procedure DatarepState::* procedure>
int convert(void* userbuf, MPI_Datatype datatype, Count count, void* filebuf, MPI_Offset position,
            void* opaque) {
  auto& state = *static_cast<DatarepState*>(opaque);
  int type = in_fortran<Kind::datatype>(datatype);
  return call(state.*procedure, userbuf, &type, &count, filebuf, &position, &state.extra_state);
}

template <class Integer>
void copy_attribute(const Integer* in, Integer* out, int* flag, int* ierror) noexcept {
  *out = *in;
  *flag = 1;
  *ierror = MPI_SUCCESS;
}

}  // namespace

// The procedures that the standard predefines.
#pragma GCC visibility push(default)
extern "C" {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define WEFT_ATTRIBUTE_PROCEDURES(prefix, Integer)                                                       \
  void prefix##_dup_fn_(void*, void*, void*, const void* in, void* out, int* flag, int* ierror) {        \
    copy_attribute(static_cast<const Integer*>(in), static_cast<std::add_pointer_t<Integer>>(out), flag, \
                   ierror);                                                                              \
  }                                                                                                      \
  void prefix##_null_copy_fn_(void*, void*, void*, void*, void*, int* flag, int* ierror) {               \
    *flag = 0;                                                                                           \
    *ierror = MPI_SUCCESS;                                                                               \
  }                                                                                                      \
  void prefix##_null_delete_fn_(void*, void*, void*, void*, int* ierror) { *ierror = MPI_SUCCESS; }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(readability-identifier-naming): Fortran adds the underscore.
WEFT_ATTRIBUTE_PROCEDURES(mpi, int)
WEFT_ATTRIBUTE_PROCEDURES(mpi_comm, MPI_Aint)
WEFT_ATTRIBUTE_PROCEDURES(mpi_type, MPI_Aint)
WEFT_ATTRIBUTE_PROCEDURES(mpi_win, MPI_Aint)

// Only their addresses matter.
void mpi_conversion_fn_null_() {}
void mpi_conversion_fn_null_c_() {}
// NOLINTEND(readability-identifier-naming)
}
#pragma GCC visibility pop

void* request_state(Procedure query, Procedure free, Procedure cancel, MPI_Aint* extra_state) {
  return new RequestState{query, free, cancel, extra_state};
}

int query_request(void* extra_state, MPI_Status* status) {
  const auto& state = *static_cast<const RequestState*>(extra_state);
  return call(state.query, state.extra_state, status);
}

int free_request(void* extra_state) {
  const std::unique_ptr<RequestState> state(static_cast<RequestState*>(extra_state));
  return call(state->free, state->extra_state);
}

int cancel_request(void* extra_state, int complete) {
  const auto& state = *static_cast<const RequestState*>(extra_state);
  int logical = complete != 0 ? 1 : 0;
  return call(state.cancel, state.extra_state, &logical);
}

void* datarep_state(Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state) {
  return new DatarepState{read, write, extent, extra_state};
}

int file_extent(MPI_Datatype datatype, MPI_Aint* extent, void* extra_state) {
  auto& state = *static_cast<DatarepState*>(extra_state);
  int type = in_fortran<Kind::datatype>(datatype);
  return call(state.extent, &type, extent, &state.extra_state);
}

template <class Count>
auto conversion(Procedure procedure, Direction direction) noexcept
    -> int (*)(void*, MPI_Datatype, Count, void*, MPI_Offset, void*) {
  if (procedure == mpi_conversion_fn_null_ || procedure == mpi_conversion_fn_null_c_) return nullptr;
  return direction == Direction::read ? convert<Count, &DatarepState::read>
                                      : convert<Count, &DatarepState::write>;
}

template MPI_Datarep_conversion_function* conversion<int>(Procedure, Direction) noexcept;
template MPI_Datarep_conversion_function_c* conversion<MPI_Count>(Procedure, Direction) noexcept;

}  // namespace weft::mpi::fortran
