import json
import unittest
from dataclasses import replace
from pathlib import Path

from driver.libraries import known_libraries
from driver.machine import Round
from driver.report import as_json, as_markdown, as_text, format_time
from driver.results import Cell, Problem, Results
from driver.rounds import Method, Runner, schedule
from driver.rows import ROWS, BenchError, select
from driver.sandbox import Transcript

LIBRARY = {library.name: library for library in known_libraries(Path("/tree"), Path("/peers"))}
WEFT, MPICH, INTEL = LIBRARY["weft"], LIBRARY["mpich"], LIBRARY["intel"]
ROW = {row.name: row for row in ROWS}
LAT, RATE, PUT = ROW["shm/lat-8"], ROW["shm/rate-8"], ROW["shm/put-8"]


class Selection(unittest.TestCase):
    def test_patterns_keep_the_order_of_the_table(self):
        self.assertEqual(select("row", list(ROW), "start-2, */lat-8"), ["shm/lat-8", "tcp/lat-8", "start-2"])

    def test_a_pattern_that_matches_nothing_lists_the_choices(self):
        with self.assertRaisesRegex(BenchError, r"no row matches 'lat'.*shm/lat-8"):
            select("row", list(ROW), "start-2,lat")


class Settings(unittest.TestCase):
    def test_weft_gets_no_setting_but_its_link(self):
        for row in ROWS:
            self.assertEqual(WEFT.settings(row.group), {"WEFT_LINKS": "tcp"} if row.group.tcp else {})

    def test_tcp_settings_replace_the_usual_ones(self):
        self.assertEqual(INTEL.settings(LAT.group)["I_MPI_FABRICS"], "shm")
        self.assertEqual(INTEL.settings(ROW["tcp/lat-8"].group)["I_MPI_FABRICS"], "ofi")

    def test_peers_yield_in_a_crowd_except_on_the_default_row(self):
        yielding = {row.group.name for row in ROWS if "I_MPI_THREAD_YIELD" in INTEL.settings(row.group)}
        self.assertEqual(yielding, {"threads", "8-ranks", "start-32"})


class Schedule(unittest.TestCase):
    def turns(self, method):
        results = Results([LAT, RATE, ROW["start-32"]], [WEFT, MPICH])
        return [f"{group.name} {library.name}" for _, group, library in schedule(results, method)]

    def test_libraries_alternate_and_take_turns_at_going_first(self):
        turns = self.turns(Method())
        self.assertEqual(turns[:4], ["shm weft", "shm mpich", "start-32 weft", "start-32 mpich"])
        self.assertEqual(turns[4:], ["shm mpich", "shm weft", "shm weft", "shm mpich"] * 4)

    def test_a_given_number_of_rounds_holds_for_every_group(self):
        self.assertEqual(self.turns(Method(rounds=3)).count("start-32 weft"), 3)


