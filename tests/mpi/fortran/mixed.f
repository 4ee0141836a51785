C     Fixed form with C: attributes, statuses and profiling in both.
      program mixed
      use checks
      implicit none
      include 'mpif.h'
      integer e, key, copy, ctag, barriers, sizes
      integer status(MPI_STATUS_SIZE)
      integer(kind=MPI_ADDRESS_KIND) address, value, cget, cset
      logical found, ignored
      common /counts/ sizes
      call MPI_Init(e)
      address = cset(MPI_COMM_SELF, key)
      call MPI_Comm_get_attr(MPI_COMM_SELF, key, value, found, e)
      call check(value .eq. address, 'a pointer from C is an integer')
      call MPI_Comm_set_attr(MPI_COMM_SELF, key, -address, e)
      call MPI_Comm_dup(MPI_COMM_SELF, copy, e)
      call MPI_Attr_put(MPI_COMM_SELF, key, -5, e)
      call check(cget(MPI_COMM_SELF, key, .true.) .eq. -5, 'narrow')
      call check(cget(copy, key, .false.) .eq. -address, 'wide')
      call MPI_Comm_get_attr(copy, key, value, found, e)
      call check(value .eq. -address, 'a copy by C stays an integer')

      call MPI_Sendrecv_replace(value, 0, MPI_BYTE, 0, 6, 0, 6,
     &                          MPI_COMM_SELF, status, e)
      call check(ctag(status) .eq. 6, 'a status in C')
      call check(ignored(MPI_STATUS_IGNORE, MPI_STATUSES_IGNORE),
     &           'C knows the sentinels')

      sizes = 0
      call MPI_Barrier(MPI_COMM_WORLD, e)
      call MPI_Comm_size(MPI_COMM_SELF, key, e)
      call check(barriers() .eq. 1, 'a tool in C')
      call check(sizes .eq. 1 .and. key .eq. 1, 'a tool in Fortran')
      call MPI_Finalize(e)
      print '(a)', 'passed'
      end

      subroutine MPI_Comm_size(comm, size, e)
      integer comm, size, e, sizes
      common /counts/ sizes
      sizes = sizes + 1
      call PMPI_Comm_size(comm, size, e)
      end
