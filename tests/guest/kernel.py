"""A Debian kernel with Soft-RoCE and Soft-iWARP. Its packages are unpacked into a cache, never installed."""

import fcntl
import lzma
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

SERIES = "6.12"
# What a module loads by itself, such as a checksum, is not among its stated dependencies.
MODULES = (
    *("virtio_pci", "9pnet_virtio", "9p", "overlay", "veth"),
    *("crc32_generic", "crc32c_generic", "libcrc32c", "rdma_ucm", "rdma_rxe"),
)
SIW_FOLDER = "drivers/infiniband/sw/siw"


def _run(*command: str | Path, folder: Path | None = None) -> str:
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=1200, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def _release() -> str:
    """Such as 6.12.48+deb13-amd64."""
    listing = _run("apt-cache", "depends", f"linux-image-{SERIES}-amd64", "linux-image-amd64")
    found = re.search(rf"Depends: linux-image-({re.escape(SERIES)}\.\S+)", listing)
    if not found:
        sys.exit(f"apt knows of no Linux {SERIES} for amd64. Run apt-get update.")
    return found[1]


def _unpack(tree: Path, *packages: str) -> None:
    _run("apt-get", "download", *packages, folder=tree)
    for archive in tree.glob("*.deb"):
        _run("dpkg-deb", "--extract", archive, tree)
        archive.unlink()


def _modules_in_order(tree: Path) -> dict[str, bytes]:
    """Each comes after those that it needs. One that is built into the kernel has no file."""
    files = {path.name.split(".")[0].replace("-", "_"): path for path in tree.rglob("*.ko*")}
    ordered: dict[str, bytes] = {}

    def visit(name: str) -> None:
        if name in ordered or name not in files:
            return
        code = files[name].read_bytes()
        if files[name].suffix == ".xz":
            code = lzma.decompress(code)
        needs = re.search(rb"\0depends=([^\0]*)", code)
        for needed in needs[1].decode().split(",") if needs else ():
            visit(needed.replace("-", "_"))
        ordered[name] = code

    for name in MODULES:
        visit(name)
    return ordered


def _compile_siw(tree: Path, release: str) -> bytes:
    """Debian's kernels leave this driver out."""
    base = release.removesuffix("-amd64")
    version = _run("apt-cache", "show", f"linux-headers-{release}").split("\nVersion: ")[1].split()[0]
    tools = (f"linux-headers-{release}", f"linux-headers-{base}-common", f"linux-kbuild-{base}")
    _unpack(tree, *tools, f"linux-source-{SERIES}={version}")
    sources = tree / "usr/src"
    driver = f"linux-source-{SERIES}/{SIW_FOLDER}"
    _run("tar", "-xf", f"linux-source-{SERIES}.tar.xz", driver, folder=sources)
    makefile = sources / f"linux-headers-{release}/Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src", str(sources)))
    options = (f"M={sources / driver}", "CONFIG_RDMA_SIW=m", "CONFIG_DEBUG_INFO_BTF_MODULES=", "KCFLAGS=-g0")
    _run("make", f"-j{os.cpu_count()}", *options, "modules", folder=makefile.parent)
    return (sources / driver / "siw.ko").read_bytes()


def _fill(folder: Path) -> None:
    release = _release()
    print(f"Preparing Linux {release} in {folder}, once", file=sys.stderr)
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        tree = Path(scratch)
        _unpack(tree, f"linux-image-{release}")
        modules = _modules_in_order(tree)
        modules["siw"] = _compile_siw(tree, release)
        (tree / "ready/modules").mkdir(parents=True)
        for place, (name, code) in enumerate(modules.items()):
            (tree / f"ready/modules/{place:02}-{name}.ko").write_bytes(code)
        shutil.copy(tree / f"boot/vmlinuz-{release}", tree / "ready/vmlinuz")
        (tree / "ready").rename(folder)


def prepared() -> Path:
    """A folder with `vmlinuz`, and with `modules` to be loaded in the order of their names."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "weft"
    cache.mkdir(parents=True, exist_ok=True)
    folder = cache / f"linux-{SERIES}"
    with (cache / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _fill(folder)
    return folder