class Rounds(unittest.TestCase):
    def play(self, *transcripts, rows=(LAT, RATE, PUT), library=MPICH, rounds=1):
        """Answers each job with the next transcript, and returns each row's times and problems."""
        self.jobs = []
        answers = list(transcripts)

        def run_job(job):
            self.jobs.append(job)
            return answers.pop(0)

        results = Results(list(rows), [library])
        runner = Runner(results, Method(), {library.build.name: Path("program")}, run_job)
        for _ in range(rounds):
            runner.run_round(rows[0].group, library)
        self.assertEqual(answers, [])
        self.cells = [results.cell(row, library) for row in rows]
        return [cell.times + cell.problems for cell in self.cells]

    def test_one_job_runs_all_rows_of_a_group(self):
        lines = [
            "library M",
            "row lat-8 0.5",
            "noise",
            "row rate-8 wrong",
            "row put-8 unsupported",
            "ended 1",
        ]
        self.assertEqual(self.play(Transcript(lines)), [[0.5], [Problem.WRONG], [Problem.UNSUPPORTED]])

    def test_a_round_keeps_the_distances_that_could_be_read(self):
        lines = [
            "library M",
            "row lat-8 1 40 7 45 8",
            "row rate-8 2 0 0 50 7",
            "row put-8 3 60 7 5000 7",
            "ended 1",
        ]
        self.play(Transcript(lines))
        rounds = [Round(1, (40, 45), (7, 8)), Round(2, (50,), (7,)), Round(3, (60,), (7, 7))]
        self.assertEqual([cell.rounds[0] for cell in self.cells], rounds)

    def test_later_jobs_pass_through_the_rows_several_times_and_drop_one_that_hangs(self):
        first = Transcript(["library M", "row lat-8 1", "row rate-8 2", "ended 1"])
        hung = Transcript(["library M", "row lat-8 3"], timed_out=True)
        rest = Transcript(["library M", *["row lat-8 4"] * 4, "ended 1"])
        outcomes = self.play(first, hung, rest, rows=[LAT, RATE], rounds=2)
        self.assertEqual(outcomes, [[1, 3, 4, 4, 4, 4], [2, Problem.TIMED_OUT]])

    def test_a_hang_costs_only_its_own_row(self):
        hung = Transcript(["library M", "row lat-8 1"], timed_out=True)
        rest = Transcript(["library M", "row put-8 3", "ended 1"])
        self.assertEqual(self.play(hung, rest), [[1], [Problem.TIMED_OUT], [3]])
        self.assertEqual(self.jobs[1].command[-2:], ["3", "put-8"])

    def test_a_job_that_cannot_start_is_tried_twice(self):
        dead = Transcript(["no such device"])
        self.assertEqual(self.play(dead, dead, rounds=5), [[Problem.FAILED] * 2] * 3)

    def test_a_crash_after_the_last_row_is_not_hidden(self):
        self.assertEqual(
            self.play(Transcript(["library M", "row lat-8 1"]), rows=[LAT]), [[1, Problem.FAILED]]
        )

    def test_launches_repeat_until_the_row_has_had_its_time(self):
        launches = [Transcript(["library M", f"ended {time}"]) for time in (40000, 90000, 50000)]
        self.assertEqual(self.play(*launches, rows=[ROW["start-2"]]), [[50000]])

    def test_a_launch_that_ran_nothing_has_no_time(self):
        self.assertEqual(self.play(Transcript(["ended 5"]), rows=[ROW["start-2"]]), [[Problem.FAILED]])

    def test_a_job_on_the_wrong_library_stops_the_run(self):
        for library, version in ((WEFT, "MPICH 4"), (MPICH, "Weft 1")):
            with self.assertRaisesRegex(BenchError, f"ran on {version}"):
                self.play(Transcript([f"library {version}"]), library=library)


def cell_of(times, problems=(), detail=""):
    return Cell([Round(time) for time in times], list(problems), detail)


def results_of(weft, mpich, intel):
    results = Results([LAT], [WEFT, MPICH, INTEL])
    for library, cell in zip(results.libraries, (weft, mpich, intel), strict=True):
        results.cells[LAT.name, library.name] = cell
    return results


class Leads(unittest.TestCase):
    def test_the_lead_compares_medians_with_the_best_peer(self):
        results = results_of(cell_of([1, 2, 90]), cell_of([0.1, 8, 9]), cell_of([5, 6, 7]))
        self.assertEqual(
            (results.comparison(LAT).best_peer(), results.comparison(LAT).lead()), ((6, "intel"), 3)
        )

    def test_another_weft_is_not_a_peer(self):
        results = results_of(cell_of([2]), cell_of([4]), cell_of([1]))
        results.libraries[2] = replace(INTEL, is_peer=False)
        self.assertEqual(results.comparison(LAT).lead(), 2)

    def test_a_peer_that_crashed_once_competes_but_wrong_data_does_not(self):
        results = results_of(cell_of([2]), cell_of([1], [Problem.FAILED]), cell_of([0.5], [Problem.WRONG]))
        self.assertEqual(results.comparison(LAT).lead(), 0.5)
        self.assertFalse(results.weft_is_broken())

    def test_weft_has_no_lead_after_a_crash(self):
        results = results_of(cell_of([1], [Problem.FAILED]), cell_of([2]), cell_of([2]))
        self.assertIsNone(results.comparison(LAT).lead())
        self.assertTrue(results.weft_is_broken())


