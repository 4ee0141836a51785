"""The table of calls: what its reader refuses, and that the manual lists the rows that have no body."""

import fnmatch
import re
import unittest
from pathlib import Path

from generator.calls import parse_calls, read_calls
from generator.table import Line, TableError

MANUAL = Path(__file__).parents[3] / "docs/mpi.md"


def parse(text):
    return parse_calls(Line(Path("t.txt"), number, line) for number, line in enumerate(text.splitlines(), 1))


class Table(unittest.TestCase):
    def test_a_row_with_a_count_also_makes_the_large_form(self):
        calls = parse("A(count,\n    comm)\n  body\nB(...A, size:&int) removed")
        self.assertEqual(
            [(call.prototype(), len(call.body)) for call in calls],
            [
                ("int MPI_A(int count, MPI_Comm comm)", 1),
                ("int MPI_A_c(MPI_Count count, MPI_Comm comm)", 1),
                ("int MPI_B(int count, MPI_Comm comm, int* size)", 0),
            ],
        )

    def test_a_mistake_is_named_with_its_line(self):
        for text, complaint in {
            "A": "t.txt:1: a row starts with",
            "A()\nA()": "t.txt:2: MPI_A already has a row",
            "A(n:cuont)": "no kind `cuont`",
            "A(...B)": "`...B` is neither an argument nor an earlier row",
            "A() sometimes": "the options are anytime, on_file_null, removed, unhandled",
            "A(buf:data(n, datatype), datatype)": "`buf` refers to `n`, which is no argument",
        }.items():
            with self.subTest(text), self.assertRaisesRegex(TableError, re.escape(complaint)):
                parse(text)

    def test_the_manual_lists_just_the_unsupported_calls(self):
        section = MANUAL.read_text().partition("## Calls that are not provided")[2].partition("\n## ")[0]
        calls = {call.name: bool(call.body) for call in read_calls() if not call.is_large}
        listed = set()
        for row in re.findall(r"^\|.*", section, re.M):
            wanted, _, excepted = (re.findall(r"`(MPI_[\w*]+)`", part) for part in row.partition("except"))
            for pattern in wanted:
                matches = set(fnmatch.filter(calls, pattern))
                self.assertTrue(matches, f"{pattern} matches no call")
                listed |= {
                    name for name in matches if not any(fnmatch.fnmatch(name, each) for each in excepted)
                }
        self.assertEqual(listed, {name for name, has_body in calls.items() if not has_body})
