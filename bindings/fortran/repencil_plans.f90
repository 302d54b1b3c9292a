! Transforms, redistributions and halo exchanges.
module repencil_plans
  use repencil_layouts
  use repencil_operators
  implicit none

  type, bind(c) :: rp_plan
    private
    type(c_ptr) :: handle = c_null_ptr
    type(c_layout) :: layouts(0:2)
    integer(c_int) :: elements(0:1) = 0
    logical(c_bool) :: halo = .false.
  end type

  type :: rp_plan_report
    character(:), allocatable :: choice  !< As the option "choice" takes it.
    character(:), allocatable :: json    !< Everything: stages, times, bytes and the tuner's trials.
    integer(int64) :: workspace_bytes = 0
  end type

  !> A transform as C reads it, with all that it points to.
  type :: held_transform
    type(c_transform) :: c
    character(:), allocatable :: kinds, norm
    integer(int64), dimension(max_axes) :: shape, grid, modes
    type(c_layout) :: field, spectrum
    integer(c_int) :: line_axis
  end type

  integer(c_int), parameter, private :: forward = 0, backward = 1

contains

  !> `element` is the field's type. `kinds` has one name for all axes, or one for each with commas between.
  subroutine rp_plan_fft(plan, comm, shape, element, kinds, norm, grid, field, spectrum, modes, line_axis, &
                         fields, options, stat, errmsg)
    type(rp_plan), intent(out) :: plan
    type(*), intent(in) :: comm(..)
    class(*), intent(in) :: shape(:)
    integer(c_int), intent(in) :: element
    character(*), intent(in), optional :: kinds, norm
    class(*), intent(in), optional :: grid(:), modes(:)
    type(rp_layout), intent(in), optional :: field, spectrum
    integer, intent(in), optional :: line_axis, fields
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_transform), target :: transform
    type(held_options), target :: held

    call hold_transform(transform, shape, kinds, norm, grid, field, spectrum, modes, line_axis)
    call hold(held, options, fields)
    call settle(plan, repencil_plan_fft(repencil_fortran_comm(comm), element, size(shape), transform%shape, &
                                        transform%c, held%c, plan%handle), stat, errmsg)
  end subroutine

  !> What such a transform would do on that many ranks, as JSON in C's numbering. It needs no MPI.
  subroutine rp_preview(json, ranks, shape, element, kinds, norm, grid, modes, line_axis, fields, options, stat, errmsg)
    character(:), allocatable, intent(out) :: json
    integer, intent(in) :: ranks
    class(*), intent(in) :: shape(:)
    integer(c_int), intent(in) :: element
    character(*), intent(in), optional :: kinds, norm
    class(*), intent(in), optional :: grid(:), modes(:)
    integer, intent(in), optional :: line_axis, fields
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_transform), target :: transform
    type(held_options), target :: held
    type(c_ptr) :: text
    integer(c_int) :: status

    call hold_transform(transform, shape, kinds, norm, grid, modes=modes, line_axis=line_axis)
    call hold(held, options, fields)
    status = repencil_preview(ranks, element, size(shape), transform%shape, transform%c, held%c, text)
    if (status == 0) json = from_c(text)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine hold_transform(held, shape, kinds, norm, grid, field, spectrum, modes, line_axis)
    type(held_transform), intent(out), target :: held
    class(*), intent(in) :: shape(:)
    character(*), intent(in), optional :: kinds, norm
    class(*), intent(in), optional :: grid(:), modes(:)
    type(rp_layout), intent(in), optional :: field, spectrum
    integer, intent(in), optional :: line_axis

    held%c%size = c_sizeof(held%c)
    held%shape = reversed('shape', integers(shape), size(shape))
    if (present(kinds)) then
      held%kinds = reversed_names(kinds) // c_null_char
      held%c%kinds = c_loc(held%kinds)
    end if
    if (present(norm)) then
      held%norm = norm // c_null_char
      held%c%norm = c_loc(held%norm)
    end if
    if (present(grid)) then
      held%grid = reversed('grid', integers(grid), size(shape))
      held%c%grid = c_loc(held%grid)
    end if
    if (present(modes)) then
      held%modes = reversed('modes', integers(modes), size(shape))
      held%c%modes = c_loc(held%modes)
    end if
    if (present(field)) then
      held%field = to_c(field)
      held%c%field = c_loc(held%field)
    end if
    if (present(spectrum)) then
      held%spectrum = to_c(spectrum)
      held%c%spectrum = c_loc(held%spectrum)
    end if
    if (present(line_axis)) then
      held%line_axis = size(shape) - line_axis
      held%c%line_axis = c_loc(held%line_axis)
    end if
  end subroutine

  recursive function reversed_names(list) result(text)
    character(*), intent(in) :: list
    character(:), allocatable :: text
    text = list
    if (index(list, ',') > 0) text = reversed_names(list(index(list, ',') + 1:)) // ',' // list(:index(list, ',') - 1)
  end function

  subroutine rp_plan_redistribution(plan, comm, from, to, element, fields, options, stat, errmsg)
    type(rp_plan), intent(out) :: plan
    type(*), intent(in) :: comm(..)
    type(rp_layout), intent(in) :: from, to
    integer(c_int), intent(in) :: element
    integer, intent(in), optional :: fields
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_options), target :: held

    call hold(held, options, fields)
    call settle(plan, repencil_plan_redistribution(repencil_fortran_comm(comm), element, to_c(from), to_c(to), &
                                                   held%c, plan%handle), stat, errmsg)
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
    plan%halo = .true.
    call settle(plan, repencil_plan_halo(repencil_fortran_comm(comm), element, c, boundary, held%c, plan%handle), &
                stat, errmsg)
  end subroutine

  !> Keeps what each call checks its arrays against.
  subroutine settle(plan, status, stat, errmsg)
    type(rp_plan), intent(inout) :: plan
    integer(c_int), intent(in) :: status
    include 'status.inc'
    integer(c_int) :: side

    call finish(status, stat, errmsg)
    if (status /= 0) return
    plan%layouts%size = c_sizeof(plan%layouts(0))
    do side = input_side, operator_side
      call finish(repencil_plan_layout(plan%handle, side, plan%layouts(side)))
      call finish(repencil_plan_type(plan%handle, side, plan%elements(min(side, output_side))))
    end do
  end subroutine

  !> Frees the plan. Collective; harmless the second time.
  subroutine rp_close(plan, stat, errmsg)
    type(rp_plan), intent(inout) :: plan
    include 'status.inc'
    call finish(repencil_plan_close(plan%handle), stat, errmsg)
  end subroutine

  !> The same without waiting for other ranks; also safe after MPI_Finalize.
  subroutine free_plan(plan)
    type(rp_plan), intent(inout) :: plan
    call repencil_plan_free(plan%handle)
  end subroutine

  type(rp_layout) function rp_input_layout(plan)
    type(rp_plan), intent(in) :: plan
    rp_input_layout = from_c_layout(plan%layouts(input_side))
  end function

  type(rp_layout) function rp_output_layout(plan)
    type(rp_plan), intent(in) :: plan
    rp_output_layout = from_c_layout(plan%layouts(output_side))
  end function

  type(rp_layout) function rp_operator_layout(plan)
    type(rp_plan), intent(in) :: plan
    rp_operator_layout = from_c_layout(plan%layouts(operator_side))
  end function

  !> The wave number at each global index along an axis of the spectrum.
  function rp_wave_numbers(plan, axis) result(numbers)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    integer(int64), allocatable :: numbers(:)

    associate (spectrum => plan%layouts(output_side))
      if (axis < 1 .or. axis > spectrum%axes) error stop 'repencil: the plan has no such axis'
      allocate (numbers(spectrum%shape(spectrum%axes + 1 - axis) + 1))  ! Never empty.
      call finish(repencil_plan_wave_numbers(plan%handle, spectrum%axes - axis, numbers))
      numbers = numbers(:size(numbers) - 1)
    end associate
  end function

  !> The same under the name that it has in every language.
  function rp_global_wave_numbers(plan, axis) result(numbers)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    integer(int64), allocatable :: numbers(:)
    numbers = rp_wave_numbers(plan, axis)
  end function

  !> Only those of this rank's box: in the output layout, or in another `layout` of the spectrum's shape.
  function rp_local_wave_numbers(plan, axis, layout) result(numbers)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    type(rp_layout), intent(in), optional :: layout
    integer(int64), allocatable :: numbers(:)
    type(rp_layout) :: own

    numbers = rp_wave_numbers(plan, axis)
    own = rp_output_layout(plan)
    if (present(layout)) then
      if (shape_text(layout%shape) /= shape_text(own%shape)) error stop 'repencil: the layout is not of the spectrum'
      own = layout
    end if
    numbers = numbers(max(own%lower(axis), 1_int64):min(own%upper(axis), own%shape(axis)))
  end function

  type(rp_plan_report) function rp_report(plan) result(report)
    type(rp_plan), intent(in) :: plan
    type(c_report) :: c

    c%size = c_sizeof(c)
    call finish(repencil_plan_report(plan%handle, c))
    report%choice = from_c(c%choice)
    report%json = from_c(c%json)
    report%workspace_bytes = c%workspace_bytes
  end function

  !> Checks the arrays of a call that goes from side `from` to side `to`, and lists their addresses.
  subroutine list_addresses(plan, from, to, in, out, in_list, out_list)
    type(rp_plan), intent(in) :: plan
    integer(c_int), intent(in) :: from, to
    type(rp_array), intent(in) :: in(:), out(:)
    type(c_ptr), allocatable, intent(out) :: in_list(:), out_list(:)
    integer(int64) :: needed
    integer :: i

    call number_from_one()
    allocate (in_list(size(out)), out_list(size(out)))
    if (in(1)%mark /= in_place_mark .and. size(in) /= size(out)) then
      call refuse('the input and the output differ in their number of fields')
    end if
    do i = 1, size(out)
      out_list(i) = out(i)%data
      in_list(i) = out(i)%data
      call check_array(trim(merge('the array ', 'the output', plan%halo)), out(i), plan%elements(to), plan%layouts(to))
      if (in(1)%mark /= in_place_mark) then
        in_list(i) = in(min(i, size(in)))%data
        call check_array('the input', in(min(i, size(in))), plan%elements(from), plan%layouts(from))
      else if (from /= to .and. .not. plan%halo .and. count_of(out(i)) >= 0) then
        needed = plan%layouts(from)%count * out(i)%element_bytes
        if (plan%elements(from) > plan%elements(to)) needed = needed * 2
        if (plan%elements(from) < plan%elements(to)) needed = needed / 2
        if (.not. is_dense(out(i)) .or. count_of(out(i)) * out(i)%element_bytes < needed) then
          call refuse('in place, the array must be contiguous and hold the ' // shape_text([needed]) // &
                      ' bytes of the input')
        end if
      end if
    end do
  end subroutine

  integer(c_int) function execute(plan, direction, in, out, request) result(status)
    type(rp_plan), intent(in) :: plan
    integer(c_int), intent(in) :: direction
    type(rp_array), intent(in) :: in, out
    type(rp_request), intent(inout), target, optional :: request
    type(c_ptr), allocatable :: in_list(:), out_list(:)

    call list_addresses(plan, direction, 1 - direction, fields_of(in), fields_of(out), in_list, out_list)
    status = repencil_execute(plan%handle, direction, size(out_list), in_list, out_list, address_of(request))
  end function

  subroutine rp_forward(plan, in, out, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: in(..)
    type(*), intent(inout), target :: out(..)
    include 'status.inc'
    call finish(execute(plan, forward, array_of(in), array_of(out)), stat, errmsg)
  end subroutine

  subroutine rp_backward(plan, in, out, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: in(..)
    type(*), intent(inout), target :: out(..)
    include 'status.inc'
    call finish(execute(plan, backward, array_of(in), array_of(out)), stat, errmsg)
  end subroutine

  !> The input is only read. It is intent(inout) so that an expression, which would be gone, does not compile.
  subroutine rp_start_forward(plan, in, out, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: in(..), out(..)
    type(rp_request), intent(out) :: request
    include 'status.inc'
    call finish(execute(plan, forward, array_of(in), array_of(out), request), stat, errmsg)
  end subroutine

  subroutine rp_start_backward(plan, in, out, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: in(..), out(..)
    type(rp_request), intent(out) :: request
    include 'status.inc'
    call finish(execute(plan, backward, array_of(in), array_of(out), request), stat, errmsg)
  end subroutine

  integer(c_int) function exchange_halo(plan, direction, array, request) result(status)
    type(rp_plan), intent(in) :: plan
    integer(c_int), intent(in) :: direction
    type(rp_array), intent(in) :: array
    type(rp_request), intent(inout), optional :: request
    if (.not. plan%halo) call refuse('only a halo plan can fill or accumulate')
    status = execute(plan, direction, rp_array(mark=in_place_mark), array, request)
  end function

  subroutine rp_fill(plan, array, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: array(..)
    type(rp_request), intent(out), optional :: request
    include 'status.inc'
    call finish(exchange_halo(plan, forward, array_of(array), request), stat, errmsg)
  end subroutine

  subroutine rp_accumulate(plan, array, request, stat, errmsg) bind(c, name='')
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target, asynchronous :: array(..)
    type(rp_request), intent(out), optional :: request
    include 'status.inc'
    call finish(exchange_halo(plan, backward, array_of(array), request), stat, errmsg)
  end subroutine

  !> Forward, then one of `operator`, `multiplier` and `expression`, then backward.
  subroutine rp_apply(plan, in, out, operator, multiplier, expression, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: in(..)
    type(*), intent(inout), target :: out(..)
    procedure(rp_operator), optional :: operator
    type(*), intent(in), target, optional :: multiplier(..)
    character(*), intent(in), optional :: expression
    include 'status.inc'
    type(c_ptr), allocatable :: in_list(:), out_list(:)
    type(c_operator) :: c
    type(held_operator), target :: held
    type(rp_array) :: factors
    character(:), allocatable, target :: source

    c%size = c_sizeof(c)
    call list_addresses(plan, input_side, input_side, fields_of(array_of(in)), fields_of(array_of(out)), in_list, &
                        out_list)
    if (count([present(operator), present(multiplier), present(expression)]) /= 1) then
      call refuse('rp_apply takes one of operator, multiplier and expression')
    else if (present(operator)) then
      held%run => operator
      held%element = plan%elements(output_side)
      c%function = c_funloc(run_on_tile)
      c%context = c_loc(held)
    else if (present(multiplier)) then
      factors = array_of(multiplier)
      associate (element => plan%elements(output_side), layout => plan%layouts(operator_side))
        if (element >= rp_complex_real32 .and. factors%element == element) then
          call check_array('the multiplier', factors, element, layout)
          c%complex_multiplier = factors%data
        else
          call check_array('the multiplier', factors, rp_real32 + mod(element, 2), layout)
          c%real_multiplier = factors%data
        end if
      end associate
    else
      source = expression // c_null_char
      c%expression = c_loc(source)
    end if
    call finish(repencil_apply(plan%handle, size(out_list), in_list, out_list, c), stat, errmsg)
  end subroutine

  !> rp_apply with an operator that is handed its values. Pass it under the name of the spectrum's type: the
  !> compiler checks it against that name, and the call checks the name against the plan.
  subroutine rp_apply_typed(plan, in, out, real32, real64, complex_real32, complex_real64, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: in(..)
    type(*), intent(inout), target :: out(..)
    procedure(rp_operator_real32), optional :: real32
    procedure(rp_operator_real64), optional :: real64
    procedure(rp_operator_complex_real32), optional :: complex_real32
    procedure(rp_operator_complex_real64), optional :: complex_real64
    include 'status.inc'
    type(c_ptr), allocatable :: in_list(:), out_list(:)
    type(c_operator) :: c
    type(held_operator), target :: held
    logical :: given(rp_real32:rp_complex_real64)

    call list_addresses(plan, input_side, input_side, fields_of(array_of(in)), fields_of(array_of(out)), in_list, &
                        out_list)
    held%element = plan%elements(output_side)
    given = [present(real32), present(real64), present(complex_real32), present(complex_real64)]
    if (count(given) /= 1) then
      call refuse('rp_apply_typed takes one operator')
    else if (findloc(given, .true., 1) - 1 + rp_real32 /= held%element) then
      call refuse('the operator takes ' // type_text(findloc(given, .true., 1) - 1 + rp_real32) // &
                  ', but the spectrum is ' // type_text(held%element))
    end if
    if (present(real32)) held%on_real32 => real32
    if (present(real64)) held%on_real64 => real64
    if (present(complex_real32)) held%on_complex_real32 => complex_real32
    if (present(complex_real64)) held%on_complex_real64 => complex_real64
    c%size = c_sizeof(c)
    c%function = c_funloc(run_on_tile)
    c%context = c_loc(held)
    call finish(repencil_apply(plan%handle, size(out_list), in_list, out_list, c), stat, errmsg)
  end subroutine

  !> Zeroed memory of the kind that the plan's transport is fastest with, for c_f_pointer. Collective.
  subroutine rp_allocate(plan, bytes, memory, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    integer(int64), intent(in) :: bytes
    type(c_ptr), intent(out) :: memory
    include 'status.inc'
    memory = c_null_ptr
    call finish(repencil_allocate(plan%handle, bytes, memory), stat, errmsg)
  end subroutine

  subroutine rp_deallocate(plan, memory, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(c_ptr), intent(in) :: memory
    include 'status.inc'
    call finish(repencil_deallocate(plan%handle, memory), stat, errmsg)
  end subroutine

end module
