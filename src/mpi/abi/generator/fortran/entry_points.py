"""Writes the C++ functions that Fortran calls. Each converts its arguments and calls C's."""

from collections.abc import Iterator
from dataclasses import replace

from ..constants import HandleKind
from ..entry_points import EXPORTED, other_names
from ..table import NOTICE, Abi
from .peers import peer_extras
from .routines import BUFFERS, VARIANT_PREFIX, Parameter, Routine, handle_kinds

# What a pointer to Fortran's argument is in C++, by how its type starts. All others are integers.
C_TYPES = {
    "integer(MPI_ADDRESS_KIND)": "MPI_Aint*",
    "integer(MPI_COUNT_KIND)": "MPI_Count*",
    "integer(MPI_OFFSET_KIND)": "MPI_Offset*",
    "character": "char*",
    "procedure": "Procedure",
    "type(c_ptr)": "void*",
    "anything": "void*",
    **dict.fromkeys(BUFFERS, "void*"),
}
SUBJECTS = ("MPI_Comm", "MPI_Win", "MPI_File", "MPI_Session")


def handle_kinds_header(abi: Abi, kinds: list[HandleKind]) -> str:
    lines = [NOTICE, "#pragma once", "#include <mpi.h>", '#include "mpi/common/handle.hpp"']
    lines += ["namespace weft::mpi::fortran {", "template <Kind> struct HandleKind;"]
    for kind in kinds:
        lines.append(f"template <> struct HandleKind<Kind::{kind.name}> {{ using Type = {kind.c_type};")
        if abi == Abi.OPENMPI:
            names = {int(handle.openmpi_number): handle.name for handle in kind.of(abi)}
            listed = ", ".join(names.get(number, "nullptr") for number in range(max(names) + 1))
            lines.append(f"  static inline const Type by_number[] = {{{listed}}};")
        lines.append("};")
    return "\n".join([*lines, "}", ""])


def _c_type(parameter: Parameter) -> str:
    return next((c for start, c in C_TYPES.items() if parameter.fortran_type.startswith(start)), "int*")


def _c_call(routine: Routine, abi: Abi) -> str:
    # A profiling tool in C sees Fortran's calls, except where Open MPI's tools expect otherwise.
    prefix = VARIANT_PREFIX if routine.is_variant else "P" if abi == Abi.OPENMPI else ""
    return f"{prefix}{routine.call.name}({', '.join(each.conversion for each in routine.converted)})"


def _watch(routine: Routine) -> Iterator[str]:
    for each in routine.parameters:
        if "MPI_Request" in each.c_type and not each.argument.kind.name.startswith("&"):
            count = f"*{each.argument.length}" if each.argument.length else "1"
            call = "starts" if routine.call.name.startswith("MPI_Start") else "may_complete"
            yield f"  const CopyWatch watch({each.name}, {count}, CopyWatch::Call::{call});"


def _plain_body(routine: Routine, abi: Abi) -> Iterator[str]:
    if routine.call.name == "MPI_F_sync_reg":
        return
    if abi == Abi.STANDARD:
        yield from _watch(routine)
    if routine.has_ierror:
        yield f"  give_code(ierror, {_c_call(routine, abi)});"
    else:
        yield f"  {'return ' * routine.is_function}{_c_call(routine, abi)};"


def _define(routine: Routine, name: str, parameters: list[str], body: Iterator[str]) -> list[str]:
    result = routine.call.returns.c_type if routine.call.returns and routine.is_function else "void"
    return [f"[[{EXPORTED}]] {result} {name}({', '.join(parameters)}) {{", *body, "}"]


def _plain_function(routine: Routine, name: str, abi: Abi) -> list[str]:
    parameters = [f"{_c_type(each)} {each.name}" for each in routine.parameters]
    parameters += ["int* ierror"] * routine.has_ierror
    parameters += [
        f"std::size_t {each.name}_length" for each in routine.parameters if _c_type(each) == "char*"
    ]
    return _define(routine, name, parameters, _plain_body(routine, abi))


def _source(header: str, lines: list[str]) -> str:
    start = [NOTICE, f'#include "mpi/fortran/binding/{header}"', '#include "mpi/fortran/peers/refusal.hpp"']
    start += [
        '#pragma GCC diagnostic ignored "-Wunused-parameter"',
        f"#define ALIAS(name, target) [[{EXPORTED}, gnu::weak, gnu::alias(#target)]] decltype(target) name;",
    ]
    return "\n".join([*start, "namespace weft::mpi::fortran {", 'extern "C" {', *lines, "}", "}", ""])


def entry_points(abi: Abi, handles: list[HandleKind], classic: list[Routine], f08: list[Routine]) -> str:
    """All that take no descriptor. One function serves every binding in which a routine is the same."""
    variants = {each.call.name: each.call for each in classic + f08 if each.is_variant}
    lines = [f"[[{EXPORTED}]] {call.prototype(VARIANT_PREFIX)};" for call in variants.values()]
    named = [(name, each) for each in classic for name in (each.call.name, *other_names(abi, each.call))]
    named += [
        (f"{name}_cptr", each) for name, each in named if any(p.name == "baseptr" for p in each.parameters)
    ]
    if abi == Abi.STANDARD:
        named += [(routine.f08_name, routine) for routine in f08 if not routine.buffers]
    defined: dict[Routine, str] = {}
    for name, routine in named:
        symbol = f"{name.lower()}_"
        if routine in defined:
            lines.append(f"ALIAS(p{symbol}, {defined[routine]})")
        else:
            defined[routine] = f"p{symbol}"
            lines += _plain_function(routine, f"p{symbol}", abi)
        lines.append(f"ALIAS({symbol}, {defined[routine]})")
    if abi != Abi.STANDARD:
        lines += peer_extras(abi, handles, f08)
    return _source("arguments.hpp", lines)


