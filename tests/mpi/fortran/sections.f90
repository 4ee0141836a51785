! Array sections as buffers in mpi_f08. Runs on 3 ranks.
module sections
  use checks
  use mpi_f08
  implicit none
  integer :: rank, left, right
  integer :: seen_shape(2) = 0
contains

  ! What arrives must be what the compiler's own packing gives, for any count.
  subroutine every_count_of_a_cube()
    integer, asynchronous :: cube(5, 4, 6), copy(5, 4, 6), flat(18)
    integer :: expected(18), count, i
    type(MPI_Request) :: request
    cube = reshape([(i, i=1, size(cube))], shape(cube))
    expected = pack(cube(5:1:-2, 2:3, 1:6:2), .true.)
    do count = 0, 18
      flat = 0
      call MPI_Isend(cube(5:1:-2, 2:3, 1:6:2), count, MPI_INTEGER, right, 0, MPI_COMM_WORLD, request)
      call MPI_Recv(flat, 18, MPI_INTEGER, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(flat(:count) == expected(:count)) .and. all(flat(count + 1:) == 0), 'sending a section')
      copy = 0
      call MPI_Irecv(copy(5:1:-2, 2:3, 1:6:2), count, MPI_INTEGER, left, 0, MPI_COMM_WORLD, request)
      call MPI_Send(flat, count, MPI_INTEGER, right, 0, MPI_COMM_WORLD)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call check(all(pack(copy(5:1:-2, 2:3, 1:6:2), .true.) == flat) .and. sum(copy) == sum(flat), 'receiving one')
    end do
  end subroutine

  subroutine components_and_derived_types()
    type particle
      integer :: id
      complex :: z
    end type
    type(particle), asynchronous :: particles(3)
    integer :: line(12), picked(3), i
    type(MPI_Request) :: request
    type(MPI_Datatype) :: every_other
    particles = particle(7, 0)
    call MPI_Irecv(particles%z, 5, MPI_REAL, left, 0, MPI_COMM_WORLD, request)
    call MPI_Send([1., 2., 3., 4., 5.], 5, MPI_REAL, right, 0, MPI_COMM_WORLD)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(nint(real(particles%z)) == [1, 3, 5]) .and. all(nint(aimag(particles%z)) == [2, 4, 0]) .and. &
               all(particles%id == 7), 'a component')

    line = [(i, i=1, 12)]
    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, every_other)
    call MPI_Type_commit(every_other)
    call MPI_Sendrecv(line(2::2), 1, every_other, 0, 0, picked, 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call check(all(picked == [2, 6, 10]), 'a datatype with gaps, in a section')
  end subroutine

  subroutine through_a_tool()
    type odd
      character(3) :: name
      character(2) :: code
    end type
    type(odd), asynchronous :: table(3, 2)
    character(8) :: got
    type(MPI_Request) :: request
    table = reshape([odd('', 'ab'), odd('', '--'), odd('', 'cd'), odd('', 'ef'), odd('', '--'), odd('', 'gh')], [3, 2])
    call MPI_Issend(table(::2, :)%code, 8, MPI_CHARACTER, right, 0, MPI_COMM_WORLD, request)
    call MPI_Recv(got, 8, MPI_CHARACTER, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call check(all(seen_shape == 2) .and. got == 'abcdefgh', 'a tool sees a section and passes it on')
  end subroutine

  subroutine collectives()
    integer, asynchronous :: table(2, 3), sums(3, 3)
    integer :: round
    logical :: is_done
    type(MPI_Request) :: requests(2)
    table = -1
    call MPI_Allgather(rank, 1, MPI_INTEGER, table(2, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
    call check(all(table(2, :) == [0, 1, 2]) .and. all(table(1, :) == -1), 'a block for each rank')

    sums = 0
    requests = MPI_REQUEST_NULL
    call MPI_Iallreduce(table(2, :), sums(1, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, requests(2))
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call check(all(sums(1, :) == [0, 3, 6]) .and. all(sums(2:, :) == 0), 'a nonblocking reduction')

    call MPI_Allreduce_init(MPI_IN_PLACE, sums(2, :), 3, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &
                            requests(1))
    do round = 1, 3
      sums(2, :) = round
      call MPI_Start(requests(1))
      is_done = .false.
      do while (.not. is_done)
        call MPI_Test(requests(1), is_done, MPI_STATUS_IGNORE)
      end do
      call check(all(sums(2, :) == 3 * round), 'a persistent reduction')
    end do
    sums = 0
    call MPI_Request_free(requests(1))
    call check(all(sums == 0), 'freeing writes nothing')
  end subroutine

  subroutine one_sided()
    integer, asynchronous :: memory(3), rows(2, 3)
    type(MPI_Win) :: win
    memory = 10
    rows = reshape([1, 2, 3, 4, 5, 6], [2, 3])
    call MPI_Win_create(memory, 12_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win)
    call MPI_Win_fence(0, win)
    call MPI_Accumulate(rows(2, :), 3, MPI_INTEGER, right, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, MPI_SUM, win)
    call MPI_Win_fence(0, win)
    call MPI_Get(rows(1, :), 3, MPI_INTEGER, left, 0_MPI_ADDRESS_KIND, 3, MPI_INTEGER, win)
    call MPI_Win_fence(0, win)
    call check(all(rows(1, :) == [12, 14, 16]), 'accumulating and getting')
    call MPI_Win_free(win)
  end subroutine

  subroutine refusals()
    integer :: line(8), code
    type(MPI_Comm) :: comm
    type(MPI_Win) :: win
    line = 0
    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN)
    call MPI_Send(line(::2), 5, MPI_INTEGER, MPI_PROC_NULL, 0, comm, code)
    call check(code == MPI_ERR_BUFFER, 'more than the section holds')
    call MPI_Send(line(::2), 1, MPI_DOUBLE_PRECISION, MPI_PROC_NULL, 0, comm, code)
    call check(code == MPI_ERR_TYPE, 'a value across a gap')
    call MPI_Send(line(::2), -1, MPI_INTEGER, MPI_PROC_NULL, 0, comm, code)
    call check(code == MPI_ERR_COUNT, 'a wrong count is still noticed')
    call MPI_Win_create(line(::2), 16_MPI_ADDRESS_KIND, 4, MPI_INFO_NULL, comm, win, code)
    call check(code == MPI_ERR_BUFFER, 'a window with gaps')
  end subroutine
end module

subroutine MPI_Issend_f08ts(buf, count, datatype, dest, tag, comm, request, ierror)
  use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Request, PMPI_Issend
  use sections, only: seen_shape
  type(*), dimension(..), intent(in), asynchronous :: buf
  integer, intent(in) :: count, dest, tag
  type(MPI_Datatype), intent(in) :: datatype
  type(MPI_Comm), intent(in) :: comm
  type(MPI_Request), intent(out) :: request
  integer, optional, intent(out) :: ierror
  seen_shape = shape(buf)
  call PMPI_Issend(buf, count, datatype, dest, tag, comm, request, ierror)
end subroutine

program main
  use sections
  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  left = modulo(rank - 1, 3)
  right = modulo(rank + 1, 3)
  call every_count_of_a_cube()
  call components_and_derived_types()
  call through_a_tool()
  call collectives()
  call one_sided()
  call refusals()
  call MPI_Finalize()
  print '(a)', 'passed'
end program
