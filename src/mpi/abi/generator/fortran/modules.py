"""Fills in mpif.h and the modules, whose templates are in src/mpi/fortran/modules."""

import re
from collections.abc import Iterator
from string import Template

from ..constants import Family, HandleKind
from ..table import ROOT, Abi
from .routines import BUFFERS, Binding, Parameter, Routine

TEMPLATES = ROOT.parent / "fortran/modules"
KINDS = {"MPI_INTEGER_KIND": 4, "MPI_ADDRESS_KIND": 8, "MPI_OFFSET_KIND": 8, "MPI_COUNT_KIND": 8}
VERSIONS = {"MPI_VERSION": 5, "MPI_SUBVERSION": 0, "MPI_ABI_VERSION": 1, "MPI_ABI_SUBVERSION": 0}
SYNONYMS = {"MPI_LONG_LONG": "MPI_LONG_LONG_INT", "MPI_C_FLOAT_COMPLEX": "MPI_C_COMPLEX"}
RESULT_TYPES = {"double": "real(c_double)", "MPI_Aint": "integer(MPI_ADDRESS_KIND)"}

# A name, a type and a value.
Constants = list[tuple[str, str, int]]


def _constants(families: list[Family]) -> Constants:
    constants = [(name, "integer", value) for name, value in VERSIONS.items()]
    for each in (constant for family in families for constant in family.constants):
        if (
            each.c_type not in (None, "MPI_Offset")
            or Abi.STANDARD not in each.values
            or "MPI_T_" in each.name
        ):
            continue
        value = int(each.values[Abi.STANDARD], 0)
        if each.name.startswith("MPI_MAX_"):
            value -= 1  # C's has room for a null.
        elif each.name in ("MPI_F_SOURCE", "MPI_F_TAG", "MPI_F_ERROR"):
            value += 1
        fortran_type = "integer(kind=MPI_OFFSET_KIND)" if each.c_type else "integer"
        constants.append((each.name.replace("MPI_F_", "MPI_"), fortran_type, value))
    return constants


def _handles(kinds: list[HandleKind]) -> Constants:
    """With their C types."""
    handles = [
        (h.name, kind.c_type, int(h.values[Abi.STANDARD], 0)) for kind in kinds for h in kind.of(Abi.STANDARD)
    ]
    return handles + [(SYNONYMS[name], c_type, value) for name, c_type, value in handles if name in SYNONYMS]


def _classic_type(parameter: Parameter) -> str:
    text = parameter.fortran_type
    if "MPI_Status" in parameter.c_type:
        return f"integer, dimension(MPI_STATUS_SIZE{', *' * ('dimension' in text)})"
    text = text.replace("type(c_ptr)", "integer(MPI_ADDRESS_KIND)")
    return re.sub(r"type\(MPI_(?!Status)\w+\)", "integer", re.sub(r"procedure\(\w+\)", "external", text))


def _intent(parameter: Parameter, binding: Binding) -> str:
    if re.search("intent|procedure", parameter.fortran_type):
        return ""
    if parameter.is_read_only:
        return ", intent(in)"
    # The compiler may discard what an intent(out) argument holds, which old programs do not expect.
    # And an array or a status may be a sentinel.
    is_scalar = parameter.fortran_type not in BUFFERS and not re.search(
        "dimension|Status", parameter.fortran_type
    )
    if binding == Binding.CLASSIC or not is_scalar or parameter.name == "value":
        return ""
    return ", intent(out)" if parameter.argument.kind.name.startswith("&") else ", intent(inout)"


def _outlasts_the_call(routine: Routine, buffer: Parameter) -> bool:
    """Such a buffer is a TARGET, or gfortran takes it that no later call can reach its memory."""
    has_operation = any(re.search("MPI_Request|MPI_Win", each.c_type) for each in routine.parameters)
    return has_operation or buffer.fortran_type != "data" or "_begin" in routine.call.name


def _declarations(routine: Routine, binding: Binding) -> Iterator[str]:
    for each in routine.parameters:
        if each.fortran_type not in {*BUFFERS, "anything"}:
            text = each.fortran_type if binding == Binding.F08 else _classic_type(each)
        elif binding == Binding.F08 and each.fortran_type in BUFFERS:
            text = "type(*), dimension(..)" + ", asynchronous, target" * _outlasts_the_call(routine, each)
        else:
            yield f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {each.name}"
            text = "type(*), dimension(*)" + ", target" * _outlasts_the_call(routine, each)
        text = text.replace("character(", "character(kind=c_char, ")
        is_place = each.fortran_type in ("place", "memory", "anything")
        text = re.sub(r"^integer(?!\()", "integer(c_int)", text) + (
            "" if is_place else _intent(each, binding)
        )
        yield f"{text} :: {each.name}"
    if routine.has_ierror:
        yield f"integer(c_int){', optional, intent(out)' * (binding == Binding.F08)} :: ierror"


