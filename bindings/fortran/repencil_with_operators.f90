! The calls that take an operator. Each may give more or fewer fields than it takes.
module repencil_with_operators
  use repencil_plans
  implicit none

contains

  !> The operator works on the spectrum just before that is stored.
  subroutine forward_with(plan, in, out, op, stat, errmsg)
    include 'call.inc'
    type(rp_op), intent(in) :: op
    call finish(execute_with(repencil_forward_with, state_of(plan), input_side, output_side, array_of(in), &
                             array_of(out), op), stat, errmsg)
  end subroutine

  !> The operator works on the spectrum just after that is loaded.
  subroutine backward_with(plan, in, out, op, stat, errmsg)
    include 'call.inc'
    type(rp_op), intent(in) :: op
    call finish(execute_with(repencil_backward_with, state_of(plan), output_side, input_side, array_of(in), &
                             array_of(out), op), stat, errmsg)
  end subroutine

  subroutine apply_with(plan, in, out, op, stat, errmsg)
    include 'call.inc'
    type(rp_op), intent(in) :: op
    call finish(apply(state_of(plan), array_of(in), array_of(out), op), stat, errmsg)
  end subroutine

  !> rp_apply with an operator that is handed its values, a line at a time. Pass it under the name of the spectrum's
  !> type: the compiler checks it against that name, and the call checks the name against the plan.
  subroutine rp_apply_typed(plan, in, out, real32, real64, complex_real32, complex_real64, stat, errmsg)
    include 'call.inc'
    procedure(rp_operator_real32), optional :: real32
    procedure(rp_operator_real64), optional :: real64
    procedure(rp_operator_complex_real32), optional :: complex_real32
    procedure(rp_operator_complex_real64), optional :: complex_real64
    type(held_operator) :: held

    if (present(real32)) held%on_real32 => real32
    if (present(real64)) held%on_real64 => real64
    if (present(complex_real32)) held%on_complex_real32 => complex_real32
    if (present(complex_real64)) held%on_complex_real64 => complex_real64
    call apply_with(plan, in, out, line_operator(held), stat, errmsg)
  end subroutine

  !> Backward, `op` on the fields, forward. `before` works on the spectra that are read, and gives `inputs` of them
  !> to the product. `after` takes `outputs` spectra from the product, and gives those that are written.
  subroutine rp_apply_product(plan, in, out, op, before, inputs, outputs, after, stat, errmsg)
    include 'call.inc'
    type(rp_op), intent(in) :: op
    type(rp_op), intent(in), optional :: before, after
    integer, intent(in), optional :: inputs, outputs
    type(plan_state) :: state
    type(c_ptr), allocatable :: in_list(:), out_list(:)
    type(held_op), target :: on_field, held_before, held_after
    type(c_product_ends) :: ends

    state = state_of(plan)
    call list_addresses(state, output_side, output_side, array_of(in), array_of(out), in_list, out_list)
    call hold_op(on_field, op, 'the field', state%elements(input_side), state%layouts(input_side))
    ends%size = c_sizeof(ends)
    if (present(inputs)) ends%inputs = inputs
    if (present(outputs)) ends%outputs = outputs
    if (present(before)) then
      call hold_on_spectrum(held_before, before, state)
      ends%before = c_loc(held_before%c)
    end if
    if (present(after)) then
      call hold_on_spectrum(held_after, after, state)
      ends%after = c_loc(held_after%c)
    end if
    call finish(repencil_product(state%handle, size(in_list), in_list, size(out_list), out_list, on_field%c, ends), &
                stat, errmsg)
  end subroutine

  !> Runs a tile operator on this rank's part of a stored spectrum, or of a stack of them. Not collective.
  subroutine rp_each_tile(plan, spectra, op, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(inout), target :: spectra(..)
    type(rp_op), intent(in) :: op
    include 'status.inc'
    type(plan_state) :: state
    type(rp_array) :: stack
    type(c_ptr), allocatable :: list(:)
    type(held_op), target :: held
    type(c_tile) :: tile
    integer(c_int) :: status

    state = state_of(plan)
    stack = array_of(spectra)
    list = addresses(state, output_side, 'the spectrum', stack)
    if (.not. is_tile_operator(op)) call refuse('rp_each_tile takes a tile operator')
    call hold_on_spectrum(held, op, state)
    if (stack%element /= state%elements(output_side)) call refuse('rp_each_tile takes one array, not a list')
    if (size(list) == 0) call refuse('the stack of spectra is empty')
    status = refusal()
    if (status == 0) status = repencil_spectrum_tile(state%handle, list(1), tile)
    if (status == 0) then
      tile%fields = size(list)
      tile%field_stride = stack%strides(tile%axes + 1) / stack%element_bytes
      status = run_by_blocks(tile, held%c%context)
      if (refusal() /= 0) status = rp_operator_failed
    end if
    call finish(status, stat, errmsg)
  end subroutine

  !> Raises a pending refusal on this rank alone, by a C call that cannot fail otherwise.
  integer(c_int) function refusal() result(status)
    type(c_layout) :: layout
    layout = c_layout(c_sizeof(layout), axes=1, shape=1)
    status = repencil_layout_complete(layout)
  end function

end module
