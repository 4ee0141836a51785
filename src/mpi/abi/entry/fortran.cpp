#include "mpi/abi/entry/fortran.hpp"

#include "mpi/abi/entry/callbacks.hpp"
#include "mpi/environment/process.hpp"
#include "mpi/fortran/section_type.hpp"
#include "mpi/fortran/services.hpp"
#include "mpi/topology/topology.hpp"

namespace weft::mpi::abi {
namespace {

int fortran_handle(const Object& object) {
  return number_of(object.kind(), handle_bits(object.kind(), &object));
}

template <class... Arguments>
void call_fortran(UserFunction::Erased procedure, Arguments*... arguments) {
  reinterpret_cast<void (*)(Arguments*...)>(procedure)(arguments...);
}

template <class Length>
UserFunction reduction_with(Procedure procedure) noexcept {
  const auto call = [](UserFunction::Erased erased, void* in, void* in_out, Count count,
                       const Datatype& type) {
    auto length = static_cast<Length>(count);
    int handle = fortran_handle(type);
    call_fortran(erased, in, in_out, &length, &handle);
  };
  return {procedure.address, call, std::numeric_limits<Length>::max()};
}

int report(const Problem& problem, const BufferArgument& argument) {
  const Kind kind = argument.subject_kind;
  return our_error(
      handle_problem(problem, argument.call, find_object(kind, bits_of_number(kind, argument.subject))));
}

}  // namespace

UserFunction fortran_reduction(Procedure procedure, bool takes_large_count) noexcept {
  return takes_large_count ? reduction_with<MPI_Count>(procedure) : reduction_with<int>(procedure);
}

Ref<Errhandler> fortran_errhandler(Kind kind, Procedure procedure) {
  return make_ref<Errhandler>(kind, [kind, procedure](const Object& subject, int& standard_code) {
    int handle = number_of(kind, handle_bits(kind, &subject));
    int code = our_error(standard_code);
    call_fortran(procedure.address, &handle, &code);
    standard_code = standard_error(code).value_or(standard_code);
  });
}

template <class Integer>
Ref<Keyval> fortran_keyval(Kind kind, Procedure copy, Procedure erase, Integer extra_state) {
  const auto copier = [=](const Object& owner, const Keyval& key, const AttributeValue& value,
                          std::optional<AttributeValue>& copied) {
    int handle = fortran_handle(owner);
    auto keyval = static_cast<int>(key.handle());
    Integer state = extra_state;
    auto in = static_cast<Integer>(value.in_fortran());
    Integer out = 0;
    int flag = 0;
    int code = MPI_SUCCESS;
    call_fortran(copy.address, &handle, &keyval, &state, &in, &out, &flag, &code);
    // An unchanged copy of what C set is still a pointer.
    if (flag != 0)
      copied = out == static_cast<Integer>(value.in_fortran()) ? value : AttributeValue::of_integer(out);
    return callback_outcome(code);
  };
  const auto eraser = [=](const Object& owner, const Keyval& key, const AttributeValue& value) {
    int handle = fortran_handle(owner);
    auto keyval = static_cast<int>(key.handle());
    Integer state = extra_state;
    auto in = static_cast<Integer>(value.in_fortran());
    int code = MPI_SUCCESS;
    call_fortran(erase.address, &handle, &keyval, &in, &state, &code);
    return callback_outcome(code);
  };
  return make_ref<Keyval>(kind, copier, eraser);
}

template Ref<Keyval> fortran_keyval(Kind, Procedure, Procedure, int);
template Ref<Keyval> fortran_keyval(Kind, Procedure, Procedure, MPI_Aint);

}  // namespace weft::mpi::abi

namespace weft::mpi {

CommFacts weft_fortran_comm_facts(MPI_Comm comm) {
  if (process.phase != Phase::running) return {};
  const auto* found = static_cast<const Comm*>(abi::find_object(Kind::comm, abi::bits_of(comm)));
  if (found == nullptr) return {};
  CommFacts facts{found->rank(), static_cast<int>(found->peers().size()), 0, 0};
  if (topology_kind(*found) != TopologyKind::none) {
    facts.sources = source_count(*found);
    facts.destinations = destination_count(*found);
  }
  return facts;
}

int weft_fortran_retype(const BufferArgument& argument, const Section& section, MPI_Count& count,
                        MPI_Datatype& type) {
  const auto* old = static_cast<const Datatype*>(abi::find_object(Kind::datatype, abi::bits_of(type)));
  if (old == nullptr || !old->is_committed() || old->size() == 0 || count <= 0) return MPI_SUCCESS;
  try {
    abi::from::handle_result<Kind::datatype>(abi::Given{&type, "datatype"}) =
        section_type(section, count, *old, argument.name);
  } catch (const Problem& problem) {
    return abi::report(problem, argument);
  }
  count = 1;
  return MPI_SUCCESS;
}

int weft_fortran_refuse_section(const BufferArgument& argument) {
  return abi::report({ErrorClass::buffer, std::string(argument.name) +
                                              " is an array section with gaps, but it must be contiguous"},
                     argument);
}

}  // namespace weft::mpi
