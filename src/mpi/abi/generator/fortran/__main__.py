"""Usage: python3 -m generator.fortran ABI FOLDER"""

from ..constants import read_constants, read_handles
from ..output import run
from ..table import Abi
from .entry_points import descriptor_entry_points, entry_points, handle_kinds_header
from .modules import fortran_sources
from .routines import Binding, read_routines


def files_of(abi: Abi) -> dict[str, str]:
    handles = read_handles()
    classic, f08 = (read_routines(abi, binding) for binding in Binding)
    files = {
        "handle_kinds.hpp": handle_kinds_header(abi, handles),
        "entry_points.cpp": entry_points(abi, handles, classic, f08),
    }
    if abi == Abi.STANDARD:
        files["descriptor_entry_points.cpp"] = descriptor_entry_points(f08)
        files |= fortran_sources(handles, read_constants(), classic, f08)
    return files


if __name__ == "__main__":
    run(files_of)
