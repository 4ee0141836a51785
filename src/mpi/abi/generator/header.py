"""Fills in mpi.h.in."""

from string import Template

from .calls import Call
from .constants import Constant, Family, HandleKind
from .table import ROOT, Abi


def _define(constant: Constant, value: str) -> str:
    if constant.c_type:
        value = f"(({constant.c_type}){value})"
    elif value.startswith("-"):
        value = f"({value})"
    return f"#define {constant.name} {value}"


def _handles(abi: Abi, kind: HandleKind) -> list[str]:
    if abi != Abi.OPENMPI:
        return [_define(handle, handle.values[abi]) for handle in kind.of(abi)]
    return [
        f"extern struct weft_placeholder_{kind.placeholder_size} {handle.values[abi]};\n"
        + _define(handle, f"(void*)&{handle.values[abi]}")
        for handle in kind.of(abi)
    ]


def _constants(abi: Abi, family: Family) -> list[str]:
    return [
        _define(constant, constant.values[abi]) for constant in family.constants if abi in constant.values
    ]


def mpi_header(abi: Abi, handles: list[HandleKind], families: list[Family], calls: list[Call]) -> str:
    sections = [_handles(abi, kind) for kind in handles] + [_constants(abi, family) for family in families]
    return Template((ROOT / "mpi.h.in").read_text()).substitute(
        types=(ROOT / abi / "types.h.in").read_text().strip(),
        constants="\n\n".join("\n".join(section) for section in sections),
        calls="\n".join(f"{call.prototype()};" for call in calls),
        profiling_calls="\n".join(f"{call.prototype('P')};" for call in calls),
    )
