! Three identical loops are timed on the host, and which of them shows a latency spike changes from
! run to run. No loop's GPU work is slow: one loop waits for earlier asynchronous work, and in
! another the host thread pauses.
program moving_spikes
  use, intrinsic :: iso_fortran_env, only: int64, real64
  use cuda_calls
  use gputime
  implicit none

  integer, parameter :: n = 2**25
  integer(c_size_t), parameter :: bytes = n*c_sizeof(0.0_c_float)
  character(*), parameter :: loop_names(3) = [character(6) :: "flux", "update", "smooth"]
  real(real64) :: max_times(3) = 0, start
  type(c_ptr) :: cublas, x
  integer :: stat, step, loop, waiting_loop, pausing_loop, i

  call gputime_prewarm_current_device(stat)
  if (stat /= gputime_ok) stop 1  ! Prewarming has printed the reason.
  call check_status(cublas_create(cublas))
  call check_status(cuda_malloc(x, bytes))
  call check_status(cuda_memset(x, 0, bytes))
  call launch_kernel()  ! Loads cuBLAS's kernel.
  call check_status(cuda_device_synchronize())

  waiting_loop = 1 + int(modulo(1000*get_time_ms(), 3.0_real64))
  pausing_loop = 1 + modulo(waiting_loop, 3)
  do step = 1, 200
    do loop = 1, 3
      if (step == 50 .and. loop == waiting_loop) then
        call gputime_begin("diagnostics")  ! Enqueued without synchronizing.
        do i = 1, 300
          call launch_kernel()
        end do
        call gputime_end("diagnostics")
      end if

      start = get_time_ms()
      call gputime_begin(loop_names(loop))
      call gputime_tag(step)
      ! Simulates a page fault, a write to a log or an overloaded machine.
      if (step == 150 .and. loop == pausing_loop) call check_status(usleep(50000))
      call launch_kernel()
      call gputime_stop()
      call check_status(cuda_device_synchronize())
      call gputime_end(loop_names(loop))
      max_times(loop) = max(max_times(loop), get_time_ms() - start)
    end do
  end do
  print "(a, ': at most', f8.3, ' ms by the host clock')", (loop_names(i), max_times(i), i=1, 3)

contains

  subroutine launch_kernel()
    call check_status(cublas_sscal(cublas, n, 0.5_c_float, x, 1))
  end subroutine

  real(real64) function get_time_ms()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    get_time_ms = 1000*real(ticks, real64)/real(rate, real64)
  end function

end program
