"""Writes the C entry points. There `name_` is an argument as the program gave it, and `name` is converted."""

import re
from collections.abc import Iterator
from dataclasses import replace

from .calls import Argument, Call
from .fortran.routines import VARIANT_PREFIX
from .table import NOTICE, Abi

# The kinds of argument whose object has an error handler, with the name of each in the C++ enum Kind.
SUBJECTS = {"comm": "comm", "win": "window", "file": "file", "session": "session"}
EXPORTED = 'gnu::visibility("default")'
PERSISTENT_COLLECTIVE = re.compile(
    r"MPI_(Barrier|Bcast|Gather|Scatter|All|Reduce|Scan|Exscan|Neighbor)\w*_init"
)


def _given(name: str) -> str:
    return f'Given{{{name}_, "{name}"}}'


def _conversion(argument: Argument) -> str:
    if argument.kind.converter is None:
        return f"{argument.name}_"
    inputs = [_given(name) for name in (argument.name, *argument.parts)]
    if argument.length:
        inputs.append(argument.length)
    converted = f"from::{argument.kind.converter}({', '.join(inputs)})"
    conditions = [f"({argument.condition})"] if argument.condition else []
    if argument.may_be_in_place:
        conditions.append(f"{argument.name}_ != MPI_IN_PLACE")
    return f"{' && '.join(conditions)} ? {converted} : decltype({converted})()" if conditions else converted


def _conversions(call: Call) -> Iterator[str]:
    parts = {part for argument in call.arguments for part in argument.parts}
    for argument in sorted(call.arguments, key=lambda argument: not argument.is_plain):
        if argument.name not in parts:
            yield f"    [[maybe_unused]] auto&& {argument.name} = {_conversion(argument)};"


def _joint_checks(call: Call) -> Iterator[str]:
    """A conversion changes nothing, so it can be tried beforehand."""
    subject = next(argument for argument in call.arguments if argument.kind.name in ("comm", "file"))
    ranks = _conversion(subject) + (".comm()" if subject.kind.name == "file" else "")
    yield f"    together({ranks}, [&] {{"
    yield from _conversions(call)
    yield "    });"


def _body(call: Call, prefix: str = "") -> Iterator[str]:
    """The compiler and the debugger then point into the table."""
    yield f'#line {call.body[0].number} "{call.body[0].file.relative_to(call.body[0].file.parents[5])}"'
    yield prefix + "\n".join(line.text for line in call.body) + ";"


def _subject(call: Call) -> str:
    """The arguments that tell report() whose error handler is due."""
    if "unhandled" in call.options:
        return "no_handler"
    if "on_file_null" in call.options:
        return "{Kind::file, true, 0}"
    for argument in call.arguments:
        if kind := SUBJECTS.get(argument.kind.name.lstrip("*").removesuffix("_or_null")):
            bits = "bits_at" if argument.kind.name.startswith("*") else "bits_of"
            return f"{{Kind::{kind}, true, {bits}({argument.name}_)}}"
    return "no_subject"


def _statements(call: Call, call_id: int) -> Iterator[str]:
    if call.returns:
        yield from _body(call, "  return")
    else:
        yield f"  const InsideCall inside(CallId{{{call_id}}});"
        form = "large_count" if call.is_large else "classic"
        yield f"  [[maybe_unused]] constexpr Form form = Form::{form};"
        yield "  try {"
        if "anytime" not in call.options:
            yield "    require_running();"
        if "together" in call.options:
            yield from _joint_checks(call)
        yield from _conversions(call)
        yield from _body(call)
        yield "  } catch (...) {"
        yield f"    return report_exception(CallId{{{call_id}}}, {_subject(call)});"
        yield "  }"
        yield "  return MPI_SUCCESS;"


def _definition(call: Call, call_id: int) -> list[str]:
    head = call.prototype("P", "" if call.returns else "_")
    if "shortcut" not in call.options:
        return [f"[[{EXPORTED}]] {head} {{", *_statements(call, call_id), "}"]
    arguments = ", ".join(f"{argument.name}_" for argument in call.arguments)
    shortcut = call.name.removeprefix("MPI_").removesuffix("_c").lower()
    return [
        f"[[gnu::noinline]] static {call.prototype('whole_', '_')} {{",
        *_statements(call, call_id),
        "}",
        f"[[{EXPORTED}, gnu::flatten]] {head} {{",
        f"  if (const InsideCall inside(CallId{{{call_id}}});",
        f"      is_running() && shortcut::{shortcut}({arguments}))",
        "    [[likely]] return MPI_SUCCESS;",
        f"  return whole_{call.name}({arguments});",
        "}",
    ]


def _alias(call: Call, name: str) -> str:
    return f'[[{EXPORTED}, gnu::weak, gnu::alias("P{call.name}")]] {replace(call, name=name).prototype()};'


def other_names(abi: Abi, call: Call) -> list[str]:
    """Open MPI 4 has the persistent collectives as an extension."""
    is_extension = abi == Abi.OPENMPI and PERSISTENT_COLLECTIVE.fullmatch(call.name)
    return [call.name.replace("MPI", "MPIX")] if is_extension else []


def entry_points(abi: Abi, calls: list[Call], fortran_variants: list[Call]) -> str:
    variants = {call.name: call for call in fortran_variants}
    lines = [NOTICE, '#include "mpi/abi/entry/entry.hpp"', '#include "mpi/abi/entry/fortran.hpp"']
    lines += ['#pragma GCC diagnostic ignored "-Wunused-parameter"', "namespace weft::mpi::abi {"]
    lines += ["constexpr char names[] =", *(f'  "{call.name}\\0"' for call in calls), ";"]
    lines += ["constinit const std::string_view call_names(names, sizeof names - 1);", 'extern "C" {']
    call_id = 1
    for call in calls:
        lines += _definition(call, call_id)
        lines.append(_alias(call, call.name))
        lines += [_alias(call, prefix + name) for name in other_names(abi, call) for prefix in ("", "P")]
        if variant := variants.get(call.name):
            lines.append(f"[[{EXPORTED}]] {variant.prototype(VARIANT_PREFIX, '_')} {{")
            lines += [*_statements(variant, call_id), "}"]
        call_id += len(call.name) + 1
    return "\n".join([*lines, "}", "}", ""])
