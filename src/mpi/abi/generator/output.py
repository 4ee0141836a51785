"""The command line of both generators: ABI FOLDER."""

import sys
from collections.abc import Callable
from pathlib import Path

from .table import Abi, TableError


def run(files_of: Callable[[Abi], dict[str, str]]) -> None:
    try:
        files = files_of(Abi(sys.argv[1]))
    except TableError as error:
        sys.exit(str(error))
    for name, text in files.items():
        path = Path(sys.argv[2]) / name
        # An untouched header spares everything that includes it a rebuild.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
