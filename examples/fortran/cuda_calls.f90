! Interfaces to the C functions that moving_spikes.f90 calls, for any Fortran compiler.
module cuda_calls
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function cuda_malloc(memory, bytes) bind(c, name="cudaMalloc")
      import
      type(c_ptr), intent(out) :: memory
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function cuda_memset(memory, byte, bytes) bind(c, name="cudaMemset")
      import
      type(c_ptr), value :: memory
      integer(c_int), value :: byte
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function cuda_device_synchronize() bind(c, name="cudaDeviceSynchronize")
      import
    end function

    integer(c_int) function cublas_create(handle) bind(c, name="cublasCreate_v2")
      import
      type(c_ptr), intent(out) :: handle
    end function

    integer(c_int) function cublas_sscal(handle, n, factor, x, stride) &
        bind(c, name="cublasSscal_v2")
      import
      type(c_ptr), value :: handle, x
      integer(c_int), value :: n, stride
      real(c_float), intent(in) :: factor
    end function

    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface

contains

  subroutine check_status(status)
    integer(c_int), intent(in) :: status
    if (status == 0) return
    print "(a, i0)", "A call failed with status ", status
    error stop
  end subroutine

end module
