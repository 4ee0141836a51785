import unittest
from dataclasses import replace
from pathlib import Path

from driver.contest import Contender, Contest, UnavailableError, gauged_rounds, known_contests, run_contest
from driver.report import as_text
from driver.results import Problem, Results
from driver.rounds import Method
from driver.rows import ROWS, Bound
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

    def grow(self, small, large, **changes):
        """One launch of each row, with these reports."""
        contest = Contest("grow", {"small": None, "large": None}, list, 1, {"large": Bound(1.2, "small")})
        ours = replace(Contender("a", lambda it: [it], is_peer=False, read=gauged_rounds), **changes)
        results = Results(contest.chosen_rows(["grow/large"]), [ours])
        reports = {"small": small, "large": large}

        def run_job(job):
            return Transcript([*(f"row x {each}" for each in reports[job.command[0]]), "ended 1"])

        run_contest(results, [ours], Method(), run_job, lambda _: None)
        return as_text(results)

    def test_a_ratio_compares_rounds_in_one_state_with_its_bound(self):
        near, far = "40 7 40 7", "200 7 200 7"
        small = [f"1 {near}", f"1 {near}", f"4 {far}"]
        self.assertRegex(self.grow(small, [f"4.4 {far}"]), r"grow/large +4.40 +small +1.10x +1.2x +met")
        self.assertRegex(self.grow(small, [f"1.3 {near}"]), r"grow/large +1.30 +small +1.30x +1.2x +over")

    def test_what_the_machine_does_not_offer_is_said(self):
        def refuse(_):
            raise UnavailableError("no cgroup")

        self.assertIn("grow/large was not measured: no cgroup", self.grow([], [], around=refuse))

    def test_a_real_program_has_a_time_only_if_every_job_was_right(self):
        programs = next(each for each in known_contests() if each.name == "programs")
        read = programs.prepare(Path("/build"))[0].read
        melt = [
            "  250  1.6645597  -4.7774327  0  -2.2812174  5.7526089 ",
            "Loop time of 1 on 2 procs for 250 steps",
        ]
        self.assertEqual(read("melt-2", Transcript([*melt, "ended 5"])), 5)
        for pattern, lines in (
            ("melt-8", melt),
            ("melt-2-twice", melt),
            ("melt-2", [melt[0].replace("1.664", "1.665"), melt[1]]),
            ("lu-2", ["  5 tests completed and passed residual checks."]),
        ):
            self.assertEqual(read(pattern, Transcript([*lines, "ended 5"])), Problem.WRONG, pattern)

    def test_no_two_rows_have_one_name(self):
        names = [row.name for row in (*ROWS, *(row for each in known_contests() for row in each.rows))]
        self.assertEqual(len(names), len(set(names)))
