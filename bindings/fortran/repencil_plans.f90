! Making, running and closing plans. Built programs refer to these procedures by this module's name.
module repencil_plans
  use repencil_calls
  use repencil_transforms
  implicit none

  type, bind(c) :: rp_plan
    private
    type(plan_state) :: state
  end type

  type :: rp_plan_report
    character(:), allocatable :: choice  !< As the option "choice" takes it.
    character(:), allocatable :: json    !< Everything: stages, times, bytes and the tuner's trials.
    integer(int64) :: workspace_bytes = 0
  end type

  ! Built programs call the first form, so it keeps its arguments. The others are told apart by their last one.
  interface rp_plan_fft
    procedure rp_plan_fft, fft_with_pencils, fft_with_whole_axes, fft_with_lengths
    procedure fft_scrambled_field, fft_scrambled_spectrum
  end interface

contains

  !> `element` is the field's type. `kinds` has one name for all axes, or one for each with commas between.
  subroutine rp_plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                         fields, options, stat, errmsg)
    include 'fft.inc'
    call plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                  options, stat, errmsg)
  end subroutine

  subroutine fft_with_pencils(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                              fields, options, stat, errmsg, pencils)
    include 'fft.inc'
    logical, intent(in) :: pencils
    call plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                  options, stat, errmsg, pencils)
  end subroutine

  subroutine fft_with_whole_axes(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                                 fields, options, stat, errmsg, pencils, whole_axes)
    include 'fft.inc'
    logical, intent(in), optional :: pencils
    class(*), intent(in) :: whole_axes(:)
    call plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                  options, stat, errmsg, pencils, whole_axes)
  end subroutine

  subroutine fft_with_lengths(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                              fields, options, stat, errmsg, pencils, whole_axes, lengths)
    include 'fft.inc'
    logical, intent(in), optional :: pencils
    class(*), intent(in), optional :: whole_axes(:)
    class(*), intent(in) :: lengths(:)
    call plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                  options, stat, errmsg, pencils, whole_axes, lengths)
  end subroutine

  subroutine fft_scrambled_field(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                                 fields, options, stat, errmsg, pencils, whole_axes, lengths, scrambled_field)
    include 'fft.inc'
    logical, intent(in), optional :: pencils
    class(*), intent(in), optional :: whole_axes(:), lengths(:)
    logical, intent(in) :: scrambled_field
    call plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                  options, stat, errmsg, pencils, whole_axes, lengths, scrambled_field)
  end subroutine

  subroutine fft_scrambled_spectrum(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                                    fields, options, stat, errmsg, pencils, whole_axes, lengths, scrambled_field, &
                                    scrambled_spectrum)
    include 'fft.inc'
    logical, intent(in), optional :: pencils, scrambled_field
    class(*), intent(in), optional :: whole_axes(:), lengths(:)
    logical, intent(in) :: scrambled_spectrum
    call plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                  options, stat, errmsg, pencils, whole_axes, lengths, scrambled_field, scrambled_spectrum)
  end subroutine

  subroutine plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, fields, &
                      options, stat, errmsg, pencils, whole_axes, lengths, scrambled_field, scrambled_spectrum)
    include 'fft.inc'
    logical, intent(in), optional :: pencils, scrambled_field, scrambled_spectrum
    class(*), intent(in), optional :: whole_axes(:), lengths(:)
    type(held_transform), target :: transform
    type(held_options), target :: held
    integer(c_int) :: status

    call hold_transform(transform, shape, kinds, norm, grid, modes, line_axis, pencils, whole_axes, lengths, &
                        scrambled_field, scrambled_spectrum, field, spectrum)
    call hold(held, options, fields)
    status = repencil_plan_fft(repencil_fortran_comm(comm), element, size(shape), transform%shape, &
                               transform%c, held%c, plan%state%handle)
    call settle(plan%state, status, stat, errmsg)
  end subroutine

  subroutine rp_plan_redistribution(plan, comm, from, to, element, fields, options, stat, errmsg)
    type(rp_plan), intent(out) :: plan
    type(*), intent(in) :: comm(..)
    type(rp_layout), intent(in) :: from, to
    integer(c_int), intent(in) :: element
    integer, intent(in), optional :: fields
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_options), target :: held
    integer(c_int) :: status

    call hold(held, options, fields)
    status = repencil_plan_redistribution(repencil_fortran_comm(comm), element, to_c(from), to_c(to), &
                                          held%c, plan%state%handle)
    call settle(plan%state, status, stat, errmsg)
  end subroutine

  !> `periodic` has one entry for all axes, or one for each.
  subroutine rp_plan_halo(plan, comm, layout, element, periodic, corners, fields, options, stat, errmsg)
    type(rp_plan), intent(out) :: plan
    type(*), intent(in) :: comm(..)
    type(rp_layout), intent(in) :: layout
    integer(c_int), intent(in) :: element
    logical, intent(in), optional :: periodic(:), corners
    integer, intent(in), optional :: fields
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_options), target :: held
    integer(c_int) :: status
    type(c_layout) :: c
    type(c_boundary) :: boundary

    c = to_c(layout)
    boundary%size = c_sizeof(boundary)
    if (present(corners)) boundary%skip_corners = merge(0, 1, corners)
    if (present(periodic)) then
      if (size(periodic) == 1) boundary%periodic = merge(1, 0, periodic(1))
      if (size(periodic) == c%axes) boundary%periodic(c%axes:1:-1) = merge(1, 0, periodic)
      if (all(size(periodic) /= [1, c%axes])) call refuse('periodic must have one entry, or one for each of the axes')
    end if
    call hold(held, options, fields)
    plan%state%halo = .true.
    status = repencil_plan_halo(repencil_fortran_comm(comm), element, c, boundary, held%c, plan%state%handle)
    call settle(plan%state, status, stat, errmsg)
  end subroutine

  !> Going forward, it sums over `axes`, which `to` lacks. The boxes of `to` may overlap.
  subroutine rp_plan_axis_sum(plan, comm, from, axes, to, element, fields, options, stat, errmsg)
    type(rp_plan), intent(out) :: plan
    type(*), intent(in) :: comm(..)
    type(rp_layout), intent(in) :: from, to
    class(*), intent(in) :: axes(:)
    integer(c_int), intent(in) :: element
    integer, intent(in), optional :: fields
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_options), target :: held
    integer(c_int) :: status
    type(c_layout) :: c

    c = to_c(from)
    call hold(held, options, fields)
    status = repencil_plan_axis_sum(repencil_fortran_comm(comm), element, c, &
                                    axis_flags('axes', axes, c%axes), to_c(to), held%c, plan%state%handle)
    call settle(plan%state, status, stat, errmsg)
  end subroutine

  !> For the other modules of the library, which cannot see into a plan.
  type(plan_state) function state_of(plan)
    type(rp_plan), intent(in) :: plan
    state_of = plan%state
  end function

  !> Frees the plan. Collective; harmless the second time.
  subroutine rp_close(plan, stat, errmsg)
    type(rp_plan), intent(inout) :: plan
    include 'status.inc'
    call finish(repencil_plan_close(plan%state%handle), stat, errmsg)
  end subroutine

  !> The same without waiting for other ranks; also safe after MPI_Finalize.
  subroutine free_plan(plan)
    type(rp_plan), intent(inout) :: plan
    call repencil_plan_free(plan%state%handle)
  end subroutine

  type(rp_layout) function rp_input_layout(plan)
    type(rp_plan), intent(in) :: plan
    rp_input_layout = from_c_layout(plan%state%layouts(input_side))
  end function

  type(rp_layout) function rp_output_layout(plan)
    type(rp_plan), intent(in) :: plan
    rp_output_layout = from_c_layout(plan%state%layouts(output_side))
  end function

  type(rp_layout) function rp_operator_layout(plan)
    type(rp_plan), intent(in) :: plan
    rp_operator_layout = from_c_layout(plan%state%layouts(operator_side))
  end function

  !> The wave number at each global index along an axis of the spectrum.
  function rp_wave_numbers(plan, axis) result(numbers)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    integer(int64), allocatable :: numbers(:)

    associate (spectrum => plan%state%layouts(output_side))
      if (axis < 1 .or. axis > spectrum%axes) error stop 'repencil: the plan has no such axis'
      allocate (numbers(spectrum%shape(spectrum%axes + 1 - axis) + 1))  ! Never empty.
      call finish(repencil_plan_wave_numbers(plan%state%handle, spectrum%axes - axis, numbers))
      numbers = numbers(:size(numbers) - 1)
    end associate
  end function

  type(rp_plan_report) function rp_report(plan) result(report)
    type(rp_plan), intent(in) :: plan
    type(c_report) :: c

    c%size = c_sizeof(c)
    call finish(repencil_plan_report(plan%state%handle, c))
    report%choice = from_c(c%choice)
    report%json = from_c(c%json)
    report%workspace_bytes = c%workspace_bytes
  end function

  subroutine rp_forward(plan, in, out, stat, errmsg)
    include 'call.inc'
    call finish(execute(plan%state, forward, array_of(in), array_of(out)), stat, errmsg)
  end subroutine

  subroutine rp_backward(plan, in, out, stat, errmsg)
    include 'call.inc'
    call finish(execute(plan%state, backward, array_of(in), array_of(out)), stat, errmsg)
  end subroutine

  !> The input is only read. It is intent(inout) so that an expression, which would be gone, does not compile.
  subroutine rp_start_forward(plan, in, out, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: in(..), out(..)
    type(rp_request), intent(out) :: request
    include 'status.inc'
    call finish(execute(plan%state, forward, array_of(in), array_of(out), request), stat, errmsg)
  end subroutine

  subroutine rp_start_backward(plan, in, out, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: in(..), out(..)
    type(rp_request), intent(out) :: request
    include 'status.inc'
    call finish(execute(plan%state, backward, array_of(in), array_of(out), request), stat, errmsg)
  end subroutine

  subroutine rp_fill(plan, array, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: array(..)
    type(rp_request), intent(out), optional :: request
    include 'status.inc'
    call finish(exchange_halo(plan%state, forward, array_of(array), request), stat, errmsg)
  end subroutine

  subroutine rp_accumulate(plan, array, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: array(..)
    type(rp_request), intent(out), optional :: request
    include 'status.inc'
    call finish(exchange_halo(plan%state, backward, array_of(array), request), stat, errmsg)
  end subroutine

  !> Forward, then one of `operator`, `multiplier` and `expression`, then backward.
  subroutine rp_apply(plan, in, out, operator, multiplier, expression, stat, errmsg)
    include 'call.inc'
    procedure(rp_operator), optional :: operator
    type(*), intent(in), target, optional :: multiplier(..)
    character(*), intent(in), optional :: expression
    type(rp_op) :: op

    if (count([present(operator), present(multiplier), present(expression)]) /= 1) then
      call refuse('rp_apply takes one of operator, multiplier and expression')
    else if (present(operator)) then
      op = line_operator(held_operator(run=operator))
    else if (present(multiplier)) then
      op = multiplier_of(array_of(multiplier))
    else
      op = rp_expression(expression)
    end if
    call finish(apply(plan%state, array_of(in), array_of(out), op), stat, errmsg)
  end subroutine

  !> Zeroed memory of the kind that the plan's transport is fastest with, for c_f_pointer. Collective.
  subroutine rp_allocate(plan, bytes, memory, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    integer(int64), intent(in) :: bytes
    type(c_ptr), intent(out) :: memory
    include 'status.inc'
    memory = c_null_ptr
    call finish(repencil_allocate(plan%state%handle, bytes, memory), stat, errmsg)
  end subroutine

  subroutine rp_deallocate(plan, memory, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(c_ptr), intent(in) :: memory
    include 'status.inc'
    call finish(repencil_deallocate(plan%state%handle, memory), stat, errmsg)
  end subroutine

end module
