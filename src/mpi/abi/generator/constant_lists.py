"""Writes the lists by which the entry points convert constants and predefined handles."""

from collections.abc import Iterator

from .constants import Family, HandleKind
from .table import NOTICE, Abi


def families_header(families: list[Family]) -> str:
    lines = [NOTICE, "#pragma once", "#include <mpi.h>", "#include <array>"]
    lines += ['#include "mpi/abi/entry/choice.hpp"', "namespace weft::mpi::abi::family {"]
    for family in families:
        if family.name:
            lines.append(f"inline constexpr std::array<Choice, {len(family.constants)}> {family.name}{{{{")
            lines += [f'  {{"{c.name}", {c.values[Abi.STANDARD]}, {c.name}}},' for c in family.constants]
            lines.append("}};")
    return "\n".join([*lines, "}", ""])


def _placeholders(kinds: list[HandleKind]) -> Iterator[str]:
    for size in sorted({kind.placeholder_size for kind in kinds}):
        yield f"struct alignas(16) weft_placeholder_{size} {{ char unused[{size}]; }};"
    for kind in kinds:
        for handle in kind.of(Abi.OPENMPI):
            symbol = handle.values[Abi.OPENMPI]
            yield f'[[gnu::visibility("default")]] weft_placeholder_{kind.placeholder_size} {symbol};'


def _handle_list(abi: Abi, kind: HandleKind) -> Iterator[str]:
    yield f"static const PredefinedHandle {kind.name}_handles[] = {{"
    for handle in kind.of(abi):
        number = handle.openmpi_number if abi == Abi.OPENMPI else f"static_cast<int>({handle.values[abi]})"
        target = handle.object_name or "Object::not_predefined"
        if handle.object_name and kind.enum:
            target = f"static_cast<int>({kind.enum}::{target})"
        yield f'  {{"{handle.name}", bits_of({handle.name}), {number}, {target}}},'
    yield "};"


def handles_source(abi: Abi, kinds: list[HandleKind]) -> str:
    lines = [NOTICE, '#include "mpi/abi/entry/handles.hpp"', '#include "mpi/errors/errhandler.hpp"']
    if abi == Abi.OPENMPI:
        lines += _placeholders(kinds)
    lines.append("namespace weft::mpi::abi {")
    for kind in kinds:
        lines += _handle_list(abi, kind)
    lines += [
        "std::span<const PredefinedHandle> predefined_handles(Kind kind) noexcept {",
        "  switch (kind) {",
    ]
    lines += [f"    case Kind::{kind.name}: return {kind.name}_handles;" for kind in kinds]
    return "\n".join([*lines, "    default: return {};", "  }", "}", "}", ""])
