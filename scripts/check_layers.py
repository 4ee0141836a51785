#!/usr/bin/env python3
"""Checks that the includes in a source folder (by default src/) point down only."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

# What each layer may include, beside itself. A face reaches the links only through the fabric.
FACE = {"joining", "fabric", "bootstrap", "base"}
MAY_INCLUDE: dict[str, set[str]] = {
    "base": set(),
    "link": {"base"},
    "bootstrap": {"base"},
    "fabric": {"link", "base"},
    "joining": {"fabric", "bootstrap", "base"},
    "ofi": FACE,
    "launch": {"bootstrap", "base"},
    "exported": {"base"},
    "api": {"exported", *FACE},
    "rpc": {"exported", *FACE},
    "cluster": {"exported", *FACE},
    "dat": FACE,
    "mpi": FACE,
    "cli": {"launch", *FACE},
}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def _included(root: Path, file: Path, name: str) -> Path:
    """The included file's path from the root."""
    beside = file.parent / name
    return Path(os.path.relpath(beside if beside.exists() else root / name, root))


def _objection(includer: Path, included: Path) -> str | None:
    layer, other = includer.parts[0], included.parts[0]
    if other in MAY_INCLUDE and other != layer and other not in MAY_INCLUDE[layer]:
        return f"{layer}/ may not include {other}/"
    if layer == other == "link" and len(included.parts) > 2 and included.parts[1] != includer.parts[1]:
        return f"only the fabric may include link/{included.parts[1]}/"
    return None


def violations(root: Path) -> Iterator[str]:
    for folder in sorted(path for path in root.iterdir() if path.is_dir()):
        if folder.name not in MAY_INCLUDE:
            yield f"{folder}: give this layer its place in {Path(__file__).name}"
            continue
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            for number, line in enumerate(file.read_text(errors="replace").splitlines(), start=1):
                include = INCLUDE.match(line)
                if include and (why := _objection(file.relative_to(root), _included(root, file, include[1]))):
                    yield f"{file}:{number}: {why}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(sys.argv[1] if len(sys.argv) > 1 else "src"))) or 0)
