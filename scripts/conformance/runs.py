"""Reads the suite's lists of runs, and carries one out."""

import re
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from os import X_OK, access, geteuid
from pathlib import Path

from suite import FORTRAN_FOLDERS, Suite

DEFAULT_LIMIT = 180
TIMED_OUT = 124  # The status of mpiexec.
CRASHED, OUT_OF_TIME = "killed by a signal", "out of time"
START_NAMESPACES = 'ip link set lo up && mount -t tmpfs tmpfs /dev/shm && "$@"; exit $?'


@dataclass(frozen=True)
class Run:
    folder: str
    program: str
    ranks: int
    arguments: tuple[str, ...]
    options: Mapping[str, str]
    environment: Mapping[str, str]
    is_generated: bool  # One of the many that try random datatypes.

    @property
    def name(self) -> str:
        return " ".join([f"{self.folder}/{self.program}", str(self.ranks), *self.arguments])

    @property
    def gigabytes(self) -> float:
        return float(self.options.get("mem", 0))


@dataclass(frozen=True)
class Outcome:
    fault: str  # Empty for a pass.
    output: str = ""
    seconds: float = 0


def _parse(folder: str, words: list[str], is_generated: bool) -> Run:
    pairs = [word.partition("=")[::2] for word in words[2:] if "=" in word]
    variables = (value.partition("=")[::2] for key, value in pairs if key == "env")
    return Run(
        folder,
        program=words[0],
        ranks=int(words[1]) if len(words) > 1 else 2,
        arguments=tuple(value for key, value in pairs if key == "arg"),
        options=dict(pairs),
        environment={name: value for name, value in variables if not name.startswith("MPIR_")},
        is_generated=is_generated,
    )


def listed_in(suite: Suite, folder: str) -> Iterator[Run]:
    """The runs of a folder and those below it, without the ones that need MPICH's extensions."""
    if not suite.has_fortran and any(part in FORTRAN_FOLDERS for part in folder.split("/")):
        return
    for name in ("testlist", "testlist.dtp"):
        files = (tree / folder / name for tree in (suite.tree_of(folder), suite.source))
        text = next((file.read_text() for file in files if file.exists()), "")
        for words in filter(None, (line.partition("#")[0].split() for line in text.splitlines())):
            if (suite.source / folder / words[0]).is_dir():
                yield from listed_in(suite, f"{folder}/{words[0]}")
            elif (run := _parse(folder, words, name != "testlist")).options.get(
                "strict", ""
            ).lower() != "false":
                yield run


def judge(run: Run, status: int, output: str) -> str:
    """The suite's own rules. Returns what is wrong, if anything."""
    rule = run.options.get("resultTest")
    if rule is None and (status > 128 or status == TIMED_OUT):
        return CRASHED if status > 128 else OUT_OF_TIME
    if (status == 0) != (rule is None):
        return f"exit status {status}"
    if rule in ("TestStatus", "TestErrFatal"):
        return ""
    lines = [line.strip() for line in output.splitlines() if "FORTRAN STOP" not in line]
    verdicts = [line for line in lines if re.fullmatch("No [Ee]rrors", line)]
    if any(line not in (*verdicts, "Test Passed") for line in lines):
        return "unexpected output"
    return "" if verdicts else 'no "No Errors"'


def carry_out(run: Run, place: Path, stage: Path, settings: Mapping[str, str], limit: float) -> Outcome:
    """Runs it in its own network, PID and mount namespaces, and in a folder of its own."""
    if not (place / run.program).exists():
        return Outcome("does not compile", f"See {place / 'build.log'}")
    own_limit = float(run.options.get("timeLimit", DEFAULT_LIMIT))
    command = [
        *["unshare", "--net", "--pid", "--mount-proc", "--kill-child"],
        *(["--map-root-user"] if geteuid() != 0 else []),
        *["sh", "-c", START_NAMESPACES, "sh"],
        *[str(stage / "bin/mpiexec"), "-n", str(run.ranks), f"./{run.program}", *run.arguments],
    ]
    with tempfile.TemporaryDirectory(prefix="conformance") as home, tempfile.TemporaryFile() as log:
        for file in place.iterdir():
            if file.is_file() and access(file, X_OK):
                Path(home, file.name).symlink_to(file)
        environment = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "HOME": home, "TMPDIR": home}
        # A spawned test gives up, and leaves its parent waiting, unless there is room for more than its job.
        environment |= {"MPIEXEC_UNIVERSE_SIZE": "16"}
        environment |= {"MPIEXEC_TIMEOUT": str(int(own_limit)), **settings, **run.environment}
        start = time.monotonic()
        try:
            status: int | None = subprocess.run(
                command,
                cwd=home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                timeout=min(own_limit + 10, limit),
                check=False,
            ).returncode
        except subprocess.TimeoutExpired:
            status = None
        log.seek(0)
        output = log.read(1 << 20).decode(errors="replace")
    fault = OUT_OF_TIME if status is None else judge(run, status, output)
    return Outcome(fault, output, time.monotonic() - start)
