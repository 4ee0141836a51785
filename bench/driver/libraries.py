"""How to build for each library, and how to run it at its best."""

import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from .rows import Group


@dataclass(frozen=True)
class Build:
    """One build of the program. Libraries with the same header and library file share it."""

    name: str
    include: Path
    library: Path


@dataclass(frozen=True)
class Library:
    name: str
    build: Build
    launcher: tuple[str, ...]
    is_peer: bool = True
    always: Mapping[str, str] = field(default_factory=dict)
    over_tcp: Mapping[str, str] = field(default_factory=dict)
    yielding: Mapping[str, str] = field(default_factory=dict)
    unbound: tuple[str, ...] = ()  # Launcher flags that keep a crowded job on the cores that it was given.

    def is_installed(self) -> bool:
        files = (self.build.include / "mpi.h", self.build.library)
        return shutil.which(self.launcher[0]) is not None and all(file.exists() for file in files)

    def command(self, group: Group) -> list[str]:
        return [*self.launcher, *(self.unbound if group.crowded else ()), "-n", str(group.ranks)]

    def settings(self, group: Group) -> dict[str, str]:
        return {
            **self.always,
            **(self.over_tcp if group.tcp else {}),
            **(self.yielding if group.yielding else {}),
        }


def _mca(**parameters: str) -> dict[str, str]:
    return {f"OMPI_MCA_{name}": value for name, value in parameters.items()}


def _conda_build(prefix: Path) -> Build:
    return Build(prefix.name, prefix / "include", prefix / "lib/libmpi.so")


def _debian_build(name: str, package: str, library: str) -> Build:
    def folder(variable: str) -> Path:
        command = ["pkg-config", f"--variable={variable}", package]
        return Path(subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip())

    return Build(name, folder("includedir"), folder("libdir") / library)


def weft(name: str, tree: Path) -> Library:
    return Library(
        name,
        Build(name, tree / "include", tree / "lib/libmpi_abi.so"),
        (str(tree / "bin/weft"), "run"),
        is_peer=False,
        over_tcp={"WEFT_LINKS": "tcp"},
    )


def _open_mpi(name: str, build: Build, launcher: str, shm: str, tcp_windows: str) -> Library:
    return Library(
        name,
        build,
        (launcher, "--allow-run-as-root", "--oversubscribe"),
        # It would choose these anyway, after spending up to a second on looking for network cards.
        always=_mca(pml="ob1", btl=f"self,{shm}"),
        over_tcp=_mca(btl="self,tcp", btl_tcp_if_include="lo", osc=tcp_windows),
        yielding=_mca(mpi_yield_when_idle="1"),
        unbound=("--bind-to", "none"),
    )


def _on_ucx(open_mpi: Library) -> Library:
    return replace(
        open_mpi,
        name=f"{open_mpi.name}-ucx",
        always=_mca(
            pml="ucx", osc="ucx", btl="self,sm", opal_common_ucx_tls="any", opal_common_ucx_devices="any"
        ),
        over_tcp={"UCX_TLS": "tcp,self"},
    )


def _mpich(name: str, build: Build, launcher: str) -> Library:
    return Library(
        name,
        build,
        (launcher,),
        over_tcp={"MPIR_CVAR_NOLOCAL": "1", "UCX_TLS": "tcp,self", "FI_PROVIDER": "tcp"},
        yielding={"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1"},
    )


def _intel(prefix: Path, mpich_include: Path) -> Library:
    """The package is a runtime with MPICH's ABI, and has no header."""
    return Library(
        "intel",
        replace(_conda_build(prefix), include=mpich_include),
        (str(prefix / "bin/mpiexec"),),
        always={
            "I_MPI_ROOT": str(prefix),
            "I_MPI_FABRICS": "shm",
            "LD_LIBRARY_PATH": str(prefix / "lib"),
            "FI_PROVIDER_PATH": str(prefix / "lib"),
        },
        over_tcp={"I_MPI_FABRICS": "ofi", "FI_PROVIDER": "tcp"},
        yielding={"I_MPI_THREAD_YIELD": "2", "I_MPI_SPIN_COUNT": "1", "I_MPI_PIN": "0"},
    )


def known_libraries(tree: Path, peers: Path) -> list[Library]:
    """Installed or not. `peers` holds the conda environments that `make bench-peers` makes."""
    debian_mpich = _debian_build("debian-mpich", "mpich", "libmpich.so")
    debian_open_mpi = _debian_build("debian-openmpi", "ompi-c", "libmpi.so")
    ours = weft("weft", tree)
    open_mpi = _open_mpi(
        "openmpi", _conda_build(peers / "openmpi"), f"{peers}/openmpi/bin/mpiexec", "sm", "rdma"
    )
    return [
        ours,
        replace(ours, name="weft-mpich-abi", build=debian_mpich),
        replace(ours, name="weft-openmpi-abi", build=debian_open_mpi),
        open_mpi,
        _on_ucx(open_mpi),
        # Before version 5, only the pt2pt component has windows over TCP.
        _open_mpi("debian-openmpi", debian_open_mpi, "/usr/bin/mpiexec.openmpi", "vader", "pt2pt"),
        _mpich("mpich", _conda_build(peers / "mpich"), f"{peers}/mpich/bin/mpiexec"),
        _mpich("debian-mpich", debian_mpich, "/usr/bin/mpiexec.mpich"),
        _intel(peers / "impi", debian_mpich.include),
    ]
