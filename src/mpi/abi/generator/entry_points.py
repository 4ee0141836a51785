"""Writes the C entry points. There `name_` is an argument as the program gave it, and `name` is converted."""

from collections.abc import Iterator

from .calls import Argument, Call
from .table import NOTICE

# The kinds of argument whose object has an error handler, with the name of each in the C++ enum Kind.
SUBJECTS = {"comm": "comm", "win": "window", "file": "file", "session": "session"}
EXPORTED = 'gnu::visibility("default")'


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
    if not call.body:
        yield f"  return report_unsupported(CallId{{{call_id}}}, {_subject(call)});"
    elif call.returns:
        yield from _body(call, "  return")
    else:
        yield f"  const InsideCall inside(CallId{{{call_id}}});"
        form = "large_count" if call.is_large else "classic"
        yield f"  [[maybe_unused]] constexpr Form form = Form::{form};"
        yield "  try {"
        if "anytime" not in call.options:
            yield "    require_running();"
        yield from _conversions(call)
        yield from _body(call)
        yield "  } catch (...) {"
        yield f"    return report_exception(CallId{{{call_id}}}, {_subject(call)});"
        yield "  }"
        yield "  return MPI_SUCCESS;"


def entry_points(calls: list[Call]) -> str:
    lines = [NOTICE, '#include "mpi/abi/entry/entry.hpp"']
    lines += ['#pragma GCC diagnostic ignored "-Wunused-parameter"', "namespace weft::mpi::abi {"]
    lines += ["constexpr char names[] =", *(f'  "{call.name}\\0"' for call in calls), ";"]
    lines += ["constinit const std::string_view call_names(names, sizeof names - 1);", 'extern "C" {']
    call_id = 1
    for call in calls:
        lines.append(f"[[{EXPORTED}]] {call.prototype('P', '' if call.returns else '_')} {{")
        lines += [*_statements(call, call_id), "}"]
        lines.append(f'[[{EXPORTED}, gnu::weak, gnu::alias("P{call.name}")]] {call.prototype()};')
        call_id += len(call.name) + 1
    return "\n".join([*lines, "}", "}", ""])
