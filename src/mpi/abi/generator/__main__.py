"""Usage: python3 -m generator ABI FOLDER"""

from .calls import read_calls
from .constant_lists import families_header, handles_source
from .constants import read_constants, read_handles
from .entry_points import entry_points
from .fortran.routines import read_variants
from .header import mpi_header
from .output import run
from .table import Abi


def files_of(abi: Abi) -> dict[str, str]:
    calls = [call for call in read_calls() if call.is_in(abi)]
    families, handles = read_constants(), read_handles()
    return {
        "include/mpi.h": mpi_header(abi, handles, families, calls),
        "families.hpp": families_header(families),
        "predefined_handles.cpp": handles_source(abi, handles),
        "entry_points.cpp": entry_points(abi, calls, read_variants(abi)),
    }


if __name__ == "__main__":
    run(files_of)
