! One case of each conversion, for mpif.h (with -DHEADER) or the module mpi, of Weft or of a peer. Runs on 3 ranks.
! What Debian's MPICH or Open MPI cannot compile is left out for that peer.
module classic
  use checks
#ifdef HEADER
  implicit none
  include 'mpif.h'
#else
  use mpi
  implicit none
#endif
  integer :: e, rank, left, right
  integer :: calls = 0, seen(2)
  integer, parameter :: aint = MPI_ADDRESS_KIND
  integer(aint), parameter :: wide = 2_aint**40 + 7
contains

  subroutine texts()
    character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
    character(12) :: text
    integer :: info, length
    logical :: found
    version = repeat('x', len(version))
    call MPI_Get_library_version(version, length, e)
    call check(version(:5) == 'Weft ' .and. len_trim(version) == length, 'the version is padded')
    call MPI_Comm_set_name(MPI_COMM_SELF, ' me   ', e)
    call MPI_Comm_get_name(MPI_COMM_SELF, text, length, e)
    call check(text == ' me' .and. length == 3, 'a name keeps its leading blank')

    call MPI_Info_create(info, e)
    call MPI_Info_set(info, '  key ', '  a value ', e)
    text = 'untouched'
    call MPI_Info_get(info, 'other', len(text), text, found, e)
    call check(.not. found .and. text == 'untouched', 'a missing value leaves the text')
    call MPI_Info_get(info, 'key', len(text), text, found, e)
    call check(found .and. text == 'a value', 'keys and values lose their blanks')
#ifndef OPENMPI
    length = 3
    call MPI_Info_get_string(info, 'key', length, text, found, e)
    call check(text == 'a v' .and. length == 7, 'a length counts no null')
#endif
    call MPI_Info_free(info, e)
    call check(info == MPI_INFO_NULL, 'a freed handle is null')
  end subroutine

  subroutine requests()
    integer, parameter :: many = 100
    integer :: handles(many), indices(many), statuses(MPI_STATUS_SIZE, many), status(MPI_STATUS_SIZE), i, count
    integer, volatile :: got(many)
    do i = 1, many
      call MPI_Irecv(got(i), 1, MPI_INTEGER, left, i, MPI_COMM_WORLD, handles(i), e)
    end do
    call MPI_Send(rank, 1, MPI_INTEGER, right, 70, MPI_COMM_WORLD, e)
    call MPI_Waitany(many, handles, i, status, e)
    call MPI_Get_count(status, MPI_INTEGER, count, e)
    call check(i == 70 .and. handles(70) == MPI_REQUEST_NULL, 'an index counts from 1')
    call check(status(MPI_SOURCE) == left .and. status(MPI_TAG) == 70 .and. count == 1, 'a status')
    call MPI_Barrier(MPI_COMM_WORLD, e)
    call MPI_Send(rank, 1, MPI_INTEGER, right, 1, MPI_COMM_WORLD, e)
    call MPI_Waitsome(many, handles, count, indices, statuses, e)
    call check(count == 1 .and. indices(1) == 1 .and. statuses(MPI_TAG, 1) == 1, 'indices count from 1')
    call MPI_Barrier(MPI_COMM_WORLD, e)
    do i = 2, many
      if (i /= 70) call MPI_Send(rank, 1, MPI_INTEGER, right, i, MPI_COMM_WORLD, e)
    end do
    call MPI_Waitall(many, handles, MPI_STATUSES_IGNORE, e)
    call check(all(got == left) .and. all(handles == MPI_REQUEST_NULL), 'all complete')
    call MPI_Waitany(many, handles, i, MPI_STATUS_IGNORE, e)
    call check(i == MPI_UNDEFINED, 'no index')
    call check(all(MPI_STATUS_IGNORE == 0) .and. all(MPI_STATUSES_IGNORE == 0), 'ignored statuses are not written')
  end subroutine

  subroutine buffers()
    integer, volatile :: value, all_values(3)
    integer :: absolute, types(3), ones(3), offsets(3), room(300), size
    integer(aint) :: address(1)
    value = rank
    call MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, e)
    call check(value == 3, 'MPI_IN_PLACE')
    value = rank + 5
    call MPI_Get_address(value, address(1), e)
    call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], absolute, e)
    call MPI_Type_commit(absolute, e)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 2, MPI_COMM_WORLD, e)
    call check(value == 7, 'MPI_BOTTOM')
    types = -7
    call MPI_Type_get_contents(absolute, 3, 1, 3, ones, address, types, e)
    call check(all(types == [MPI_INTEGER, -7, -7]), 'an array of handles as a result')
