"""The table of calls: what its reader makes of a row, and what it refuses."""

import re
import unittest
from pathlib import Path

from generator.calls import parse_calls
from generator.table import Line, TableError


def parse(text):
    return parse_calls(Line(Path("t.txt"), number, line) for number, line in enumerate(text.splitlines(), 1))


class Table(unittest.TestCase):
    def test_a_row_with_a_count_also_makes_the_large_form(self):
        calls = parse("A(count,\n    comm)\n  body\nB(...A, size:&int) removed\n  body")
        self.assertEqual(
            [(call.prototype(), len(call.body)) for call in calls],
            [
                ("int MPI_A(int count, MPI_Comm comm)", 1),
                ("int MPI_A_c(MPI_Count count, MPI_Comm comm)", 1),
                ("int MPI_B(int count, MPI_Comm comm, int* size)", 1),
            ],
        )

    def test_a_mistake_is_named_with_its_line(self):
        for text, complaint in {
            "A": "t.txt:1: a row starts with",
            "A()": "MPI_A has no body",
            "A()\n  body\nA()": "t.txt:3: MPI_A already has a row",
            "A(n:cuont)": "no kind `cuont`",
            "A(...B)": "`...B` is neither an argument nor an earlier row",
            "A() sometimes": (
                "the options are anytime, extension, on_file_null, removed, shortcut, together, unhandled"
            ),
            "A(buf:data(n, datatype), datatype)": "`buf` refers to `n`, which is no argument",
        }.items():
            with self.subTest(text), self.assertRaisesRegex(TableError, re.escape(complaint)):
                parse(text)
