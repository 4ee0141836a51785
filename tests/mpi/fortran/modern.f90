! What mpi_f08 adds, and the calls with procedures or lists of text. Runs on 3 ranks, in a folder of its own.
module modern
  use, intrinsic :: iso_c_binding
  use checks
  use mpi_f08
  implicit none
  integer :: rank
  integer, parameter :: aint = MPI_ADDRESS_KIND, large = MPI_COUNT_KIND
contains

  subroutine subtract(in, inout, length, datatype)
    type(c_ptr), value :: in, inout
    integer(large) :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call c_f_pointer(in, left, [length])
    call c_f_pointer(inout, right, [length])
    if (datatype == MPI_INTEGER) right = left - right
  end subroutine

  subroutine large_counts()
    type(MPI_Datatype) :: vast
    type(MPI_Op) :: op
    integer(large) :: bytes
    integer :: few_bytes, numbers(2)
    call MPI_Type_contiguous(2_large**33, MPI_INTEGER, vast)
    call MPI_Type_size(vast, bytes)
    call PMPI_Type_size(vast, few_bytes)
    call check(bytes == 2_large**35 .and. few_bytes == MPI_UNDEFINED, 'the kind of a count picks the form')
    call MPI_Op_create_c(subtract, .false., op)
    numbers = [1, 2]
    call PMPI_Reduce_local([10, 20], numbers, 2_large, MPI_INTEGER, op)
    call check(all(numbers == [9, 18]), 'an operation with a large count')
  end subroutine

  subroutine statuses_and_buffers()
    type(MPI_Status) :: status
    integer :: old_status(MPI_STATUS_SIZE), size
    integer(aint) :: position
    integer, target :: room(200)
    integer(1) :: bytes(4)
    type(c_ptr) :: address
    logical(2) :: yes, no
    logical :: is_set
    call MPI_Sendrecv_replace(rank, 1, MPI_INTEGER, 0, 9, 0, MPI_ANY_TAG, MPI_COMM_SELF, status)
    call MPI_Status_f082f(status, old_status)
    call check(status%MPI_TAG == 9 .and. old_status(MPI_TAG) == 9, 'a status in both forms')
    call MPI_Buffer_attach(room, 800)
    call MPI_Buffer_detach(address, size)
    call check(c_associated(address, c_loc(room)), 'a detached address')
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Buffer_detach(address, size)
    call check(c_associated(address, c_loc(MPI_BUFFER_AUTOMATIC)), 'an automatic buffer')
    position = 0
    call MPI_Pack_external('external32  ', 258, 1, MPI_INTEGER, bytes, 4_aint, position)
    call check(all(bytes == [0, 0, 1, 2]), 'a text beside a buffer')
    call MPI_Sizeof(['abc'], size)
    call check(size == 1, 'the size of a character')
    call MPI_Abi_get_fortran_booleans(2, yes, no, is_set)
    call check(is_set .and. logical(yes .and. .not. no), "the library's truth is the compiler's")
  end subroutine

  subroutine kinds()
    integer, parameter :: precise = selected_real_kind(12, 100)
    type(MPI_Datatype) :: made
    real(precise) :: number
    number = 0.25_precise
    call MPI_Type_create_f90_real(12, 100, made)
    call MPI_Allreduce(MPI_IN_PLACE, number, 1, made, MPI_SUM, MPI_COMM_WORLD)
    call check(nint(number * 4) == 3, 'a type for a kind')
  end subroutine

  subroutine query(state, status, code)
    integer(aint) :: state
    type(MPI_Status) :: status
    integer :: code
    status%MPI_TAG = int(state)
    call MPI_Status_set_cancelled(status, .false., code)
  end subroutine

  subroutine release(state, code)
    integer(aint) :: state
    integer :: code
    state = -state
    code = MPI_SUCCESS
  end subroutine

  subroutine cancel(state, is_complete, code)
    integer(aint) :: state
    logical :: is_complete
    integer :: code
    if (.not. is_complete) state = state + 1
    code = MPI_SUCCESS
  end subroutine

  subroutine generalised_requests()
    integer(aint), volatile :: state
    type(MPI_Request) :: request
    type(MPI_Status) :: status
    state = 4
    call MPI_Grequest_start(query, release, cancel, state, request)
    call MPI_Cancel(request)
    call MPI_Grequest_complete(request)
    call MPI_Wait(request, status)
    call check(status%MPI_TAG == 5 .and. state == -5, "a generalised request's procedures")
  end subroutine

  subroutine neighbours()
    type(MPI_Comm) :: star
    type(MPI_Datatype) :: types(2)
    integer :: got(2)
    types = MPI_INTEGER
    got = -1
    call MPI_Dist_graph_create(MPI_COMM_WORLD, min(rank, 1), [rank], [1], [0], MPI_UNWEIGHTED, MPI_INFO_NULL, &
                               .false., star)
    call MPI_Neighbor_alltoallw(rank, [1], [0_aint], types(:1), got, [1, 1], [0_aint, 4_aint], types, star)
    call check(sum(got) == merge(3, -2, rank == 0), 'a datatype for each neighbour')
  end subroutine

  subroutine add_state(user, datatype, count, file, position, state, code)
    type(c_ptr), value :: user, file
    type(MPI_Datatype) :: datatype
    integer :: count, code
    integer(MPI_OFFSET_KIND) :: position
    integer(aint) :: state
    integer, pointer :: from(:), to(:)
    call c_f_pointer(user, from, [position + count])
    call c_f_pointer(file, to, [count])
    to = from(position + 1:) + int(state)
    code = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine four_bytes(datatype, extent, state, code)
    type(MPI_Datatype) :: datatype
    integer(aint) :: extent, state
    integer :: code
    extent = 4
    code = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER .and. state == 100)
  end subroutine

  subroutine files()
    type(MPI_File) :: file
    integer, asynchronous :: numbers(3)
    call MPI_Register_datarep('shifted', MPI_CONVERSION_FN_NULL, add_state, four_bytes, 100_aint)
    call MPI_File_open(MPI_COMM_WORLD, 'numbers  ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file)
    call MPI_File_set_view(file, 8_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, 'shifted', MPI_INFO_NULL)
    numbers = [1, 2, 3]
    call MPI_File_write(file, numbers, 2, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_read_at_all_begin(file, 0_MPI_OFFSET_KIND, numbers(::2), 2, MPI_INTEGER)
    call MPI_File_read_at_all_end(file, numbers(::2), MPI_STATUS_IGNORE)
    call check(all(numbers == [101, 2, 102]), "a data representation's procedures")
    call MPI_File_close(file)
  end subroutine

  ! Each child sends its arguments, joined.
  subroutine spawning()
    character(200) :: self, arguments(2, 3), joined(2)
    type(MPI_Comm) :: children
    call get_command_argument(0, self)
    arguments = reshape([character(4) :: ' a', 'x y', 'b', '', '', ''], [2, 3])
    if (rank /= 1) arguments = 'endless'
    call MPI_Comm_spawn_multiple(2, [self, self], arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 1, &
                                 MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE)
    call MPI_Allgather(self, 0, MPI_CHARACTER, joined, 200, MPI_CHARACTER, children)
    call check(joined(1) == '2:a,b' .and. joined(2) == '1:x y,', "each program's arguments")
    call MPI_Comm_disconnect(children)
    call MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE)
    call MPI_Allgather(self, 0, MPI_CHARACTER, joined, 200, MPI_CHARACTER, children)
    call check(joined(1) == '0:,', 'MPI_ARGV_NULL')
    call MPI_Comm_disconnect(children)
  end subroutine

  subroutine report_arguments(parent)
    type(MPI_Comm) :: parent
    character(200) :: first, second, joined
    call get_command_argument(1, first)
    call get_command_argument(2, second)
    write (joined, '(i0, 4a)') command_argument_count(), ':', trim(first), ',', trim(second)
    call MPI_Allgather(joined, 200, MPI_CHARACTER, first, 0, MPI_CHARACTER, parent)
    call MPI_Comm_disconnect(parent)
  end subroutine
end module

program main
  use modern
  type(MPI_Comm) :: parent
  call MPI_Init()
  call MPI_Comm_get_parent(parent)
  if (parent /= MPI_COMM_NULL) then
    call report_arguments(parent)
  else
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call large_counts()
    call statuses_and_buffers()
    call kinds()
    call generalised_requests()
    call neighbours()
    call files()
    call spawning()
    print '(a)', 'passed'
  end if
  call MPI_Finalize()
end program
