! Declarations that the documentation's Fortran code blocks assume.
module prelude
  use, intrinsic :: iso_c_binding
  use gputime
  implicit none
  type(c_ptr) :: stream
  type(c_ptr), external :: acc_get_cuda_stream
  integer :: i, n
  real :: x(8)
end module
