"""What all the tables share: where they are, their comments, and their columns for the ABIs."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TABLE = ROOT / "table"
NOTICE = "/* Generated from the tables in Weft's src/mpi/abi/table. */"


class Abi(StrEnum):
    """In the order of the tables' columns."""

    STANDARD = "standard"
    MPICH = "mpich"
    OPENMPI = "openmpi"


@dataclass(frozen=True)
class Line:
    file: Path
    number: int
    text: str


class TableError(Exception):
    def __init__(self, line: Line, complaint: str) -> None:
        super().__init__(f"{line.file}:{line.number}: {complaint}")


def lines_of(file: Path) -> Iterator[Line]:
    """All but the comments and the empty lines."""
    for number, text in enumerate(file.read_text().splitlines(), start=1):
        if text.strip() and not text.startswith("#"):
            yield Line(file, number, text)
