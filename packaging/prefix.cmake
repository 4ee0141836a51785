# CPack reads this once for each kind of package.

# In /usr itself, mpicc, mpi.h and the MPI libraries would collide with those of Debian's other MPIs.
if(CPACK_GENERATOR STREQUAL DEB)
  set(CPACK_PACKAGING_INSTALL_PREFIX /usr/lib/weft)
endif()
