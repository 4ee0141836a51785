import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from driver.libraries import known_libraries
from driver.machine import Round
from driver.plots import PLOTS, curves_of, draw
from driver.report import as_json, as_text
from driver.results import Results
from driver.rounds import Method, Runner
from driver.rows import BenchError
from driver.sandbox import Transcript
from driver.sweep import COARSE_SIZES, POINTS, format_size, outclassed_in_a_crowd, run_off

LIBRARY = {library.name: library for library in known_libraries(Path("/tree"), Path("/peers"))}
WEFT, MPICH, INTEL = LIBRARY["weft"], LIBRARY["mpich"], LIBRARY["intel"]
POINT = {point.name: point for point in POINTS}


def results_of(times):
    """Weft's and Intel's time, by point."""
    results = Results([POINT[name] for name in times], [WEFT, INTEL])
    for name, pair in times.items():
        for library, time in zip(results.libraries, pair, strict=True):
            results.cell(POINT[name], library).rounds.append(Round(time, (40, 40), (7, 7)))
    return results


class Sweep(unittest.TestCase):
    def runner(self, results, times):
        self.jobs = []

        def run_job(job):
            program = next(word for word in job.command if word in times)
            self.jobs.append(job.command[job.command.index(program) + 3 :])
            return Transcript(
                ["library M", *(f"row {it} {times[program]}" for it in self.jobs[-1]), "ended 1"]
            )

        programs = {each.build.name: Path(f"on-{each.name}") for each in (MPICH, INTEL)}
        return Runner(results, Method(), programs, run_job)

    def test_sizes_grow_fourfold_and_reach_both_ends(self):
        self.assertEqual(
            " ".join(map(format_size, COARSE_SIZES)), "0 8 32 128 512 2k 8k 32k 128k 512k 2m 8m 32m 64m"
        )

    def test_a_whole_buffer_is_shared_out_among_the_ranks(self):
        arguments = [
            POINT[f"sweep-8/{it}"].argument
            for it in ("alltoall-64m", "allgather-8", "alltoall-0", "bcast-8k")
        ]
        self.assertEqual(arguments, ["alltoall-8m", "allgather-8", "alltoall-0", "bcast-8k"])

    def test_long_points_get_fewer_rounds(self):
        points = [POINT["sweep-2/lat-8"], POINT["sweep-2/lat-64m"]]
        runner = self.runner(Results(points, [MPICH]), {"on-mpich": 1})
        for _ in range(3):
            runner.run_round(points[0].group, MPICH)
        self.assertEqual(self.jobs, [["lat-8", "lat-64m"], ["lat-8", "lat-64m", "lat-8"], ["lat-8", "lat-8"]])

    def test_both_sides_of_a_close_or_lost_race_get_as_many_more_launches(self):
        times = {"sweep-2/lat-8": (1, 2), "sweep-2/lat-2k": (1, 1.2), "sweep-2/lat-8m": (3, 1)}
        results = results_of(times)
        close = [POINT["sweep-2/lat-2k"], POINT["sweep-2/lat-8m"]]
        turns = [(library, close) for library in (WEFT, INTEL, INTEL, WEFT)]
        last_turns = [(library, close[1:]) for library, _ in turns]
        self.assertEqual(list(run_off(results, close[0].group)), 4 * turns + 12 * last_turns)
        self.assertEqual(list(run_off(results, POINT["sweep-8/lat-8"].group)), [])

    def test_a_peer_that_cannot_stand_a_crowd_is_left_out_and_named(self):
        point = POINT["sweep-8/lat-8"]
        runner = self.runner(Results([point], [WEFT, MPICH, INTEL]), {"on-mpich": 20000, "on-intel": 25})
        self.assertEqual(outclassed_in_a_crowd(runner, point.group, [WEFT, MPICH, INTEL]), [MPICH])
        self.assertIn("sweep-8 leaves out mpich, which is 800 times behind", as_text(runner.results))

    def test_the_grid_has_every_lead_and_the_list_only_those_over_a_tenth_behind(self):
        times = {"sweep-2/lat-8": (1, 2), "sweep-2/lat-2k": (1.09, 1), "sweep-2/bcast-2k": (1.11, 1)}
        text = as_text(results_of(times))
        self.assertRegex(text, r"sweep-2 +8 +2k\nlat +2.00 +0.92\nbcast +0.90<\n")
        self.assertRegex(text, r"over 10% behind .*\nsweep-2/bcast-2k +1.11 +1.00 +intel .*\n\n")


class Plots(unittest.TestCase):
    saved = as_json(
        results_of(
            {f"sweep-2/{kind}-{size}": (1, 2) for kind in ("lat", "stream") for size in ("0", "8", "2k")}
        )
    )

    def test_times_become_latencies_and_gigabytes_a_second(self):
        latency, bandwidth = (curves_of(plot, self.saved)["intel"] for plot in PLOTS)
        self.assertEqual((latency, bandwidth), ([(8, 2), (2048, 2)], [(8, 0.004), (2048, 1.024)]))

    def test_each_file_is_svg_that_names_the_libraries_and_its_unit(self):
        with tempfile.TemporaryDirectory() as folder:
            files = draw(self.saved, Path(folder) / "new")
            for file, unit in zip(files, ("Microseconds one way", "GB/s"), strict=True):
                self.assertLessEqual(
                    {"Weft", "Intel MPI", unit}, set(ElementTree.parse(file).getroot().itertext())
                )

    def test_other_text_is_refused(self):
        for text in ("", "[]", '{"rows": 3}'):
            with self.assertRaisesRegex(BenchError, "not results that --save wrote"):
                draw(text, Path("unused"))
