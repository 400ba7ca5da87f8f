!> Send and receive, requests, streams, reductions, buffers and pools, on two ranks.
program messages_test
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env
  use mpi_f08
  use halolink
  use checks
  implicit none

  type(halolink_communicator) :: comm
  type(halolink_status) :: status
  integer :: rank, peer, ierr

  call MPI_Init()
  call comm%create(MPI_COMM_WORLD)
  rank = comm%rank()
  peer = 1 - rank

  call blocking_calls_and_probes()
  call other_number_types_are_refused()
  call requests_work_on_the_array_itself()
  call streams_come_in_two_forms()
  call reductions_check_their_arrays()
  call buffers_stand_for_arrays()
  call pools_count_their_bytes()

  call finish_checks()
  call MPI_Finalize()

contains

  logical function describes(found, source, tag, count)
    type(halolink_status), intent(in) :: found
    integer, intent(in) :: source, tag, count

    describes = found%source == source .and. found%tag == tag .and. found%count == count
  end function

  subroutine reductions_check_their_arrays()
    real(real64) :: part, norm, table(2, 3)
    integer :: counts(2)

    part = 1.5_real64 + rank
    call comm%allreduce(part, norm, halolink_sum)
    call check(nint(norm) == 4 .and. nint(2*part) == 3 + 2*rank, "allreduce of a scalar")
    counts = [rank, -rank]
    call comm%allreduce_in_place(counts, halolink_min, stream=c_null_ptr)
    call check(all(counts == [0, -1]), "allreduce in place")
    call comm%synchronize(c_null_ptr)
    call comm%synchronize(1.5, ierr)
    call check_error(ierr, halolink_error_argument, "stream")
    call comm%allreduce([3, 4 + rank], counts, halolink_max)
    call check(all(counts == [3, 5]), "allreduce of an expression")

    table = 0
    call comm%allreduce(table(:, 1), counts, halolink_sum, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "same size and type")
    call comm%allreduce(table(:, 1), table(:, 2:3), halolink_sum, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "`result` has 4 8-byte reals")
    call comm%allreduce_in_place(table(1, :), halolink_sum, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "not contiguous")
    if (comm%device() < 0) call check(.not. comm%allreduce_is_capturable(), "no GPU, no graph")
  end subroutine

  subroutine blocking_calls_and_probes()
    real(real32) :: x(-1:4)
    integer(int64) :: number
    logical :: found

    call comm%iprobe(x, MPI_ANY_SOURCE, 99, found)
    call check(.not. found, "iprobe with no message")
    x = 0
    if (rank == 0) then
      call comm%send([1.0, 2.0, 3.0, 4.0], dest=1, tag=7)
      call comm%send(x, dest=1, tag=8)
    else
      call comm%probe(0.0_real64, MPI_ANY_SOURCE, MPI_ANY_TAG, status)
      call check(describes(status, 0, 7, 2), "probe counts in elements like its mold")
      call comm%iprobe(x, 0, 7, found, status)
      call check(found .and. describes(status, 0, 7, 4), "iprobe with a message")
      call comm%recv(x(0:), MPI_ANY_SOURCE, MPI_ANY_TAG, status=status)
      call check(describes(status, 0, 7, 4) .and. all(x == [0, 1, 2, 3, 4, 0]), "recv")
      call comm%recv(x(0:1), 0, 8, ierr=ierr)
      call check(ierr == halolink_error .and. all(x == [0, 1, 2, 3, 4, 0]), "a message too long")
    end if

    call comm%sendrecv(2_int64**40 + rank, peer, rank, number, peer, peer, status=status)
    call check(number == 2_int64**40 + peer .and. describes(status, peer, peer, 1), "scalars")
    call comm%recv(x, MPI_PROC_NULL, 0, status=status)
    call check(status%source == MPI_PROC_NULL .and. status%count == 0, "MPI_PROC_NULL")
  end subroutine

  subroutine other_number_types_are_refused()
    use, intrinsic :: iso_c_binding, only: c_long_double
    real(real64) :: x(2)
    real(real32) :: single(4)
    real(merge(real128, c_long_double, real128 > 0)) :: quadruple
    integer(int64) :: whole(2)
    integer(int8) :: bytes(16)
    complex(real64) :: z
    character(16) :: text

    x = [1, 2]
    single = 0
    call comm%sendrecv(x, peer, 0, single, peer, 0, ierr=ierr)
    call check_error(ierr, halolink_error, "holds double, but the array holds float")
    call check(all(single == 0), "a message of another type writes nothing")
    call comm%sendrecv(x, peer, 0, whole, peer, 0, ierr=ierr)
    call check_error(ierr, halolink_error, "the array holds int64")
    call comm%sendrecv(x, peer, 0, quadruple, peer, 0, ierr=ierr)
    call check_error(ierr, halolink_error, "the array holds long double")
    call comm%sendrecv(x, peer, 0, bytes, peer, 0)
    call comm%sendrecv(bytes, peer, 0, text, peer, 0)
    call comm%sendrecv(text, peer, 0, z, peer, 0)
    x = 0
    call comm%sendrecv(z, peer, 0, x, peer, 0)
    call check(all(x == [1, 2]), "bytes, characters and complex numbers pass for reals")
  end subroutine

  subroutine requests_work_on_the_array_itself()
    integer, allocatable, asynchronous :: mine(:, :), theirs(:, :)
    type(halolink_request) :: requests(2)
    type(halolink_status) :: statuses(2)
    logical :: done
    integer :: place

    allocate (mine(100000, 3), theirs(100000, 3), source=rank)
    call comm%irecv(theirs(:, 2), peer, 1, requests(1))
    call requests(1)%test(done)
    call check(.not. done, "a receive is pending until the peer sends")
    call MPI_Barrier(MPI_COMM_WORLD)
    call comm%isend(mine(:, 3), peer, 1, requests(2))
    call halolink_wait_all(requests, statuses(:1), ierr)
    call check_error(ierr, halolink_error_argument, "2 requests, but room for only 1")
    call halolink_wait_all(requests, statuses)
    call check(describes(statuses(1), peer, 1, size(theirs, 1)), "wait_all's status")
    call check(all(theirs(:, 2) == peer) .and. all(theirs(:, 1:3:2) == rank), "a column arrives")

    call comm%irecv(theirs(:5, 1), peer, 2, requests(2))
    call comm%send(mine(:4, 1), peer, 2)
    call halolink_wait_any(requests, place, status)
    call check(place == 2 .and. describes(status, peer, 2, 4), "wait_any counts from 1")
    call halolink_wait_any(requests, place)
    call check(place == 0, "wait_any with none pending")

    call comm%irecv(theirs(:5, 1), peer, 2, requests(2))
    call comm%send(mine(:4, 1), peer, 2)
    call halolink_wait_any(requests(2:1:-1), place)
    call check(place == 1, "wait_any takes a strided section of requests")
    call halolink_wait_any(requests, place)
    call check(place == 0, "a request in a strided section ends")

    call comm%isend(mine(:3, 1), peer, 3, requests(1))
    call comm%irecv(theirs(:, 3), peer, 3, requests(2))
    do
      call requests(2)%test(done, status)
      if (done) exit
    end do
    call check(describes(status, peer, 3, 3), "test's status")
    call requests(1)%wait()

    call comm%irecv(theirs(:2, 3), peer, 4, requests(1))
    call comm%send(mine(:2, 1), peer, 4)
    call requests(1)%wait(status)
    call check(describes(status, peer, 4, 2), "wait's status")
    call comm%irecv(theirs(:2, 3), peer, 5, requests(1))
    call comm%send(mine(:3, 1), peer, 5)
    call requests(1)%wait(ierr=ierr)
    call check(ierr == halolink_error, "a request that fails")
    call requests(1)%wait(ierr=ierr)
    call check(ierr == halolink_success, "has ended")
  end subroutine

  subroutine streams_come_in_two_forms()
    use halolink_streams, only: take_stream
    integer(c_intptr_t), parameter :: address = int(z"7f1234567890", c_intptr_t)
    type(c_ptr) :: handle
    integer :: number, code

    code = 0
    call take_stream(address, handle, code)
    call check(code == 0 .and. transfer(handle, address) == address, "an integer's bits reach C")
    call take_stream(transfer(address, handle), handle, code)
    call check(code == 0 .and. transfer(handle, address) == address, "a c_ptr's bits reach C")

    call comm%sendrecv(rank, peer, 0, number, peer, 0, stream=c_null_ptr)
    call check(number == peer, "a null c_ptr")
    call comm%sendrecv(rank + 5, peer, 0, number, peer, 0, stream=0_c_intptr_t)
    call check(number == peer + 5, "a null integer")
    call comm%send(rank, peer, 0, stream=1, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "acc_get_cuda_stream(queue) and not its number")
    call comm%send(rank, peer, 0, stream=1.0_real64, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "`stream` must be")
  end subroutine

  subroutine buffers_stand_for_arrays()
    type(halolink_buffer) :: sent, received
    real(real64), pointer :: elements(:)
    real(real64) :: x(3)

    call sent%create(comm, 3_int64, mold=x)
    call received%create_pinned(comm, 3_int64, mold=x)
    call check(sent%size() == 3, "a buffer's size")
    call check(sent%on_device() .eqv. comm%device() >= 0, "a buffer is on the GPU, if any")
    call check(.not. received%on_device(), "a pinned buffer is on the host")
    call sent%copy_from(rank + [1, 2, 3]*10.0_real64)
    call comm%sendrecv(sent, peer, 0, received, peer, 0)
    call c_f_pointer(received%data(), elements, [3])
    call check(all(elements == peer + [10, 20, 30]), "from buffer to buffer")
    call sent%copy_to(x)
    call check(all(x == rank + [10, 20, 30]), "copy_to")
    call sent%copy_to(x(:2), ierr=ierr)
    call check_error(ierr, halolink_error_argument, "has 2 8-byte reals, but the buffer has 3")
    call sent%copy_from([1, 2, 3], ierr=ierr)
    call check_error(ierr, halolink_error_argument, "has 3 4-byte integers")
    call sent%destroy()
    call received%destroy()
    call sent%copy_to(x, ierr=ierr)
    call check_error(ierr, halolink_error_argument, "never created")
    call sent%create(comm, -1_int64, x, ierr)
    call check_error(ierr, halolink_error_argument, "cannot have -1 elements")
  end subroutine

  subroutine pools_count_their_bytes()
    type(halolink_pool) :: pool
    type(halolink_buffer) :: buffer
    type(halolink_memory_use) :: earlier, later
    character(16) :: padded = "4 MiB"

    earlier = halolink_process_memory_use()
    call pool%create(comm, padded)
    later = halolink_process_memory_use()
    call check(pool%size() == 4*2**20, "a pool's size")
    call check(later%device + later%host - earlier%device - earlier%host >= 4*2**20, "memory use")
    call buffer%create_pooled(pool, 1024_int64, 0.0_real32, stream=c_null_ptr)
    call check(pool%in_use() == 4096, "bytes in use")
    call buffer%set_stream(0_c_intptr_t, ierr)
    call check(ierr == halolink_success, "set_stream")
    call buffer%destroy()
    call check(pool%in_use() == 0, "bytes given back")
    call buffer%set_stream(c_null_ptr, ierr)
    call check_error(ierr, halolink_error_argument, "halolink_buffer_set_stream")
    call pool%destroy()
    call pool%create(comm, "plenty", ierr)
    call check_error(ierr, halolink_error, "plenty")
  end subroutine
end program messages_test
