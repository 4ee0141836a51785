"""Runs a job in its own network, PID and mount namespaces, with only loopback and a clean environment."""

import os
import select
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

INSIDE = Path(__file__).with_name("inside.sh")
SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
REPORTS = ("library ", "row ", "ended ")


@dataclass(frozen=True)
class Job:
    command: Sequence[str]
    settings: Mapping[str, str]
    on_two_cores: bool
    start_limit: float  # Seconds until the first report.
    row_limit: float  # Seconds from one report to the next.


@dataclass
class Transcript:
    lines: list[str] = field(default_factory=list)
    timed_out: bool = False

    def reports(self, kind: str) -> list[str]:
        """The rest of each line that starts with this word."""
        return [line.removeprefix(f"{kind} ") for line in self.lines if line.startswith(f"{kind} ")]

    def complaint(self) -> str:
        """The first thing that was said beside the reports."""
        others = (line.strip() for line in self.lines if not line.startswith(REPORTS))
        return next((line for line in others if any(map(str.isalpha, line))), "")


def _two_cores() -> str:
    """Two processors that we may use, and not two threads of one core if there is a choice."""
    first, *others = sorted(os.sched_getaffinity(0))

    def core(processor: int) -> str:
        return Path(f"/sys/devices/system/cpu/cpu{processor}/topology/thread_siblings_list").read_text()

    others.sort(key=lambda processor: core(processor) == core(first))
    return ",".join(map(str, [first, *others[:1]]))


def _read(output: int, job: Job) -> Transcript:
    transcript = Transcript()
    deadline = time.monotonic() + job.start_limit
    pending = b""
    while (left := deadline - time.monotonic()) > 0 and select.select([output], [], [], left)[0]:
        data = os.read(output, 65536)
        if not data:
            return transcript
        *whole, pending = (pending + data).split(b"\n")
        lines = [line.decode(errors="replace") for line in whole]
        transcript.lines += lines
        if any(line.startswith(REPORTS) for line in lines):
            deadline = time.monotonic() + job.row_limit
    transcript.timed_out = True
    return transcript


def run_job(job: Job) -> Transcript:
    command = [
        *(["taskset", "--cpu-list", _two_cores()] if job.on_two_cores else []),
        *["unshare", "--net", "--pid", "--mount-proc", "--kill-child"],
        *(["--map-root-user"] if os.geteuid() != 0 else []),
        *["bash", str(INSIDE), *job.command],
    ]
    with (
        tempfile.TemporaryDirectory(prefix="bench") as home,
        subprocess.Popen(
            command,
            cwd=home,
            env={"PATH": SYSTEM_PATH, "HOME": home, "TMPDIR": home, **job.settings},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        ) as process,
    ):
        assert process.stdout is not None
        try:
            return _read(process.stdout.fileno(), job)
        finally:
            process.kill()
            process.communicate()  # The pipe closes as the job dies, so the next one has the cores.
