! Uses the library from Fortran, with no CUDA runtime in the link.
program main
  use gputime
  implicit none
  call gputime_begin("from_fortran")
  call gputime_end("from_fortran")
  call gputime_write("stdout")
end program