def _buffer_argument(routine: Routine, buffer: Parameter) -> str:
    subjects = (f"{handle_kinds()[p.c_type]}, *{p.name}" for p in routine.parameters if p.c_type in SUBJECTS)
    return f'{{"{routine.call.name}", "{buffer.name}", {next(subjects, "Kind::comm, no_handle")}}}'


def _own_count_and_type(routine: Routine, buffer: Parameter) -> list[Parameter]:
    """Empty unless the next two arguments describe all of this buffer, and no other."""
    following = routine.converted[routine.converted.index(buffer) + 1 :][:2]
    fits = [each.c_type for each in following] in (["int", "MPI_Datatype"], ["MPI_Count", "MPI_Datatype"])
    return list(following) if fits and buffer.argument.length is None else []


def _descriptor_body(routine: Routine) -> Iterator[str]:
    conversions: dict[str, str] = {}
    data = [each for each in routine.buffers if each.fortran_type == "data"]
    is_copied = not all(_own_count_and_type(routine, each) for each in data)
    for each in routine.parameters:
        if each.fortran_type == "memory":
            refusal = f"weft_fortran_refuse_section({_buffer_argument(routine, each)})"
            yield f"  if (has_gaps({each.name})) return give_code(ierror, {refusal});"
        elif each.fortran_type == "data" and is_copied:
            access = "read" if each.is_read_only else "written"
            conversions[each.name] = f"contiguous({each.name}, copies, Copies::Access::{access})"
        elif each.fortran_type == "data":
            count, datatype = _own_count_and_type(routine, each)
            yield f"  Retyped {each.name}_(*{count.name}, {datatype.name});"
            yield f"  if (has_gaps({each.name})) [[unlikely]]"
            argument = _buffer_argument(routine, each)
            yield f"    if (const int code = {each.name}_.follow({each.name}, {argument}))"
            yield "      return give_code(ierror, code);"
            conversions[count.name] = f"static_cast<{count.c_type}>({each.name}_.count)"
            conversions[datatype.name] = f"{each.name}_.type"
        elif _c_type(each) == "char*":
            conversions[each.name] = (
                f"Text(static_cast<char*>({each.name}->base_addr), {each.name}->elem_len)"
            )

    converted = tuple(replace(p, conversion=conversions.get(p.name, p.conversion)) for p in routine.converted)
    routine = replace(routine, converted=converted)
    if not is_copied:
        yield from _plain_body(routine, Abi.STANDARD)
        return
    yield "  Copies copies;"
    yield f"  const int code = {_c_call(routine, Abi.STANDARD)};"
    if any(each.name == "request" for each in routine.parameters):
        state = "persistent" if routine.call.name.removesuffix("_c").endswith("_init") else "started"
        yield f"  if (code == MPI_SUCCESS) copies.leave_to(*request, Copies::Request::{state});"
    yield "  give_code(ierror, code);"


def _bound_c_type(parameter: Parameter) -> str:
    """With BIND(C), a text has a descriptor too."""
    c_type = _c_type(parameter)
    return "Descriptor*" if parameter.fortran_type in BUFFERS or c_type == "char*" else c_type


def _through_a_tool(routine: Routine, parameters: list[str]) -> list[str]:
    """The MPI_ name. A tool's procedure of that name is not BIND(C), so it has another symbol."""
    tool = f"{routine.f08_name.lower()}_"
    ierror = ["ierror"] * routine.has_ierror
    names = [each.name for each in routine.parameters] + ierror
    texts = [each.name for each in routine.parameters if _c_type(each) == "char*"]
    plain = {name: f"{name}->base_addr" for name in texts}
    plain |= {each.name: f"PlainDescriptor(*{each.name}).address()" for each in routine.buffers}
    arguments = [plain.get(name, name) for name in names] + [f"{name}->elem_len" for name in texts]
    types = ["const void*"] * len(names) + ["std::size_t"] * len(texts)
    body = [
        f"  if ({tool} == nullptr) [[likely]] return P{routine.f08_name}({', '.join(names)});",
        f"  {tool}({', '.join(arguments)});",
    ]
    declaration = f"[[{EXPORTED}, gnu::weak]] void {tool}({', '.join(types)});"
    return [declaration, *_define(routine, routine.f08_name, parameters, iter(body))]


def descriptor_entry_points(f08: list[Routine]) -> str:
    """Those of mpi_f08 that take a buffer."""
    lines = []
    for routine in (each for each in f08 if each.buffers):
        parameters = [f"{_bound_c_type(each)} {each.name}" for each in routine.parameters]
        parameters += ["int* ierror"] * routine.has_ierror
        lines += _define(routine, f"P{routine.f08_name}", parameters, _descriptor_body(routine))
        lines += _through_a_tool(routine, parameters)
    return _source("descriptors.hpp", lines)
