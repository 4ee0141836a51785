"""Where the build and its sources are, and a shell to try them in."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BUILD = Path(os.environ["BUILD"])
STAGE = BUILD / "stage"
HERE = Path(__file__).parent
SOURCE = HERE.parent.parent


def attempt(*words, folder=None, **variables):
    environment = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME")}
    environment |= {"LC_ALL": "C.UTF-8", **{name: str(value) for name, value in variables.items()}}
    return subprocess.run(
        words, cwd=folder, env=environment, capture_output=True, text=True, timeout=150, check=False
    )


def run(*words, **how):
    done = attempt(*words, **how)
    if done.returncode != 0:
        raise AssertionError(f"{words} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def scratch():
    """A folder that lasts as long as the module's tests."""
    return Path(unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="weft-release-")))


def is_elf(file):
    with file.open("rb") as opened:
        return opened.read(4) == b"\x7fELF"


def plain_files(folder):
    return [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
