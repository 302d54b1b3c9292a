! Hands a tile to a Fortran subroutine where it lies, as arrays values(i, j, field).
module repencil_tiles
  use repencil_base
  implicit none

  !> Where the values of one call of a tile operator lie. Index i runs through neighbours in memory. Index j runs
  !> along the plan's line_axis if the tile has one, and else along some other axis.
  type :: rp_tile
    character(:), allocatable :: error  !< Set it to fail the call on all ranks.
    ! The rest is in C's order of axes, counted from 1.
    type(c_tile), private :: c
    integer(int64), private :: extents(2) = 1
    integer(int64), private :: steps(max_axes) = 0  !< How many i make one step along an axis that i runs through.
    integer, private :: j_axis = 0
    integer(int64), private :: at(max_axes) = 0     !< Where the values start within `c`.
  contains
    procedure, private :: all_numbers, numbers_at, all_cells, cells_at
    generic :: k => all_numbers, numbers_at
    generic :: cell => all_cells, cells_at
    procedure :: norm2 => sum_of_squares, along
  end type

  abstract interface
    subroutine rp_tile_real32(tile, values, context)
      import
      type(rp_tile), intent(inout) :: tile
      real(real32), intent(inout) :: values(:, :, :)
      class(*), intent(inout) :: context
    end subroutine
    subroutine rp_tile_real64(tile, values, context)
      import
      type(rp_tile), intent(inout) :: tile
      real(real64), intent(inout) :: values(:, :, :)
      class(*), intent(inout) :: context
    end subroutine
    subroutine rp_tile_complex_real32(tile, values, context)
      import
      type(rp_tile), intent(inout) :: tile
      complex(real32), intent(inout) :: values(:, :, :)
      class(*), intent(inout) :: context
    end subroutine
    subroutine rp_tile_complex_real64(tile, values, context)
      import
      type(rp_tile), intent(inout) :: tile
      complex(real64), intent(inout) :: values(:, :, :)
      class(*), intent(inout) :: context
    end subroutine
  end interface

  !> One of its procedures is set.
  type :: tile_function
    procedure(rp_tile_real32), pointer, nopass :: on_real32 => null()
    procedure(rp_tile_real64), pointer, nopass :: on_real64 => null()
    procedure(rp_tile_complex_real32), pointer, nopass :: on_complex_real32 => null()
    procedure(rp_tile_complex_real64), pointer, nopass :: on_complex_real64 => null()
    class(*), pointer :: context => null()
  end type

  !> Index i takes in further axes until it is this long, which is enough to fill vectors.
  integer, parameter, private :: long_enough = 32

