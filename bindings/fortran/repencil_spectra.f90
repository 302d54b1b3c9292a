! What a plan knows of its spectrum: wave numbers, weights and derivatives along an axis, and sums over the modes.
module repencil_spectra
  use repencil_plans
  implicit none

  real(real64), parameter, private :: two_pi = 2 * acos(-1.0_real64)

contains

  !> rp_wave_numbers under the name that it has in every language.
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
    type(plan_state) :: state
    type(c_layout) :: part

    state = state_of(plan)
    part = state%layouts(output_side)
    if (present(layout)) part = to_c(layout)
    allocate (numbers(entries_along(part, axis)))
    call finish(repencil_plan_wave_numbers_in(state%handle, part, part%axes - axis, numbers))
  end function

  !> For each entry of this rank's box along an axis of the field, the index of the cell that it holds, from 1.
  !> These are the box's own indices unless the field is scrambled.
  function rp_local_field_indices(plan, axis, stat, errmsg) result(indices)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    include 'status.inc'
    integer(int64), allocatable :: indices(:)
    type(plan_state) :: state

    state = state_of(plan)
    associate (part => state%layouts(input_side))
      allocate (indices(entries_along(part, axis)), source=0_int64)
      call finish(repencil_plan_local_field_indices(state%handle, part%axes - axis, indices), stat, errmsg)
    end associate
    indices = indices + 1
  end function

  !> Of a layout's box along an axis; 0 if there is no such axis, which C then refuses.
  integer(int64) function entries_along(part, axis) result(entries)
    type(c_layout), intent(in) :: part
    integer, intent(in) :: axis

    call number_from_one()
    entries = 0
    if (axis < 1 .or. axis > part%axes) return
    associate (a => part%axes + 1 - axis)
      entries = max(min(part%upper(a), part%shape(a)) - max(part%lower(a), 0_int64), 0_int64)
    end associate
  end function

  !> That layout, or else one that owns the whole spectrum.
  type(c_layout) function part_or_whole(state, layout) result(part)
    type(plan_state), intent(in) :: state
    type(rp_layout), intent(in), optional :: layout

    associate (spectrum => state%layouts(output_side))
      part = c_layout(c_sizeof(part), spectrum%axes, spectrum%shape, upper=spectrum%shape)
    end associate
    if (present(layout)) part = to_c(layout)
  end function

  !> For each global index along an axis of the spectrum, or only for those of a `layout`'s box, 2 if the mode also
  !> stands for its conjugate; else 1.
  function rp_hermitian_weights(plan, axis, stat, errmsg, layout) result(weights)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    include 'status.inc'
    type(rp_layout), intent(in), optional :: layout
    real(real64), allocatable :: weights(:)
    type(plan_state) :: state
    type(c_layout) :: part

    state = state_of(plan)
    part = part_or_whole(state, layout)
    allocate (weights(entries_along(part, axis)), source=0.0_real64)
    call finish(repencil_plan_hermitian_weights_in(state%handle, part, part%axes - axis, weights), stat, errmsg)
  end function

  !> For each such index, the factor that takes a derivative of that `order`, 1 by default, on a domain that is
  !> `size` long, 2 pi by default. For an odd order, that of the Nyquist mode is 0.
  function rp_derivative_factors(plan, axis, order, size, stat, errmsg, layout) result(factors)
    type(rp_plan), intent(in) :: plan
    integer, intent(in) :: axis
    integer, intent(in), optional :: order
    real(real64), intent(in), optional :: size
    include 'status.inc'
    type(rp_layout), intent(in), optional :: layout
    complex(real64), allocatable :: factors(:)
    type(plan_state) :: state
    type(c_layout) :: part
    integer(c_int) :: own_order
    real(real64) :: own_size

    state = state_of(plan)
    own_order = 1
    if (present(order)) own_order = order
    own_size = two_pi
    if (present(size)) own_size = size
    part = part_or_whole(state, layout)
    allocate (factors(entries_along(part, axis)), source=(0.0_real64, 0.0_real64))
    call finish(repencil_plan_derivative_factors_in(state%handle, part, part%axes - axis, own_order, own_size, &
                                                    factors), stat, errmsg)
  end function

  subroutine list_spectra(state, a, b, a_list, b_list, fields)
    type(plan_state), intent(in) :: state
    type(rp_array), intent(in) :: a, b
    type(c_ptr), allocatable, intent(out) :: a_list(:), b_list(:)
    integer(c_int), intent(out) :: fields
    a_list = addresses(state, output_side, 'the first spectrum', a)
    b_list = addresses(state, output_side, 'the second spectrum', b)
    fields = common_count('the two spectra', a_list, b_list)
  end subroutine

  !> From the spectra of u and v, the sum of real(conjg(u) * v) over all cells and fields. Collective.
  subroutine rp_parseval(plan, a, b, result, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: a(..), b(..)
    real(real64), intent(out) :: result
    include 'status.inc'
    type(plan_state) :: state
    type(c_ptr), allocatable :: a_list(:), b_list(:)
    integer(c_int) :: fields

    state = state_of(plan)
    call list_spectra(state, array_of(a), array_of(b), a_list, b_list, fields)
    call finish(repencil_parseval(state%handle, fields, a_list, b_list, result), stat, errmsg)
  end subroutine

  !> The parts of that sum by shell. Shell s, from 0, holds the modes whose wave vector has a length nearest to s
  !> times `width`, which is 1 by default. `sizes` has that of the domain along each axis, 2 pi by default.
  subroutine rp_shell_spectrum(plan, a, b, sums, width, sizes, stat, errmsg)
    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: a(..), b(..)
    real(real64), intent(out) :: sums(:)
    real(real64), intent(in), optional :: width, sizes(:)
    include 'status.inc'
    type(plan_state) :: state
    type(c_ptr), allocatable :: a_list(:), b_list(:)
    integer(c_int) :: fields, axes
    real(real64) :: own_width, own_sizes(max_axes)

    state = state_of(plan)
    call list_spectra(state, array_of(a), array_of(b), a_list, b_list, fields)
    own_width = 1
    if (present(width)) own_width = width
    own_sizes = two_pi
    if (present(sizes)) then
      axes = state%layouts(output_side)%axes
      if (size(sizes) == axes) own_sizes(axes:1:-1) = sizes
      if (size(sizes) /= axes) call refuse('sizes must have one entry for each of the axes')
    end if
    call finish(repencil_shell_spectrum(state%handle, fields, a_list, b_list, own_width, own_sizes, &
                                        size(sums, kind=int64), sums), stat, errmsg)
  end subroutine

end module
