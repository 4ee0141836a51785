"""Runs the benchmark in turn on Weft and on other MPI libraries, and compares them."""
