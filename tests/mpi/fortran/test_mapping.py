"""How a row of the table becomes Fortran."""

import re
import unittest
from pathlib import Path

from generator.calls import parse_calls
from generator.fortran.routines import Binding, routine_of
from generator.table import Line, TableError


def call_of(row):
    return parse_calls(Line(Path("t.txt"), 1, text) for text in (row, "  body"))[0]


class Mapping(unittest.TestCase):
    def test_a_new_row_needs_no_word_about_fortran(self):
        routine = routine_of(call_of("New(n:length, ranks[n], &flag, name:string, &comm)"), Binding.F08)
        self.assertEqual(
            [each.fortran_type for each in routine.parameters],
            ["integer", "integer, dimension(*)", "logical", "character(len=*)", "type(MPI_Comm)"],
        )

    def test_what_has_no_form_in_fortran_says_what_to_add(self):
        for row in ("New(x:double)", "New(x:pointer)", "New(x:query_fn)", "New(x:datatypes[f(y)])"):
            complaint = "has no form in Fortran. Add a row here: `New.x | "
            with self.subTest(row), self.assertRaisesRegex(TableError, re.escape(complaint)):
                routine_of(call_of(row), Binding.CLASSIC)
