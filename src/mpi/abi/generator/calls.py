"""Reads kinds.txt and the rows of calls/, whose format calls/README.md describes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from .table import TABLE, Abi, Line, TableError, lines_of

OPTIONS = {"anytime", "extension", "on_file_null", "removed", "shortcut", "together", "unhandled"}
HEADING = re.compile(r"(?P<name>\w+)\((?P<arguments>.*)\)(?P<options>( \w+)*)( -> (?P<returns>\w+))?")
ARGUMENT = re.compile(
    r"((?P<name>\w+):)?(?P<kind>[&*]?\w+)(\((?P<parts>[\w, ]+)\))?(\[(?P<length>.+?)\])?"
    r"(?P<in_place> or_in_place)?( if (?P<condition>.+))?"
)


@dataclass(frozen=True)
class Kind:
    name: str
    c_type: str
    large_c_type: str | None
    converter: str | None


@dataclass(frozen=True)
class Argument:
    name: str
    kind: Kind
    parts: tuple[str, ...]
    length: str | None
    may_be_in_place: bool
    condition: str | None

    @property
    def is_plain(self) -> bool:
        """Whether its conversion depends on no other argument."""
        return not (self.parts or self.length or self.condition)

    def declaration(self, is_large: bool, name: str) -> str:
        c_type = (is_large and self.kind.large_c_type) or self.kind.c_type
        return c_type.replace("@", name) if "@" in c_type else f"{c_type} {name}"


@dataclass(frozen=True)
class Call:
    """One C function. A row with a large-count form makes two."""

    name: str
    arguments: tuple[Argument, ...]
    is_variadic: bool
    returns: Kind | None
    options: frozenset[str]
    body: tuple[Line, ...]

    @property
    def is_large(self) -> bool:
        return self.name.endswith("_c")

    def is_in(self, abi: Abi) -> bool:
        return abi != Abi.STANDARD or "removed" not in self.options

    def prototype(self, prefix: str = "", argument_suffix: str = "") -> str:
        parameters = [each.declaration(self.is_large, each.name + argument_suffix) for each in self.arguments]
        listed = ", ".join(parameters + ["..."] * self.is_variadic) or "void"
        return f"{self.returns.c_type if self.returns else 'int'} {prefix}{self.name}({listed})"


def _depth(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _split_at_outer_commas(text: str) -> Iterator[str]:
    pending = ""
    for piece in text.split(","):
        pending += piece
        if _depth(pending) > 0:
            pending += ","
        elif pending:
            yield pending.strip()
            pending = ""


def _rows(lines: Iterable[Line]) -> list[tuple[Line, list[Line]]]:
    """Each row's heading, joined into one line, and its body."""
    rows: list[tuple[Line, list[Line]]] = []
    for line in lines:
        if not rows or not line.text.startswith(" "):
            rows.append((line, []))
        elif _depth((heading := rows[-1][0]).text) > 0:
            rows[-1] = replace(heading, text=f"{heading.text} {line.text.strip()}"), []
        else:
            rows[-1][1].append(line)
    return rows


class _Reader:
    def __init__(self) -> None:
        self.calls: dict[str, Call] = {}
        self.kinds: dict[str, Kind] = {}
        for line in lines_of(TABLE / "kinds.txt"):
            name, c_type, large_c_type, converter = (column.strip() for column in line.text.split("|"))
            self.kinds[name] = Kind(name, c_type, large_c_type or None, converter or None)

    def add(self, heading: Line, body: list[Line]) -> None:
        row = HEADING.fullmatch(heading.text)
        if row is None:
            raise TableError(heading, "a row starts with `Name(arguments)`")
        options = frozenset(row["options"].split())
        name = ("MPIX_" if "extension" in options else "MPI_") + row["name"]
        if name in self.calls:
            raise TableError(heading, f"{name} already has a row")
        if not options <= OPTIONS:
            raise TableError(heading, f"the options are {', '.join(sorted(OPTIONS))}")
        texts = list(_split_at_outer_commas(row["arguments"]))
        arguments = tuple(each for text in texts if text != "..." for each in self._arguments(heading, text))
        for argument in arguments:
            if strangers := set(argument.parts) - {each.name for each in arguments}:
                raise TableError(
                    heading, f"`{argument.name}` refers to `{min(strangers)}`, which is no argument"
                )
        if not body:
            raise TableError(heading, f"{name} has no body")
        returns = self._kind(heading, row["returns"]) if row["returns"] else None
        self.calls[name] = Call(name, arguments, "..." in texts, returns, options, tuple(body))

    def _kind(self, heading: Line, name: str) -> Kind:
        if name not in self.kinds:
            raise TableError(heading, f"kinds.txt has no kind `{name}`")
        return self.kinds[name]

    def _arguments(self, heading: Line, text: str) -> tuple[Argument, ...]:
        if earlier := self.calls.get(text.replace("...", "MPI_")):
            return earlier.arguments
        match = ARGUMENT.fullmatch(text)
        if match is None:
            raise TableError(heading, f"`{text}` is neither an argument nor an earlier row")
        argument = Argument(
            name=match["name"] or match["kind"].lstrip("&*"),
            kind=self._kind(heading, match["kind"]),
            parts=tuple(_split_at_outer_commas(match["parts"] or "")),
            length=match["length"],
            may_be_in_place=bool(match["in_place"]),
            condition=match["condition"],
        )
        return (argument,)


def parse_calls(lines: Iterable[Line]) -> list[Call]:
    reader = _Reader()
    for heading, body in _rows(lines):
        reader.add(heading, body)
    calls = []
    for call in reader.calls.values():
        calls.append(call)
        has_large_form = "removed" not in call.options and any(a.kind.large_c_type for a in call.arguments)
        if has_large_form and not call.is_large and f"{call.name}_c" not in reader.calls:
            calls.append(replace(call, name=f"{call.name}_c"))
    return calls


def read_calls() -> list[Call]:
    return parse_calls(line for file in sorted((TABLE / "calls").glob("*.txt")) for line in lines_of(file))
