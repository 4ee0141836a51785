"""Makes the Fortran side of one ABI from the same tables as the C side, and from ../../table/fortran."""
