! The description of a transform: how C reads it, and its preview.
module repencil_transforms
  use repencil_layouts
  implicit none

  !> A transform as C reads it, with all that it points to.
  type :: held_transform
    type(c_transform) :: c
    character(:), allocatable :: kinds, norm
    integer(int64), dimension(max_axes) :: shape, grid, modes, lengths
    type(c_layout) :: field, spectrum
    integer(c_int) :: line_axis, whole_axes(max_axes)
  end type

contains

  !> What such a transform would do on that many ranks, as JSON in C's numbering. It needs no MPI.
  subroutine rp_preview(json, ranks, shape, element, kinds, norm, grid, modes, line_axis, fields, options, stat, &
                        errmsg, pencils, whole_axes, lengths, scrambled_field, scrambled_spectrum)
    character(:), allocatable, intent(out) :: json
    integer, intent(in) :: ranks
    class(*), intent(in) :: shape(:)
    integer(c_int), intent(in) :: element
    character(*), intent(in), optional :: kinds, norm
    class(*), intent(in), optional :: grid(:), modes(:), whole_axes(:), lengths(:)
    integer, intent(in), optional :: line_axis, fields
    logical, intent(in), optional :: pencils, scrambled_field, scrambled_spectrum
    type(rp_options), intent(in), optional :: options
    include 'status.inc'
    type(held_transform), target :: transform
    type(held_options), target :: held
    type(c_ptr) :: text
    integer(c_int) :: status

    call hold_transform(transform, shape, kinds, norm, grid, modes, line_axis, pencils, whole_axes, lengths, &
                        scrambled_field, scrambled_spectrum)
    call hold(held, options, fields)
    status = repencil_preview(ranks, element, size(shape), transform%shape, transform%c, held%c, text)
    if (status == 0) json = from_c(text)
    call finish(status, stat, errmsg)
  end subroutine

  subroutine hold_transform(held, shape, kinds, norm, grid, modes, line_axis, pencils, whole_axes, lengths, &
                            scrambled_field, scrambled_spectrum, field, spectrum)
    type(held_transform), intent(out), target :: held
    class(*), intent(in) :: shape(:)
    character(*), intent(in), optional :: kinds, norm
    class(*), intent(in), optional :: grid(:), modes(:), whole_axes(:), lengths(:)
    integer, intent(in), optional :: line_axis
    logical, intent(in), optional :: pencils, scrambled_field, scrambled_spectrum
    type(rp_layout), intent(in), optional :: field, spectrum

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
    if (present(lengths)) then
      held%lengths = reversed('lengths', integers(lengths), size(shape))
      held%c%lengths = c_loc(held%lengths)
    end if
    if (present(whole_axes)) then
      held%whole_axes = axis_flags('whole_axes', whole_axes, size(shape))
      held%c%whole_axes = c_loc(held%whole_axes)
    end if
    if (present(pencils)) held%c%pencils = merge(1, 0, pencils)
    if (present(scrambled_field)) held%c%scrambled_field = merge(1, 0, scrambled_field)
    if (present(scrambled_spectrum)) held%c%scrambled_spectrum = merge(1, 0, scrambled_spectrum)
  end subroutine

  recursive function reversed_names(list) result(text)
    character(*), intent(in) :: list
    character(:), allocatable :: text
    text = list
    if (index(list, ',') > 0) text = reversed_names(list(index(list, ',') + 1:)) // ',' // list(:index(list, ',') - 1)
  end function

end module
