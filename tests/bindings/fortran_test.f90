! Calls every procedure of the gputime module on the simulated GPU. ctest checks the printed table.
program fortran_test
  use, intrinsic :: iso_c_binding
  use gputime
  implicit none

  interface
    integer(c_int) function create_stream(stream) bind(c, name="cudaStreamCreate")
      import
      type(c_ptr), intent(out) :: stream
    end function

    integer(c_int) function allocate_on_gpu(memory, bytes) bind(c, name="cudaMalloc")
      import
      type(c_ptr), intent(out) :: memory
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function memset_async(memory, byte, bytes, stream) bind(c, name="cudaMemsetAsync")
      import
      type(c_ptr), value :: memory, stream
      integer(c_int), value :: byte
      integer(c_size_t), value :: bytes
    end function
  end interface

  integer(c_size_t), parameter :: bytes = 60000000  ! One memset takes 20 microseconds.
  character(32) :: padded_name = "pointer"
  type(c_ptr) :: stream, memory
  integer :: stat, device

  call expect(gputime_message() == "", "no message before a failure")
  call gputime_prewarm_local_rank_device(device, stat)
  call expect(stat == gputime_ok .and. device == 3, "the device of LOCAL_RANK")
  call gputime_prewarm_all_devices(stat)
  call expect(stat == gputime_ok, "all devices prewarmed")
  call gputime_prewarm_current_device()
  call expect(create_stream(stream) == 0, "cudaStreamCreate to succeed")
  call expect(allocate_on_gpu(memory, bytes) == 0, "cudaMalloc to succeed")

  call gputime_begin_host("forgotten")
  call gputime_end("forgotten")
  call gputime_reset()

  call gputime_begin_host("host")
  call gputime_begin(padded_name, stream)
  call gputime_tag(7)
  call gputime_bytes(10*real(bytes, c_double))
  call enqueue_memsets(10, stream)
  call gputime_stop()
  call enqueue_memsets(10, stream)
  call gputime_end("pointer", stat)
  call expect(stat == gputime_ok, "trailing blanks in a name to be ignored")

  call gputime_begin("integer", transfer(stream, 0_c_intptr_t), stat)
  call gputime_tag(7_c_int64_t)
  call gputime_flops(1e9_c_double)
  call enqueue_memsets(20, stream)
  call gputime_end("integer")

  call gputime_begin("default", stat=stat)
  call enqueue_memsets(30, c_null_ptr)
  call gputime_end("typo", stat)
  call expect(stat == gputime_mismatch, "gputime_mismatch for a name that is not open")
  call expect(index(gputime_message(), '"typo" cannot end') > 0, "a message with the region name")
  call gputime_end("default")
  call gputime_end("host")

  call gputime_write("/dev/null/profile.json", stat)
  call expect(stat == gputime_failed, "a failed write")
  call gputime_write("profile.docx")
  call gputime_write("stderr  ", stat)
  call expect(stat == gputime_ok, "the table to be written to stderr")

contains

  subroutine enqueue_memsets(memset_count, target_stream)
    integer, intent(in) :: memset_count
    type(c_ptr), intent(in) :: target_stream
    integer :: i
    do i = 1, memset_count
      call expect(memset_async(memory, 0, bytes, target_stream) == 0, "cudaMemsetAsync to succeed")
    end do
  end subroutine

  subroutine expect(condition, description)
    logical, intent(in) :: condition
    character(*), intent(in) :: description
    if (condition) return
    print "(4a)", "expected ", description, "; ", gputime_message()
    error stop 1
  end subroutine

end program
