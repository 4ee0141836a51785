"""Reads handles.txt and constants.txt."""

from collections.abc import Iterator
from dataclasses import dataclass

from .table import TABLE, Abi, lines_of


@dataclass(frozen=True)
class Constant:
    name: str
    values: dict[Abi, str]
    c_type: str | None


@dataclass(frozen=True)
class Family:
    name: str
    constants: list[Constant]


@dataclass(frozen=True)
class Handle(Constant):
    openmpi_number: str
    object_name: str | None


@dataclass(frozen=True)
class HandleKind:
    name: str
    c_type: str
    placeholder_size: int
    enum: str | None
    handles: list[Handle]

    def of(self, abi: Abi) -> list[Handle]:
        return [handle for handle in self.handles if abi in handle.values]


def _sections(file_name: str) -> Iterator[tuple[list[str], list[list[str]]]]:
    """The words of each section's heading, and those of its rows."""
    lines = [line.text.split() for line in lines_of(TABLE / file_name)]
    starts = [index for index, words in enumerate(lines) if words[0].startswith("[")]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        name, *rest = lines[start]
        yield [name.strip("[]"), *rest], lines[start + 1 : end]


def _values(columns: list[str]) -> dict[Abi, str]:
    return {Abi(abi): value for abi, value in zip(Abi, columns, strict=True) if value != "-"}


def _full_name(name: str) -> str:
    return name if name.startswith("MPIX_") else f"MPI_{name}"


def _constant(row: list[str]) -> Constant:
    return Constant(_full_name(row[0]), _values(row[1:4]), " ".join(row[4:]) or None)


def read_constants() -> list[Family]:
    return [Family(name, [_constant(row) for row in rows]) for (name,), rows in _sections("constants.txt")]


def read_handles() -> list[HandleKind]:
    kinds = []
    for (kind, c_type, size, *enum), rows in _sections("handles.txt"):
        handles = [
            Handle(_full_name(name), _values(values), c_type, number, None if target == "-" else target)
            for name, *values, number, target in rows
        ]
        kinds.append(HandleKind(kind, c_type, int(size), enum[0] if enum else None, handles))
    return kinds
