! gputime for Fortran 2008, over gputime.h, which describes each call.
!
!     call gputime_prewarm_all_devices()
!     call gputime_begin("step", stream)
!     ...
!     call gputime_end("step")
!
! Trailing blanks in a name are ignored. Each subroutine takes an optional `stat`, and none stops
! the program.
module gputime
  use, intrinsic :: iso_c_binding
  use, intrinsic :: iso_fortran_env, only: error_unit
  implicit none
  private

  public :: gputime_begin, gputime_begin_host, gputime_end, gputime_stop
  public :: gputime_tag, gputime_bytes, gputime_flops
  public :: gputime_write, gputime_reset, gputime_message
  public :: gputime_prewarm_all_devices, gputime_prewarm_current_device
  public :: gputime_prewarm_local_rank_device

  integer, parameter, public :: gputime_ok = 0, gputime_bad_argument = 1, gputime_mismatch = 2, &
                                gputime_too_deep = 3, gputime_not_ready = 4, gputime_failed = 5

  ! A stream is a type(c_ptr), or an integer(cuda_stream_kind) as in CUDA Fortran. Without one, the
  ! region is on the legacy default stream.
  interface gputime_begin
    module procedure begin_on_pointer, begin_on_integer
  end interface

  interface gputime_tag
    module procedure tag_int32, tag_int64
  end interface

  ! In a submodule, so that only a program that prewarms has to link a CUDA runtime.
  interface
    module subroutine gputime_prewarm_all_devices(stat)
      integer, intent(out), optional :: stat
    end subroutine

    module subroutine gputime_prewarm_current_device(stat)
      integer, intent(out), optional :: stat
    end subroutine

    module subroutine gputime_prewarm_local_rank_device(device, stat)
      integer, intent(out) :: device
      integer, intent(out), optional :: stat
    end subroutine
  end interface

  interface
    integer(c_int) function c_begin(name, length, stream) bind(c, name="gputime_begin_n")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
      type(c_ptr), value :: stream
    end function

    integer(c_int) function c_begin_host(name, length) bind(c, name="gputime_begin_host_n")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end function

    integer(c_int) function c_end(name, length) bind(c, name="gputime_end_n")
      import
      character(kind=c_char), intent(in) :: name(*)
      integer(c_size_t), value :: length
    end function

    integer(c_int) function c_stop() bind(c, name="gputime_stop_innermost")
      import
    end function

    integer(c_int) function c_tag(number) bind(c, name="gputime_tag_innermost")
      import
      integer(c_int64_t), value :: number
    end function

    integer(c_int) function c_declare(bytes, flops) bind(c, name="gputime_declare_innermost")
      import
      real(c_double), value :: bytes, flops
    end function

    integer(c_int) function c_write(destination) bind(c, name="gputime_write")
      import
      character(kind=c_char), intent(in) :: destination(*)
    end function

    integer(c_int) function c_reset() bind(c, name="gputime_reset")
      import
    end function

    type(c_ptr) function c_message() bind(c, name="gputime_message")
      import
    end function

    integer(c_size_t) function c_strlen(text) bind(c, name="strlen")
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  subroutine begin_on_pointer(name, stream, stat)
    character(*), intent(in) :: name
    type(c_ptr), intent(in), optional :: stream
    integer, intent(out), optional :: stat
    type(c_ptr) :: selected
    selected = c_null_ptr
    if (present(stream)) selected = stream
    call store_status(c_begin(name, len_trim(name, c_size_t), selected), stat)
  end subroutine

  subroutine begin_on_integer(name, stream, stat)
    character(*), intent(in) :: name
    integer(c_intptr_t), intent(in) :: stream
    integer, intent(out), optional :: stat
    call begin_on_pointer(name, transfer(stream, c_null_ptr), stat)
  end subroutine

  subroutine gputime_begin_host(name, stat)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    call store_status(c_begin_host(name, len_trim(name, c_size_t)), stat)
  end subroutine

  subroutine gputime_end(name, stat)
    character(*), intent(in) :: name
    integer, intent(out), optional :: stat
    call store_status(c_end(name, len_trim(name, c_size_t)), stat)
  end subroutine

  subroutine gputime_stop(stat)
    integer, intent(out), optional :: stat
    call store_status(c_stop(), stat)
  end subroutine

  subroutine tag_int32(number, stat)
    integer(c_int32_t), intent(in) :: number
    integer, intent(out), optional :: stat
    call tag_int64(int(number, c_int64_t), stat)
  end subroutine

  subroutine tag_int64(number, stat)
    integer(c_int64_t), intent(in) :: number
    integer, intent(out), optional :: stat
    call store_status(c_tag(number), stat)
  end subroutine

  subroutine gputime_bytes(count, stat)
    real(c_double), intent(in) :: count
    integer, intent(out), optional :: stat
    call store_status(c_declare(count, 0.0_c_double), stat)
  end subroutine

  subroutine gputime_flops(count, stat)
    real(c_double), intent(in) :: count
    integer, intent(out), optional :: stat
    call store_status(c_declare(0.0_c_double, count), stat)
  end subroutine

  ! Without `stat`, a failure is printed on standard error.
  subroutine gputime_write(destination, stat)
    character(*), intent(in) :: destination
    integer, intent(out), optional :: stat
    integer(c_int) :: status
    status = c_write(trim(destination)//c_null_char)
    if (status /= gputime_ok .and. .not. present(stat)) then
      write (error_unit, "(a)") gputime_message()
    end if
    call store_status(status, stat)
  end subroutine

  subroutine gputime_reset(stat)
    integer, intent(out), optional :: stat
    call store_status(c_reset(), stat)
  end subroutine

  function gputime_message() result(message)
    character(:), allocatable :: message
    character(kind=c_char), pointer :: characters(:)
    call c_f_pointer(c_message(), characters, [c_strlen(c_message())])
    allocate (character(size(characters)) :: message)
    if (size(characters) > 0) message = transfer(characters, message)
  end function

  subroutine store_status(status, stat)
    integer(c_int), intent(in) :: status
    integer, intent(out), optional :: stat
    if (present(stat)) stat = status
  end subroutine

end module
