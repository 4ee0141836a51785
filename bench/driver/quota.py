"""A CPU quota for one launch: a cgroup below our own, which lasts no longer than the launch."""

import errno
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .contest import UnavailableError

PERIOD = 100_000  # Microseconds, as container runtimes set it.


def _group() -> Path:
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    paths = {controller: path for _, controllers, path in lines for controller in controllers.split(",")}
    own = f"/sys/fs/cgroup/cpu{paths['cpu']}" if "cpu" in paths else f"/sys/fs/cgroup{paths.get('', '/')}"
    return Path(own) / f"weft-bench-{os.getpid()}"


def under_quota() -> list[str]:
    """The words to put before a command, while one_core_quota() holds."""
    return ["sh", "-c", 'echo 0 >"$0" && exec "$@"', str(_group() / "cgroup.procs")]


def _remove(group: Path) -> None:
    """The processes of a killed job take a moment to leave."""
    for tries_left in reversed(range(100)):
        try:
            group.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY or not tries_left:
                raise
            time.sleep(0.05)
        else:
            return


@contextmanager
def one_core_quota() -> Iterator[None]:
    group = _group()
    try:
        group.mkdir()
    except OSError as error:
        raise UnavailableError(f"cannot make a cgroup in {group.parent}: {error.strerror}") from error
    try:
        limits = {"cpu.max": f"{PERIOD} {PERIOD}", "cpu.cfs_period_us": PERIOD, "cpu.cfs_quota_us": PERIOD}
        files = [group / name for name in limits if (group / name).exists()]
        if not files:
            raise UnavailableError(f"{group.parent} does not pass the cpu controller on to its children")
        for file in files:
            file.write_text(str(limits[file.name]))
        yield
    finally:
        _remove(group)
