#!/usr/bin/env python3
"""Runs a command in an emulated Linux guest that has real verbs devices, and ends with its status.

The guest sees this machine's files, and its writes stay in the guest. It has no network beyond itself.
Its devices are rxe0 (Soft-RoCE, MTU 4096), rxe1 (MTU 1024), and siw0 and siw1 (Soft-iWARP) likewise.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

import kernel  # noqa: E402


def _pack_initrd(scratch: Path, modules: Path, command: list[str]) -> Path:
    root = scratch / "root"
    shutil.copytree(modules, root / "modules")
    shutil.copy("/bin/busybox", root)
    shutil.copy(Path(__file__).with_name("init.sh"), root / "init")
    path = f"PATH={os.environ['PATH']}:/usr/sbin"
    job = shlex.join(["env", f"--chdir={Path.cwd()}", path, "HOME=/root", *command])
    (root / "job").write_text(job + "\n")
    names = "\n".join(str(file.relative_to(root)) for file in sorted(root.rglob("*")))
    initrd = scratch / "initrd"
    with initrd.open("wb") as archive:
        pack = ["/bin/busybox", "cpio", "-o", "-H", "newc"]
        subprocess.run(pack, cwd=root, input=names.encode(), stdout=archive, check=True)
    return initrd


def _emulator(scratch: Path, image: Path, initrd: Path, cpus: int) -> list[str]:
    kernel_options = "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check"
    return [
        "qemu-system-x86_64",
        *("-accel", "tcg", "-cpu", "max,la57=off", "-smp", str(cpus), "-m", "3G"),
        *("-nodefaults", "-nic", "none", "-display", "none", "-no-reboot"),
        *("-kernel", str(image), "-initrd", str(initrd), "-append", kernel_options),
        *("-virtfs", "local,path=/,mount_tag=host,security_model=none,multidevs=remap,readonly=on"),
        # The kernel's messages, the command's output, and its status.
        *("-serial", f"file:{scratch}/console", "-serial", "stdio", "-serial", f"file:{scratch}/status"),
    ]


def run(command: list[str], cpus: int, seconds: int) -> int:
    linux = kernel.prepared()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        initrd = _pack_initrd(scratch, linux / "modules", command)
        emulator = _emulator(scratch, linux / "vmlinuz", initrd, cpus)
        try:
            subprocess.run(emulator, stdin=subprocess.DEVNULL, timeout=seconds, check=True)
            complaint = "the guest stopped before the command had ended"
        except subprocess.TimeoutExpired:
            complaint = f"the guest was still running after {seconds} s"
        if status := (scratch / "status").read_text().strip():
            return int(status)
        console = (scratch / "console").read_text(errors="replace")
        sys.exit(f"{console[-6000:]}\n{complaint}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cpus", type=int, default=2)
    parser.add_argument("--seconds", type=int, default=600, help="the time limit")
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    sys.exit(run(arguments.command, arguments.cpus, arguments.seconds))
