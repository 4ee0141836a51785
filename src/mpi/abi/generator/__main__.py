"""Usage: python3 -m generator ABI FOLDER"""

import sys
from pathlib import Path

from .calls import read_calls
from .constant_lists import families_header, handles_source
from .constants import read_constants, read_handles
from .entry_points import entry_points
from .header import mpi_header
from .table import Abi, TableError


def generate(abi: Abi, folder: Path) -> None:
    calls = [call for call in read_calls() if call.is_in(abi)]
    families, handles = read_constants(), read_handles()
    files = {
        "include/mpi.h": mpi_header(abi, handles, families, calls),
        "families.hpp": families_header(families),
        "predefined_handles.cpp": handles_source(abi, handles),
        "entry_points.cpp": entry_points(calls),
    }
    for name, text in files.items():
        path = folder / name
        # An untouched header spares everything that includes it a rebuild.
        if not path.exists() or path.read_text() != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)


if __name__ == "__main__":
    try:
        generate(Abi(sys.argv[1]), Path(sys.argv[2]))
    except TableError as error:
        sys.exit(str(error))