def moving(near=(), far=(), shared=(), changing=()):
    rounds = [Round(time, (40, 70), (7, 7.5)) for time in near]
    rounds += [Round(time, (200, 180), (7, 7)) for time in far]
    rounds += [Round(time, (30, 30), (14, 13)) for time in shared]
    rounds += [Round(time, *pair) for time in changing for pair in (((40, 200), (7, 7)), ((40, 40), (7, 14)))]
    return Cell(rounds)


class MachineStates(unittest.TestCase):
    results = results_of(
        moving([1] * 4, [4] * 3, [9], changing=[0.1] * 9),
        moving([2] * 4, [3] * 3, [1]),
        moving([3] * 4, [9], [2]),
    )

    def test_only_rounds_in_one_state_are_compared(self):
        leads = {str(each.state): each.lead() for each in self.results.comparisons(LAT)}
        self.assertEqual(leads, {"near": 2, "far": 0.75, "near,shared": 1 / 9})

    def test_the_table_also_shows_the_lowest_lead_that_has_enough_rounds(self):
        self.assertRegex(as_text(self.results), r"1.00 +2.00 +3.00 +mpich +near +2.00x +0.75x")

    def test_the_state_is_one_that_every_rival_has_had(self):
        results = results_of(moving([1] * 9, [4]), moving([2] * 9, [5]), moving(far=[9]))
        self.assertEqual(str(results.comparison(LAT).state), "far")

    def test_a_peer_that_never_had_a_state_still_competes(self):
        results = results_of(moving([1]), moving(far=[2]), moving([3]))
        self.assertEqual(results.comparison(LAT).best_peer(), (2, "mpich"))
        self.assertRegex(as_text(results), r"mpich +~near +2.00x")

    def test_weft_has_no_lead_in_a_state_that_it_never_had(self):
        results = results_of(moving([1]), moving([2], [8]), moving([3], [9]))
        self.assertEqual([each.lead() for each in results.comparisons(LAT)], [2, None])

    def test_only_a_peer_far_behind_another_gets_no_more_rounds(self):
        results = results_of(cell_of([900]), cell_of([100, 90]), cell_of([10]))
        out = [results.is_out_of_the_race(LAT, library) for library in results.libraries]
        self.assertEqual(out, [False, True, False])


class Reports(unittest.TestCase):
    results = results_of(cell_of([0.25]), cell_of([0.2]), cell_of([], [Problem.TIMED_OUT], "stuck"))

    def test_text_shows_a_row_that_is_behind_and_why_a_peer_is_missing(self):
        text = as_text(self.results)
        self.assertRegex(text, r"shm/lat-8 +0.250 +0.200 +timed out +mpich +- +0.80x +- +1.25x +behind")
        self.assertIn("shm/lat-8 on intel: timed out (stuck)", text)

    def test_markdown_has_the_same_row(self):
        self.assertIn(
            "| `shm/lat-8` | 0.250 | 0.200 | timed out | mpich | - | 0.80x |", as_markdown(self.results)
        )

    def test_json_keeps_every_round(self):
        row = json.loads(as_json(self.results))["rows"]["shm/lat-8"]
        self.assertEqual((row["lead"], row["libraries"]["weft"]["rounds"]), (0.8, [0.25]))

    def test_times_have_three_digits(self):
        times = [format_time(time) for time in (0.03912, 0.186, 9.996, 37.64, 1649802.4)]
        self.assertEqual(times, ["0.0391", "0.186", "10.0", "37.6", "1,649,802"])
