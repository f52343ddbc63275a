submodule(gputime) prewarming
  implicit none

  interface
    integer(c_int) function c_prewarm_all() bind(c, name="gputime_prewarm_all_devices")
      import
    end function

    integer(c_int) function c_prewarm_current() bind(c, name="gputime_prewarm_current_device")
      import
    end function

    integer(c_int) function c_prewarm_local(device) &
      bind(c, name="gputime_prewarm_local_rank_device")
      import
      integer(c_int), intent(out) :: device
    end function
  end interface

contains

  module procedure gputime_prewarm_all_devices
    integer(c_int) :: status
    status = c_prewarm_all()
    if (present(stat)) stat = status
  end procedure

  module procedure gputime_prewarm_current_device
    integer(c_int) :: status
    status = c_prewarm_current()
    if (present(stat)) stat = status
  end procedure

  module procedure gputime_prewarm_local_rank_device
    integer(c_int) :: status, selected
    status = c_prewarm_local(selected)
    device = selected
    if (present(stat)) stat = status
  end procedure

end submodule
