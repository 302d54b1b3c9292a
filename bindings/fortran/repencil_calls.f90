! Checks the arrays of a call against what is known of its plan, and passes them to C.
module repencil_calls
  use repencil_any_operator
  implicit none

  !> All that an rp_plan holds. Built programs have set aside its bytes, so it cannot grow.
  type, bind(c) :: plan_state
    type(c_ptr) :: handle = c_null_ptr
    type(c_layout) :: layouts(0:2)
    integer(c_int) :: elements(0:1) = 0
    logical(c_bool) :: halo = .false.
  end type

  integer(c_int), parameter :: forward = 0, backward = 1

contains

  !> Keeps what each call checks its arrays against.
  subroutine settle(plan, status, stat, errmsg)
    type(plan_state), intent(inout) :: plan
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

  !> The addresses of the fields of an argument, which is refused unless they fit that side of the plan.
  function addresses(plan, side, what, argument)
    type(plan_state), intent(in) :: plan
    integer(c_int), intent(in) :: side
    character(*), intent(in) :: what
    type(rp_array), intent(in) :: argument
    type(c_ptr), allocatable :: addresses(:)
    type(rp_array), allocatable :: fields(:)
    integer :: i

    call number_from_one()
    fields = fields_of(argument, plan%layouts(side)%axes)
    do i = 1, size(fields)
      call check_array(what, fields(i), plan%elements(side), plan%layouts(side))
    end do
    addresses = fields%data
  end function

  !> Those of both arguments of a call that goes from side `from` to side `to`.
  subroutine list_addresses(plan, from, to, in, out, in_list, out_list)
    type(plan_state), intent(in) :: plan
    integer(c_int), intent(in) :: from, to
    type(rp_array), intent(in) :: in, out
    type(c_ptr), allocatable, intent(out) :: in_list(:), out_list(:)
    type(rp_array), allocatable :: fields(:)

    out_list = addresses(plan, to, trim(merge('the array ', 'the output', plan%halo)), out)
    fields = fields_of(in, 0)
    if (fields(1)%mark /= in_place_mark) then
      in_list = addresses(plan, from, 'the input', in)
      return
    end if
    in_list = out_list
    if (from /= to .and. .not. plan%halo) call check_room(plan, from, to, fields_of(out, plan%layouts(to)%axes))
  end subroutine

  !> Refuses the outputs of a call in place unless each can also hold its input.
  subroutine check_room(plan, from, to, out)
    type(plan_state), intent(in) :: plan
    integer(c_int), intent(in) :: from, to
    type(rp_array), intent(in) :: out(:)
    integer(int64) :: needed
    integer :: i

    do i = 1, size(out)
      if (count_of(out(i)) < 0) cycle
      needed = plan%layouts(from)%count * out(i)%element_bytes
      if (plan%elements(from) > plan%elements(to)) needed = needed * 2
      if (plan%elements(from) < plan%elements(to)) needed = needed / 2
      if (.not. is_dense(out(i)) .or. count_of(out(i)) * out(i)%element_bytes < needed) then
        call refuse('in place, the array must be contiguous and hold the ' // shape_text([needed]) // &
                    ' bytes of the input')
      end if
    end do
  end subroutine

  !> The count of two lists that must be equally long; `what` names both.
  integer(c_int) function common_count(what, a, b)
    character(*), intent(in) :: what
    type(c_ptr), intent(in) :: a(:), b(:)
    common_count = min(size(a), size(b))
    if (size(a) /= size(b)) call refuse(what // ' differ in their number of fields')
  end function

  integer(c_int) function execute(plan, direction, in, out, request) result(status)
    type(plan_state), intent(in) :: plan
    integer(c_int), intent(in) :: direction
    type(rp_array), intent(in) :: in, out
    type(rp_request), intent(inout), target, optional :: request
    type(c_ptr), allocatable :: in_list(:), out_list(:)

    call list_addresses(plan, direction, 1 - direction, in, out, in_list, out_list)
    status = repencil_execute(plan%handle, direction, common_count('the input and the output', in_list, out_list), &
                              in_list, out_list, address_of(request))
  end function

  integer(c_int) function exchange_halo(plan, direction, array, request) result(status)
    type(plan_state), intent(in) :: plan
    integer(c_int), intent(in) :: direction
    type(rp_array), intent(in) :: array
    type(rp_request), intent(inout), optional :: request
    if (.not. plan%halo) call refuse('only a halo plan can fill or accumulate')
    status = execute(plan, direction, rp_array(mark=in_place_mark), array, request)
  end function

  subroutine hold_on_spectrum(held, op, plan)
    type(held_op), intent(out), target :: held
    type(rp_op), intent(in) :: op
    type(plan_state), intent(in) :: plan
    call hold_op(held, op, 'the spectrum', plan%elements(output_side), plan%layouts(operator_side))
  end subroutine

  !> Runs a C function that goes from side `from` to side `to`, with an operator on the spectrum.
  integer(c_int) function execute_with(run, plan, from, to, in, out, op) result(status)
    procedure(c_call_with_operator) :: run
    type(plan_state), intent(in) :: plan
    integer(c_int), intent(in) :: from, to
    type(rp_array), intent(in) :: in, out
    type(rp_op), intent(in) :: op
    type(c_ptr), allocatable :: in_list(:), out_list(:)
    type(held_op), target :: held

    call list_addresses(plan, from, to, in, out, in_list, out_list)
    call hold_on_spectrum(held, op, plan)
    status = run(plan%handle, size(in_list), in_list, size(out_list), out_list, held%c)
  end function

  integer(c_int) function apply(plan, in, out, op) result(status)
    type(plan_state), intent(in) :: plan
    type(rp_array), intent(in) :: in, out
    type(rp_op), intent(in) :: op
    status = execute_with(repencil_apply_with, plan, input_side, input_side, in, out, op)
  end function

end module
