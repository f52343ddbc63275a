! Times OpenACC loops on the stream of their asynchronous queue.
program openacc_queue
  use, intrinsic :: iso_c_binding, only: c_int, c_ptr
  use gputime
  use openacc, only: acc_device_nvidia, acc_get_num_devices
  implicit none

  interface
    ! GCC's openacc module does not declare this function.
    type(c_ptr) function get_cuda_stream(queue) bind(c, name="acc_get_cuda_stream")
      import
      integer(c_int), value :: queue
    end function
  end interface

  integer, parameter :: n = 2**26, queue = 1
  real, allocatable :: x(:)
  type(c_ptr) :: stream
  integer :: step

  if (acc_get_num_devices(acc_device_nvidia) == 0) then
    print "(a)", "No GPU was used: there is none, or the compiler cannot offload to it."
    stop 1
  end if
  call gputime_prewarm_current_device()  ! Before OpenACC starts, so that both use one context.

  allocate (x(n), source=0.0)
  !$acc data copy(x)
  call relax()  ! A queue has no stream until it has been used.
  stream = get_cuda_stream(queue)
  do step = 1, 100
    call gputime_begin("relax", stream)
    call relax()
    call gputime_end("relax")
  end do
  !$acc wait(queue)
  !$acc end data

  if (any(abs(x - 2) > 1e-5)) error stop "the result is wrong"
  deallocate (x)

contains

  subroutine relax()
    integer :: i
    !$acc parallel loop present(x) async(queue)
    do i = 1, n
      x(i) = 0.5*x(i) + 1
    end do
  end subroutine

end program