def _bind(routine: Routine, name: str, binding: Binding) -> str:
    """Without it, gfortran passes a copy of a section such as `a%x`, which is gone when the call returns."""
    return f'bind(C, name="{name}")' if binding == Binding.F08 and routine.buffers else ""


def _body(routine: Routine, name: str, binding: Binding) -> list[str]:
    names = [each.name for each in routine.parameters] + ["ierror"] * routine.has_ierror
    word = "function" if routine.is_function else "subroutine"
    listed = ", &\n".join(names)
    lines = [f"{word} {name}({listed}) {_bind(routine, name, binding)}", "import"]
    lines += _declarations(routine, binding)
    if routine.call.returns and routine.is_function:
        lines.append(f"{RESULT_TYPES[routine.call.returns.c_type]} :: {name}")
    return [*lines, f"end {word}"]


def _classic_interfaces(routine: Routine) -> Iterator[str]:
    name = routine.call.name
    if all(each.name != "baseptr" for each in routine.parameters):
        yield from ["interface", *_body(routine, name, Binding.CLASSIC), "end interface"]
        yield f"procedure({name}) :: P{name}"
        return
    for generic in (name, f"P{name}"):
        with_pointer = [
            re.sub(r".* :: baseptr", "type(c_ptr) :: baseptr", line)
            for line in _body(routine, f"{generic}_cptr", Binding.CLASSIC)
        ]
        yield from [
            f"interface {generic}",
            *_body(routine, generic, Binding.CLASSIC),
            *with_pointer,
            "end interface",
        ]


def _signature(routine: Routine) -> list[str]:
    """What tells the specific procedures of one generic apart."""
    return [re.sub(r"MPI_\w+_KIND|procedure.*", "", each.fortran_type) for each in routine.parameters]


def _f08_interfaces(routines: list[Routine]) -> Iterator[str]:
    by_name = {routine.call.name: routine for routine in routines}
    for name, routine in by_name.items():
        generic = name.removesuffix("_c")
        if routine.call.is_large and _signature(routine) == _signature(by_name[generic]):
            if not any("procedure" in each.fortran_type for each in routine.parameters):
                continue
            generic = name
        specific = routine.f08_name
        yield from [f"interface {generic}", *_body(routine, specific, Binding.F08), "end interface"]
        bind = _bind(routine, f"P{specific}", Binding.F08)
        yield f"procedure({specific}){', ' * bool(bind)}{bind} &\n:: P{specific}"
        yield from [f"interface P{generic}", f"procedure P{specific}", "end interface"]


def _handle_type(c_type: str) -> Iterator[str]:
    yield from [f"type, bind(C) :: {c_type}", "integer(c_int) :: MPI_VAL", "end type"]
    for operator, word in (("==", "equal"), ("/=", "unequal")):
        yield from [f"interface operator({operator})", f"module procedure {word}_{c_type}", "end interface"]
        yield f"private :: {word}_{c_type}"


def _comparisons(c_type: str) -> Iterator[str]:
    for operator, word in (("==", "equal"), ("/=", "unequal")):
        yield f"elemental logical function {word}_{c_type}(left, right)"
        yield f"type({c_type}), intent(in) :: left, right"
        yield from [f"{word}_{c_type} = left%MPI_VAL {operator} right%MPI_VAL", "end function"]


def _fill(name: str, **parts: list[str]) -> str:
    template = Template((TEMPLATES / f"{name}.in").read_text())
    return template.substitute({key: "\n".join(lines) for key, lines in parts.items()})


def fortran_sources(
    kinds: list[HandleKind], families: list[Family], classic: list[Routine], f08: list[Routine]
) -> dict[str, str]:
    constants, handles = _constants(families), _handles(kinds)
    integers = [(name, "integer", value) for name, value in KINDS.items()]
    integers += constants + [(name, "integer", value) for name, _, value in handles]
    return {
        "mpif.h": _fill(
            "mpif.h",
            constants=[f"      {kind} {name}\n      parameter ({name}={n})" for name, kind, n in integers],
        ),
        "weft_mpi.f90": _fill(
            "weft_mpi.f90",
            constants=[f"{kind}, parameter :: {name} = {value}" for name, kind, value in constants],
            handle_types=[line for kind in kinds for line in _handle_type(kind.c_type)],
            comparisons=[line for kind in kinds for line in _comparisons(kind.c_type)],
        ),
        "mpi.f90": _fill(
            "mpi.f90",
            handles=[f"integer, parameter :: {name} = {value}" for name, _, value in handles],
            interfaces=[line for routine in classic for line in _classic_interfaces(routine)],
        ),
        "mpi_f08.f90": _fill(
            "mpi_f08.f90",
            handles=[f"type({kind}), parameter :: {name} = {kind}({value})" for name, kind, value in handles],
            interfaces=list(_f08_interfaces(f08)),
        ),
    }
