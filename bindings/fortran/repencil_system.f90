! GPUs, trace ranges and what this machine offers.
module repencil_system
  use repencil_base
  implicit none

contains

  !> Makes a GPU current by this rank's place on its node. Collective.
  subroutine rp_select_gpu(comm, gpu, stat, errmsg)
    type(*), intent(in) :: comm(..)
    integer(c_int), intent(out), optional :: gpu
    include 'status.inc'
    call finish(repencil_select_gpu(repencil_fortran_comm(comm), gpu), stat, errmsg)
  end subroutine

  !> Copies to, from or on the GPU, after the work on `stream`, and returns when that is done.
  subroutine rp_gpu_copy(to, from, bytes, stream, stat, errmsg)
    type(c_ptr), intent(in) :: to, from, stream
    integer(int64), intent(in) :: bytes
    include 'status.inc'
    call finish(repencil_gpu_copy(to, from, bytes, stream), stat, errmsg)
  end subroutine

  subroutine rp_gpu_synchronize(stream, stat, errmsg)
    type(c_ptr), intent(in) :: stream
    include 'status.inc'
    call finish(repencil_gpu_synchronize(stream), stat, errmsg)
  end subroutine

  !> Opens a range of the caller's own in the trace. `colour` is z'RRGGBB'.
  subroutine rp_range_push(message, colour)
    character(*), intent(in) :: message
    integer(int32), intent(in), optional :: colour
    integer(int32) :: chosen

    chosen = int(z'999999', int32)
    if (present(colour)) chosen = colour
    call finish(repencil_range_push(trim(message) // c_null_char, chosen))
  end subroutine

  subroutine rp_range_pop(stat, errmsg)
    include 'status.inc'
    call finish(repencil_range_pop(), stat, errmsg)
  end subroutine

  !> Version, MPI, instruction sets, devices and transports, as JSON.
  function rp_system_info() result(json)
    character(:), allocatable :: json
    type(c_ptr) :: text
    call finish(repencil_system_info(text))
    json = from_c(text)
  end function

end module