#if !defined(MPICH) || !defined(HEADER)
    call check(MPI_Aint_diff(MPI_Aint_add(address(1), wide), address(1)) == wide, 'functions of addresses')
#endif

    types = MPI_INTEGER
    ones = 1
    offsets = [8, 4, 0]
    call MPI_Alltoallw([rank, rank, rank], ones, offsets, types, all_values, ones, offsets, types, MPI_COMM_WORLD, e)
    call check(all(all_values == [2, 1, 0]), 'a datatype for each rank')

    call MPI_Buffer_attach(room, 1200, e)
    call MPI_Buffer_detach(all_values, size, e)
    call check(size == 1200 .and. all(all_values == [2, 1, 0]), 'detaching gives no address')
    call MPI_F_sync_reg(room)
  end subroutine

  subroutine topologies()
    integer :: comm, dims(2), coords(2), sources, destinations
    logical :: periods(2), is_weighted
    call MPI_Cart_create(MPI_COMM_WORLD, 2, [3, 1], [.true., .false.], .false., comm, e)
    call MPI_Cart_get(comm, 2, dims, periods, coords, e)
    call check(periods(1) .and. .not. periods(2), 'logical arrays')
    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [left], MPI_UNWEIGHTED, 1, [right], MPI_UNWEIGHTED, &
                                        MPI_INFO_NULL, .false., comm, e)
    call MPI_Dist_graph_neighbors_count(comm, sources, destinations, is_weighted, e)
    call check(.not. is_weighted, 'MPI_UNWEIGHTED')
  end subroutine

  subroutine append_digit(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)
    call check(datatype == MPI_INTEGER, 'an operation gets a Fortran handle')
    inout = in * 10 + inout
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code
    seen = [comm, code]
  end subroutine

  subroutine operations_and_errors()
    integer :: op, handler, number, code
    number = 4
    call MPI_Op_create(append_digit, .false., op, e)
    call MPI_Reduce_local(3, number, 1, MPI_INTEGER, op, e)
    call check(number == 34, 'an operation')
    call MPI_Comm_create_errhandler(note_error, handler, e)
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, handler, e)
    call MPI_Send(rank, 1, MPI_INTEGER, 0, -9, MPI_COMM_SELF, code)
    call check(code == MPI_ERR_TAG .and. all(seen == [MPI_COMM_SELF, code]), 'an error handler')
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL, e)
  end subroutine

  subroutine add_state(comm, key, state, in, out, flag, code)
    integer :: comm, key, code
    integer(aint) :: state, in, out
    logical :: flag
    seen = [comm, key]
    out = in + state
    flag = .true.
    code = MPI_SUCCESS
  end subroutine

  subroutine count_deletion(comm, key, value, state, code)
    integer :: comm, key, code
    integer(aint) :: value, state
    if (value == wide + state .and. key == seen(2) .and. comm /= seen(1)) calls = calls + 1
    code = MPI_SUCCESS
  end subroutine

  subroutine attributes()
    integer :: key, kept, old, copy, narrow
    integer(aint) :: value
    logical :: found
    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, e)
    call check(found .and. value == huge(0), 'a predefined attribute is a value')
    call MPI_Comm_create_keyval(add_state, count_deletion, key, 5_aint, e)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, kept, 0_aint, e)
    call MPI_Keyval_create(MPI_DUP_FN, MPI_NULL_DELETE_FN, old, 0, e)
    call MPI_Comm_set_attr(MPI_COMM_SELF, key, wide, e)
    call MPI_Comm_set_attr(MPI_COMM_SELF, kept, wide, e)
    call MPI_Attr_put(MPI_COMM_SELF, old, -3, e)
    call MPI_Comm_dup(MPI_COMM_SELF, copy, e)
    call MPI_Comm_get_attr(copy, key, value, found, e)
    call check(found .and. value == wide + 5 .and. all(seen == [MPI_COMM_SELF, key]), 'a copy callback')
    call MPI_Comm_get_attr(copy, kept, value, found, e)
    call MPI_Attr_get(copy, kept, narrow, found, e)
    call check(value == wide .and. narrow == 7, 'MPI_COMM_DUP_FN')
    call MPI_Comm_get_attr(copy, old, value, found, e)
    call check(value == -3, 'a narrow attribute keeps its sign')
    call MPI_Comm_free(copy, e)
    call check(calls == 1, 'a delete callback')
  end subroutine

  subroutine windows()
    integer :: win
    integer(aint) :: address, base, size, unit
    logical :: found
    call MPI_Win_allocate(24_aint, 4, MPI_INFO_NULL, MPI_COMM_WORLD, address, win, e)
    call MPI_Win_get_attr(win, MPI_WIN_BASE, base, found, e)
    call MPI_Win_get_attr(win, MPI_WIN_SIZE, size, found, e)
    call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, unit, found, e)
    call check(base == address .and. size == 24 .and. unit == 4, "a window's attributes")
    call MPI_Win_free(win, e)
  end subroutine

