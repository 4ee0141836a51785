import os
import unittest
from pathlib import Path
from unittest import mock

from driver.contest import UnavailableError
from driver.quota import one_core_quota, under_quota
from driver.sandbox import Job, run_job


def run(script, row_limit=30):
    return run_job(Job(["sh", "-c", script], {"GIVEN": "yes"}, True, 30, row_limit))


class Sandbox(unittest.TestCase):
    def test_a_job_has_only_loopback_and_its_own_processes(self):
        transcript = run("ip -brief link; readlink /proc/self/ns/pid")
        interface, namespace, _ = transcript.lines
        self.assertRegex(interface, r"^lo .*\bUP\b")
        self.assertNotEqual(namespace, str(Path("/proc/self/ns/pid").readlink()))

    def test_a_job_sees_only_the_settings_that_it_was_given(self):
        with mock.patch.dict(os.environ, STRAY="yes"):
            self.assertEqual(run("echo row $GIVEN,$STRAY").reports("row"), ["yes,"])

    def test_the_time_covers_the_whole_job(self):
        self.assertGreaterEqual(float(run("sleep 0.1").reports("ended")[0]), 100_000)

    def test_a_failed_job_has_no_time(self):
        transcript = run("echo ---; echo broken; exit 3")
        self.assertEqual((transcript.reports("ended"), transcript.complaint()), ([], "broken"))

    def test_a_quota_holds_the_job_and_is_removed_even_if_the_job_is_killed(self):
        group = Path(under_quota()[-1]).parent
        script = f"cat /proc/self/cgroup {group}/cpu.max {group}/cpu.cfs_quota_us; echo library M; sleep 600"
        try:
            with one_core_quota():
                transcript = run_job(Job([*under_quota(), "sh", "-c", script], {}, True, 30, 0.1))
        except UnavailableError as error:
            self.skipTest(str(error))
        self.assertRegex("\n".join(transcript.lines), rf"(?ms)/{group.name}$.*^100000( 100000)?$")
        self.assertFalse(group.exists())

    def test_a_job_that_chatters_without_reporting_is_ended_with_its_children(self):
        transcript = run("sleep 600 & echo library M; while sleep 0.01; do echo noise; done", row_limit=0.2)
        self.assertTrue(transcript.timed_out)
