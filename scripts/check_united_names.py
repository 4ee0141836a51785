#!/usr/bin/env python3
"""Looks for names that mean something else when a file is compiled after others than when it is alone.

The compiler refuses most clashes between them. But what an earlier file declares or includes can also hide or
overload a name without a word, so a file may use no name that it would then see twice.

It reads our own files as clang-format lays them out. It does not follow `using namespace`, `using enum`,
lookup by an argument's type, or headers that are not ours, but for the C library's functions.
"""

import ctypes
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE_PATH = (ROOT / "src", ROOT / "include", ROOT / "tests")
C_LIBRARY = ctypes.CDLL(None)

INCLUDE = re.compile(r'^#include ["<](.*)[">]', re.M)
NOISE = re.compile(r'//(?! namespace).*|"(?:\\.|[^"\\\n])*"|^#.*|\[\[.*?\]\] ?|^template <.*>$', re.M)
NAMESPACE_LINE = re.compile(r"^(?:inline )?namespace ?([\w:]*) \{$|^\}  // namespace.*", re.M)
# What is declared outside any class or function starts its line.
FUNCTION = re.compile(r"^(?!using )\w[^(=\n]*?[ &*](\w+)\(", re.M)
TYPE = re.compile(r"^(?:class|struct|union|enum class|enum|concept|using) (\w+) (?:final )?[:{=]", re.M)
VARIABLE = re.compile(r"^(?:inline|const\w*|extern|thread_local) [^(=\n]*?[ &*](\w+)(?: =|[{;\[])", re.M)
BORROWED = re.compile(r"^using [\w:]+::(\w+);", re.M)
UNQUALIFIED_NAME = re.compile(r"(?<![\w.:])(?<!->)\w+")
UNQUALIFIED_CALL = re.compile(r"(?<![\w.>:])(\w+)[(<]")


@dataclass(frozen=True)
class Stretch:
    """Of a file, within one namespace."""

    file: Path
    namespace: str  # Such as "weft::mpi::". An unnamed one counts as the one around it.
    is_private: bool
    functions: set[str]
    declared: set[str]
    called: set[str]
    used: set[str]


@cache
def stretches_of(file: Path) -> list[Stretch]:
    stretches = []
    opened: list[str] = []
    pieces = NAMESPACE_LINE.split(NOISE.sub("", file.read_text()))
    for code, next_namespace in zip(pieces[0::2], [*pieces[1::2], None], strict=True):
        namespace = "".join(f"{name}::" for name in opened if name)
        functions = set(FUNCTION.findall(code))
        declared = functions.union(TYPE.findall(code), VARIABLE.findall(code), BORROWED.findall(code))
        bodies = FUNCTION.sub("", code)
        called, used = set(UNQUALIFIED_CALL.findall(bodies)), set(UNQUALIFIED_NAME.findall(bodies))
        stretches.append(Stretch(file, namespace, "" in opened, functions, declared, called, used))
        opened = opened[:-1] if next_namespace is None else [*opened, next_namespace]
    return stretches


def stretches_in(files: Iterable[Path]) -> list[Stretch]:
    return [stretch for file in files for stretch in stretches_of(file)]


def with_headers(file: Path, found: set[Path]) -> set[Path]:
    """Adds the file to `found`, with those of ours that it includes."""
    found.add(file)
    for name in INCLUDE.findall(file.read_text()):
        places = (folder / name for folder in (file.parent, *INCLUDE_PATH))
        header = next((place.resolve() for place in places if place.is_file()), None)
        if header and header not in found:
            with_headers(header, found)
    return found


def names_at_risk(user: Stretch, stranger: Stretch, own: list[Stretch]) -> Iterator[str]:
    if not user.namespace.startswith(stranger.namespace):
        return
    # What a source file shares, a header has declared.
    if stranger.file.suffix == ".cpp" and not stranger.is_private:
        return
    for name in stranger.declared & user.used:
        homes = (each.namespace for each in own if name in each.declared)
        home = max(filter(user.namespace.startswith, homes), key=len, default=None)
        is_call = name in user.called and name in stranger.functions
        if home is None:
            is_at_risk = is_call and (stranger.is_private or hasattr(C_LIBRARY, name))
        elif home == stranger.namespace:
            is_at_risk = is_call
        else:
            is_at_risk = stranger.namespace.startswith(home)
        if is_at_risk:
            yield name


def clashes_in(files: list[Path]) -> Iterator[str]:
    earlier: set[Path] = set()
    for file in files:
        seen = with_headers(file, set())
        own, strangers = stretches_in(seen), stretches_in(earlier - seen)
        for user in stretches_in(seen - earlier):
            for stranger in strangers:
                for name in names_at_risk(user, stranger, own):
                    yield f"{user.file} uses the name '{name}', which {stranger.file} declares too"
        earlier |= seen


def main(build: Path) -> int:
    wholes = list(build.glob("**/Unity/*.cxx"))
    if not wholes:
        sys.exit(f"{build} is no configured build: it has no united files")
    clashes = {
        clash
        for whole in wholes
        for clash in clashes_in([Path(name).resolve() for name in INCLUDE.findall(whole.read_text())])
    }
    for clash in sorted(clashes):
        print(clash, file=sys.stderr)
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