contains

  recursive integer(c_int) function run_by_blocks(c, context) result(status) bind(c, name='')
    type(c_tile), intent(in) :: c
    type(c_ptr), value :: context
    type(tile_function), pointer :: user
    type(rp_tile) :: tile
    integer(int64) :: strides(3)
    integer, target :: no_context
    class(*), pointer :: own_context

    status = 0
    if (any(c%shape(:c%axes) <= 0)) return
    call c_f_pointer(context, user)
    no_context = 0
    own_context => no_context
    if (associated(user%context)) own_context => user%context
    call first_block(tile, c, strides)
    do
      call run_on_block(user, tile, strides, own_context)
      if (allocated(tile%error)) then
        call refuse(tile%error)
        return
      end if
      if (.not. next_block(tile)) return
    end do
  end function

  !> Chooses the axes that i and j run through, and gives the strides of i, j and the field.
  pure subroutine first_block(tile, c, strides)
    type(rp_tile), intent(out) :: tile
    type(c_tile), intent(in) :: c
    integer(int64), intent(out) :: strides(3)
    logical :: free(c%axes)
    integer :: axis

    tile%c = c
    tile%j_axis = c%line_axis + 1
    strides = [1_int64, 1_int64, c%field_stride]
    free = c%shape(:c%axes) > 1 .and. [(axis /= tile%j_axis, axis=1, c%axes)]
    do while (any(free) .and. tile%extents(1) < long_enough)
      axis = minloc(c%strides(:c%axes), 1, free)
      if (tile%extents(1) == 1) strides(1) = c%strides(axis)
      if (c%strides(axis) /= strides(1) * tile%extents(1)) exit
      tile%steps(axis) = tile%extents(1)
      tile%extents(1) = tile%extents(1) * c%shape(axis)
      free(axis) = .false.
    end do
    if (tile%j_axis == 0) tile%j_axis = minloc(c%strides(:c%axes), 1, free)
    if (tile%j_axis == 0) return
    tile%extents(2) = c%shape(tile%j_axis)
    strides(2) = c%strides(tile%j_axis)
  end subroutine

  !> Steps along the remaining axes; false after the last block.
  recursive logical function next_block(tile)
    type(rp_tile), intent(inout) :: tile
    integer :: axis

    next_block = .true.
    do axis = tile%c%axes, 1, -1
      if (tile%steps(axis) > 0 .or. axis == tile%j_axis) cycle
      tile%at(axis) = tile%at(axis) + 1
      if (tile%at(axis) < tile%c%shape(axis)) return
      tile%at(axis) = 0
    end do
    next_block = .false.
  end function

  recursive subroutine run_on_block(user, tile, strides, context)
    type(tile_function), intent(in) :: user
    type(rp_tile), intent(inout) :: tile
    integer(int64), intent(in) :: strides(3)
    class(*), intent(inout) :: context
    real(real32), pointer :: r32(:, :, :)
    real(real64), pointer :: r64(:, :, :)
    complex(real32), pointer :: c32(:, :, :)
    complex(real64), pointer :: c64(:, :, :)
    integer(int64) :: extents(3), offset

    extents = [tile%extents, int(tile%c%fields, int64)]
    offset = sum(tile%at(:tile%c%axes) * tile%c%strides(:tile%c%axes))
    if (associated(user%on_real32)) then
      call point(r32, shifted(tile%c%values, 4 * offset), extents, strides)
      call user%on_real32(tile, r32, context)
    else if (associated(user%on_real64)) then
      call point(r64, shifted(tile%c%values, 8 * offset), extents, strides)
      call user%on_real64(tile, r64, context)
    else if (associated(user%on_complex_real32)) then
      call point(c32, shifted(tile%c%values, 8 * offset), extents, strides)
      call user%on_complex_real32(tile, c32, context)
    else
      call point(c64, shifted(tile%c%values, 16 * offset), extents, strides)
      call user%on_complex_real64(tile, c64, context)
    end if
  end subroutine

  !> The place of a caller's axis in the C tile. An axis that does not exist fails the operator.
  recursive integer function c_axis(tile, axis)
    type(rp_tile), intent(in) :: tile
    integer, intent(in) :: axis
    c_axis = tile%c%axes + 1 - min(max(axis, 1), tile%c%axes)
    if (axis < 1 .or. axis > tile%c%axes) call refuse('the tile has no axis ' // shape_text([int(axis, int64)]))
  end function

  !> For each i, the place of values(i, j, :) along axis `a` of the C tile, from 1.
  recursive function places(tile, a, j)
    type(rp_tile), intent(in) :: tile
    integer, intent(in) :: a, j
    integer(int64) :: places(tile%extents(1)), i

    places = tile%at(a) + 1
    if (j < 1 .or. j > tile%extents(2)) then
      call refuse('j is ' // shape_text([int(j, int64)]) // ', but the values end at ' // shape_text(tile%extents(2:)))
    else if (a == tile%j_axis) then
      places = j
    else if (tile%steps(a) > 0) then
      places = [(mod(i / tile%steps(a), tile%c%shape(a)) + 1, i=0, tile%extents(1) - 1)]
    end if
  end function

  !> For each i and j, the entry of a table that covers axis `a` of the C tile.
  recursive function spread_out(tile, a, table) result(entries)
    type(rp_tile), intent(in) :: tile
    integer, intent(in) :: a
    real(real64), intent(in) :: table(:)
    real(real64) :: entries(tile%extents(1), tile%extents(2))
    integer(int64) :: j

    entries(:, 1) = table(places(tile, a, 1))
    do j = 2, tile%extents(2)
      if (a == tile%j_axis) then
        entries(:, j) = table(j)
      else
        entries(:, j) = entries(:, 1)
      end if
    end do
  end function

  recursive function numbers_of(tile, a) result(table)
    type(rp_tile), intent(in) :: tile
    integer, intent(in) :: a
    real(real64) :: table(tile%c%shape(a))
    integer(int64), pointer :: numbers(:)
    call c_f_pointer(tile%c%wave_numbers(a), numbers, [tile%c%shape(a)])
    table = real(numbers, real64)
  end function

  !> The wave numbers along an axis, for each i and j.
  recursive function all_numbers(tile, axis) result(k)
    class(rp_tile), intent(in) :: tile
    integer, intent(in) :: axis
    real(real64) :: k(tile%extents(1), tile%extents(2))
    k = spread_out(tile, c_axis(tile, axis), numbers_of(tile, c_axis(tile, axis)))
  end function

  recursive function numbers_at(tile, axis, j) result(k)
    class(rp_tile), intent(in) :: tile
    integer, intent(in) :: axis, j
    real(real64) :: k(tile%extents(1))
    associate (table => numbers_of(tile, c_axis(tile, axis)))
      k = table(places(tile, c_axis(tile, axis), j))
    end associate
  end function

  !> The global indices along an axis, from 1, for each i and j.
  recursive function all_cells(tile, axis) result(cells)
    class(rp_tile), intent(in) :: tile
    integer, intent(in) :: axis
    integer(int64) :: cells(tile%extents(1), tile%extents(2))
    integer :: j

    cells(:, 1) = cells_at(tile, axis, 1)
    do j = 2, size(cells, 2)
      cells(:, j) = cells(:, j - 1) + merge(1, 0, c_axis(tile, axis) == tile%j_axis)
    end do
  end function

  recursive function cells_at(tile, axis, j) result(cells)
    class(rp_tile), intent(in) :: tile
    integer, intent(in) :: axis, j
    integer(int64) :: cells(tile%extents(1))
    cells = tile%c%lower(c_axis(tile, axis)) + places(tile, c_axis(tile, axis), j)
  end function

  !> The sum of the squared wave numbers over the transformed axes, for each i and j.
  recursive function sum_of_squares(tile) result(squares)
    class(rp_tile), intent(in) :: tile
    real(real64) :: squares(tile%extents(1), tile%extents(2))
    integer :: a

    squares = 0
    do a = 1, tile%c%axes
      if (tile%c%transformed(a) /= 0) squares = squares + spread_out(tile, a, numbers_of(tile, a)**2)
    end do
  end function

  !> For each i and j, the entry of a table that has one for each global index along an axis.
  recursive function along(tile, axis, table) result(entries)
    class(rp_tile), intent(in) :: tile
    integer, intent(in) :: axis
    real(real64), intent(in) :: table(:)
    real(real64) :: entries(tile%extents(1), tile%extents(2))
    integer :: a

    a = c_axis(tile, axis)
    if (size(table) >= tile%c%lower(a) + tile%c%shape(a)) then
      entries = spread_out(tile, a, table(tile%c%lower(a) + 1:))
    else
      entries = 0
      call refuse('a table of ' // shape_text([size(table, kind=int64)]) // ' entries is too short for axis ' // &
                  shape_text([int(axis, int64)]))
    end if
  end function

end module
