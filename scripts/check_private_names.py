#!/usr/bin/env python3
"""Checks that no file calls anything by the name of a function that is private to one compiled before it.

A folder of tests is compiled as one file. The compiler refuses most clashes, but takes this for an overload.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

COMMENT_OR_STRING = re.compile(r'//(?! namespace).*|"(?:\\.|[^"\\\n])*"')
PRIVATE_PART = re.compile(r"^namespace \{\n(.*?)^\}  // namespace$", re.DOTALL | re.MULTILINE)
FUNCTION = re.compile(r"^(?!using |template )[\w\[][^(=\n]*?[ &*](\w+)\(", re.MULTILINE)
UNQUALIFIED_CALL = re.compile(r"(?<![\w.>:])(\w+)[(<]")


def clashes_in(files: list[Path]) -> Iterator[str]:
    owners: dict[str, Path] = {}
    for file in files:
        code = COMMENT_OR_STRING.sub("", file.read_text())
        for name in sorted(owners.keys() & UNQUALIFIED_CALL.findall(code)):
            yield f"{file} uses the name '{name}', which is private to {owners[name].name}: rename one"
        for part in PRIVATE_PART.findall(code):
            owners |= dict.fromkeys(FUNCTION.findall(part), file)


def main(build: Path) -> int:
    clashes = {
        clash
        for whole in build.glob("**/Unity/*.cxx")
        for clash in clashes_in([Path(name) for name in re.findall(r'#include "(.*)"', whole.read_text())])
    }
    for clash in sorted(clashes):
        print(clash, file=sys.stderr)
    return 1 if clashes else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
