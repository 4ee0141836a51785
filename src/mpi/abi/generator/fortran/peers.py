"""Writes what programs that were built with MPICH's or Open MPI's modules need, beside the routines."""

from collections.abc import Iterator

from ..constants import HandleKind
from ..table import Abi
from .routines import Routine

# The specific procedures of MPI_Sizeof: what their names have for each size.
MPICH_SIZES = {1: "ch ch1 i1", 2: "i2", 4: "i i4 l l4 r r4", 8: "d i8 r8 cx cx8", 16: "cx16"}
OPENMPI_SIZES = {
    1: "character int8",
    2: "int16",
    4: "logical int32 real32",
    8: "int64 real64 complex32",
    16: "real128 complex64",
    32: "complex128",
}


def _sizeof_names(abi: Abi, fortran_type: str) -> list[str]:
    if abi == Abi.MPICH:
        return [f"__mpi_sizeofs_MOD_mpi_sizeof_{fortran_type}{vector}" for vector in ("", "v")]
    return [f"mpi_sizeof_{fortran_type}_{rank}_" for rank in ["scalar", *(f"r{n}" for n in range(1, 16))]]


def _sizeofs(abi: Abi) -> Iterator[str]:
    for size, types in (MPICH_SIZES if abi == Abi.MPICH else OPENMPI_SIZES).items():
        yield f"void size_is_{size}(void*, int* size, int* ierror) {{ *size = {size}; *ierror = 0; }}"
        for fortran_type in types.split():
            yield from (f"ALIAS({name}, size_is_{size})" for name in _sizeof_names(abi, fortran_type))


def _comparisons(abi: Abi, handles: list[HandleKind]) -> Iterator[str]:
    yield "int are_equal(const int* left, const int* right) { return *left == *right; }"
    yield "int are_unequal(const int* left, const int* right) { return *left != *right; }"
    for noun in (kind.c_type.removeprefix("MPI_").lower() for kind in handles):
        start = f"__mpi_constants_MOD_{noun}" if abi == Abi.MPICH else f"__mpi_types_MOD_ompi_{noun}_op_"
        yield f"ALIAS({start}eq, are_equal)"
        yield f"ALIAS({start}{'neq' if abi == Abi.MPICH else 'ne'}, are_unequal)"


def _refusals(abi: Abi, f08: list[Routine]) -> Iterator[str]:
    """With these a program still loads if it never calls the library of its own that uses mpi_f08."""
    yield "void refuse_f08() { refuse(foreign_f08); }"
    for routine in f08:
        name = routine.call.name.lower().removesuffix("_c")
        if abi == Abi.MPICH:
            suffix = "ts" * bool(routine.buffers) + "_large" * routine.call.is_large
            yield f"ALIAS({name}_f08{suffix}_, refuse_f08)"
        elif not routine.call.is_large:
            yield f"ALIAS({name}_f08_, refuse_f08)"


def peer_extras(abi: Abi, handles: list[HandleKind], f08: list[Routine]) -> list[str]:
    return [*_sizeofs(abi), *_comparisons(abi, handles), *_refusals(abi, f08)]
