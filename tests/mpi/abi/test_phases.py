"""What a job says about a call that is made too early or too late, or that crashes."""

import unittest

from toolchain import OURS, STAGE, CommandError

PROGRAM = (
    "#include <mpi.h>\n#include <stdio.h>\nint main(void) { int n = 0, m = 0; MPI_Info info; %s; return 0; }"
)


def output_of(mpi, statements):
    return mpi.output_of(PROGRAM % statements, STAGE / "bin/weft", "run", "-n", "1")


class Phases(unittest.TestCase):
    def assert_ends_with(self, statements, message):
        for abi, mpi in OURS.items():
            with self.subTest(abi), self.assertRaisesRegex(CommandError, message):
                output_of(mpi, statements)

    def test_a_call_before_init_is_named(self):
        self.assert_ends_with(
            "MPI_Comm_rank(MPI_COMM_WORLD, &n)", "MPI_Comm_rank: it was called before MPI_Init"
        )

    def test_a_call_after_finalize_is_named(self):
        self.assert_ends_with(
            "MPI_Init(0, 0); MPI_Finalize(); MPI_Barrier(MPI_COMM_WORLD)",
            "MPI_Barrier: it was called after MPI_Finalize",
        )

    def test_the_call_in_which_a_rank_crashes_is_named(self):
        self.assert_ends_with(
            "MPI_Init(0, 0); MPI_Comm_size(MPI_COMM_WORLD, (int*)8)", "SIGSEGV.*MPI_Comm_size"
        )

    def test_some_calls_work_at_any_time(self):
        ask = """MPI_Initialized(&n); MPI_Finalized(&m); printf("%d%d", n, m);
                 MPI_Info_create(&info); MPI_Info_set(info, "k", "v"); MPI_Info_get_nkeys(info, &n);
                 MPI_Info_free(&info); MPI_Get_version(&m, &(int){0}); printf("%d%d ", n, m);"""
        for abi, mpi in OURS.items():
            version = 4 if abi == "openmpi" else 5
            self.assertEqual(
                output_of(mpi, f"{ask} MPI_Init(0, 0); {ask} MPI_Finalize(); {ask}"),
                f"001{version} 101{version} 111{version} ",
            )
