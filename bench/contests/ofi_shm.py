"""The libfabric provider on one host, beside libfabric's own for shared memory."""

from driver.pingpong import contest_with

CONTEST = contest_with("shm", ["rdm"], links="shm")
