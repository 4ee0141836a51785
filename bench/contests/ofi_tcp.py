"""The libfabric provider over TCP, beside libfabric's own."""

from driver.pingpong import contest_with

CONTEST = contest_with("tcp", ["rdm", "msg"], links="tcp")