#ifndef HEADER
  subroutine module_extras()
    use, intrinsic :: iso_c_binding
    type(c_ptr) :: pointer
    integer, pointer :: memory(:)
    integer :: size
    complex :: numbers(3) = 0
    call MPI_Sizeof(numbers, size, e)
    call check(size == 8, 'MPI_Sizeof of an array')
    call MPI_Sizeof(1_2, size, e)
    call check(size == 2, 'MPI_Sizeof of a scalar')
#ifndef MPICH
    call MPI_Alloc_mem(8_aint, MPI_INFO_NULL, pointer, e)
    call c_f_pointer(pointer, memory, [2])
    memory = 1
    call MPI_Free_mem(memory, e)
#endif
#ifndef OPENMPI
    call check(MPI_Comm(3) == MPI_Comm(3) .and. MPI_Op(3) /= MPI_Op(4), 'comparing handles')
#endif
  end subroutine
#endif

#if defined(MPICH) || defined(OPENMPI)
  subroutine removed_calls()
    integer :: pair(2), first, second, made, extent
    call MPI_Address(pair(1), first, e)
    call MPI_Address(pair(2), second, e)
    call MPI_Type_struct(2, [1, 1], [0, 3 * (second - first)], [MPI_INTEGER, MPI_REAL], made, e)
    call MPI_Type_extent(made, extent, e)
    call check(extent == 16, 'addresses in plain integers')
  end subroutine
#endif
end module

program main
  use classic
  double precision :: start
  call MPI_Init(e)
  start = MPI_Wtime()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, e)
  left = modulo(rank - 1, 3)
  right = modulo(rank + 1, 3)
  call texts()
  call requests()
  call buffers()
  call topologies()
  call operations_and_errors()
  call attributes()
  call windows()
#ifndef HEADER
  call module_extras()
#endif
#if defined(MPICH) || defined(OPENMPI)
  call removed_calls()
#endif
  call check(PMPI_Wtime() > start, 'time passes')
  call MPI_Finalize(e)
  print '(a)', 'passed'
end program
