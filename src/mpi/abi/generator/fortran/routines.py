"""Reads table/fortran, and so turns C's calls into Fortran's routines."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from enum import Enum
from fnmatch import fnmatchcase
from functools import cache
from string import Template

from ..calls import Argument, Call, parse_calls, read_calls
from ..constants import read_handles
from ..table import TABLE, Abi, Line, TableError, lines_of

ARGUMENTS = TABLE / "fortran/arguments.txt"
BUFFERS = {"data", "memory", "place"}
ONLY_IN_C = re.compile(r"MPI_T_\w+|\w+_(c2f|f2c|toint|fromint|c2f08|f082c)")
NOT_IN_F08 = re.compile(r"MPI_(Attr|Keyval)_\w+")
# What C exports for the rows of fortran/calls.txt, in front of their names.
VARIANT_PREFIX = "weft_fortran_"


class Binding(Enum):
    CLASSIC = "mpif.h and the module mpi"
    F08 = "the module mpi_f08"


@dataclass(frozen=True)
class Parameter:
    argument: Argument
    c_type: str
    fortran_type: str
    conversion: str

    @property
    def name(self) -> str:
        return self.argument.name

    @property
    def is_read_only(self) -> bool:
        is_by_value = "*" not in self.c_type and "[" not in self.c_type
        return is_by_value or self.c_type.startswith("const")


@dataclass(frozen=True)
class Routine:
    call: Call
    is_variant: bool
    converted: tuple[Parameter, ...]
    """All of C's arguments, also those that Fortran lacks."""

    @property
    def parameters(self) -> list[Parameter]:
        return [each for each in self.converted if each.fortran_type != "-"]

    @property
    def buffers(self) -> list[Parameter]:
        return [each for each in self.converted if each.fortran_type in BUFFERS]

    @property
    def is_function(self) -> bool:
        return self.call.returns is not None and self.call.returns.c_type != "int"

    @property
    def has_ierror(self) -> bool:
        return self.call.returns is None

    @property
    def f08_name(self) -> str:
        """The standard's name for the specific procedure."""
        return self.call.name + ("_f08ts" if self.buffers else "_f08")


@dataclass(frozen=True)
class Rule:
    selectors: tuple[str, ...]
    fortran_type: str
    conversion: str


@cache
def handle_kinds() -> dict[str, str]:
    """For each C type of handle, its name in the C++ enum Kind."""
    return {kind.c_type: f"Kind::{kind.name}" for kind in read_handles()}


def parse_rules(lines: Iterable[Line]) -> list[Rule]:
    rows: list[Line] = []
    for line in lines:
        if rows and line.text.startswith(" "):
            rows[-1] = replace(rows[-1], text=rows[-1].text + line.text)
        else:
            rows.append(line)
    rules = []
    for row in rows:
        columns = [column.strip() for column in row.text.split("|")]
        if len(columns) != len(("selectors", "type", "conversion")):
            raise TableError(row, "a row is `selectors | type | conversion`")
        rules.append(Rule(tuple(columns[0].split()), columns[1], columns[2]))
    return rules


@cache
def _rules(binding: Binding) -> list[tuple[str, Rule]]:
    ours = "f08/" if binding == Binding.F08 else ""
    rules = parse_rules(lines_of(ARGUMENTS))
    return [(selector.removeprefix(ours), rule) for rule in rules for selector in rule.selectors]


def _shape(argument: Argument, c_type: str, base: str) -> str:
    """The C type as a selector has it."""
    stars = "*" * c_type.count("*")
    is_list = argument.length is not None or argument.name.startswith("array_of_")
    is_read = c_type.startswith("const") and not base.lower().endswith("status")
    if stars == "*" and base not in ("char", "void") and (is_list or is_read):
        stars = "[]"
    return ("handle" if base in handle_kinds() else base) + stars


def _parameter(call: Call, argument: Argument, binding: Binding) -> Parameter:
    c_type = (call.is_large and argument.kind.large_c_type) or argument.kind.c_type
    base = re.findall(r"\w+", c_type.removeprefix("const"))[0]
    shape = _shape(argument, c_type, base)
    path = f"{call.name.partition('_')[2].removesuffix('_c')}.{argument.name}"
    exact = {f":{argument.kind.name}", shape, argument.kind.name[0] + shape}
    facts = {"type": base, "kind": handle_kinds().get(base), "count": "MPI_Count" if call.is_large else "int"}
    if argument.length in {each.name for each in call.arguments}:
        facts["length"] = f"*{argument.length}"

    for selector, rule in _rules(binding):
        matches = selector in exact or ("." in selector and fnmatchcase(path, selector))
        if matches and ("$length" not in rule.conversion or "length" in facts):
            fortran_type, conversion = (
                Template(t).substitute(facts) for t in (rule.fortran_type, rule.conversion)
            )
            return Parameter(argument, c_type, fortran_type, conversion.replace("@", argument.name))
    raise TableError(
        Line(ARGUMENTS, 1, ""),
        f"the argument `{argument.name}` of {call.name}, of kind `{argument.kind.name}`, has no form in "
        f"Fortran. Add a row here: `{path} | its type in mpi_f08 | the C++ that makes a {c_type} of it`",
    )


def routine_of(call: Call, binding: Binding, is_variant: bool = False) -> Routine:
    return Routine(call, is_variant, tuple(_parameter(call, each, binding) for each in call.arguments))


def read_variants(abi: Abi) -> list[Call]:
    return [call for call in parse_calls(lines_of(TABLE / "fortran/calls.txt")) if call.is_in(abi)]


def read_routines(abi: Abi, binding: Binding) -> list[Routine]:
    variants = {call.name: call for call in read_variants(abi)}
    # It keeps the compiler from moving a buffer's reads and writes, and has nothing to do in C.
    sync = parse_calls(Line(ARGUMENTS, 1, text) for text in ("F_sync_reg(buf:pointer) -> int", " 0"))[0]
    routines = [Routine(sync, False, (Parameter(sync.arguments[0], "void*", "place", ""),))]
    for call in read_calls():
        is_old = "removed" in call.options or NOT_IN_F08.fullmatch(call.name)
        is_elsewhere = is_old if binding == Binding.F08 else call.is_large
        if call.is_in(abi) and not is_elsewhere and not ONLY_IN_C.fullmatch(call.name):
            routines.append(routine_of(variants.get(call.name, call), binding, call.name in variants))
    return routines
