import unittest

from driver.contest import Contender, Contest, known_contests, run_contest
from driver.report import as_text
from driver.results import Results
from driver.rounds import Method
from driver.rows import ROWS
from driver.sandbox import Transcript

CONTEST = Contest("race", {"dash": 2}, lambda _: [], rounds=3)


def hold(**scripts):
    """Each contender's launches print its texts in turn. The first contender is ours."""
    contenders = [
        Contender(name, lambda pattern, name=name: [name, pattern], is_peer=index > 0)
        for index, name in enumerate(scripts)
    ]
    results, order = Results(CONTEST.rows, contenders), []

    def run_job(job):
        order.append(job.command[0])
        return Transcript(scripts[job.command[0]].pop(0).split(";"))

    run_contest(results, contenders, Method(), run_job, lambda _: None)
    return results, order


def times(*values):
    return [f"row dash {value};ended 1" for value in values]


class Contests(unittest.TestCase):
    def test_contenders_take_turns_and_their_medians_give_the_lead(self):
        results, order = hold(a=times(1, 9, 2), b=times(6, 5, 7))
        self.assertEqual("".join(order), "abbaab")
        self.assertRegex(as_text(results), r"race/dash +2.00 +6.00 +b +- +3.00x +- +2x +met")

    def test_a_launch_that_fails_or_says_nothing_is_no_round(self):
        results, _ = hold(a=["oops;row dash 1", "ended 1"], b=times("wrong"))
        self.assertTrue(results.weft_is_broken())
        self.assertIn("race/dash on a: failed, failed (oops)", as_text(results))
        self.assertIn("race/dash on b: wrong data", as_text(results))

    def test_no_two_rows_have_one_name(self):
        names = [row.name for row in (*ROWS, *(row for each in known_contests() for row in each.rows))]
        self.assertEqual(len(names), len(set(names)))
