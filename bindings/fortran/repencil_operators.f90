! Hands the tiles of rp_apply to a Fortran subroutine, one line at a time.
module repencil_operators
  use repencil_base
  implicit none

  !> A line of modes: the whole of the plan's line_axis if it has one. Of the four arrays of values, which
  !> are indexed by mode and field, the one of the spectrum's type is allocated.
  type :: rp_modes
    integer(int64), allocatable :: k(:, :)  !< The wave numbers, by axis and mode.
    real(real64), allocatable :: norm2(:)   !< Their sum of squares over the transformed axes.
    real(real32), allocatable :: real32(:, :)
    real(real64), allocatable :: real64(:, :)
    complex(real32), allocatable :: complex_real32(:, :)
    complex(real64), allocatable :: complex_real64(:, :)
    character(:), allocatable :: error      !< Set it to fail the call on all ranks.
  end type

  abstract interface
    subroutine rp_operator(modes)
      import
      type(rp_modes), intent(inout) :: modes
    end subroutine
  end interface

  type :: held_operator
    procedure(rp_operator), pointer, nopass :: run
    integer(c_int) :: element
  end type

contains

  recursive integer(c_int) function run_on_tile(tile, context) result(status) bind(c, name='')
    type(c_tile), intent(in) :: tile
    type(c_ptr), value :: context
    type(held_operator), pointer :: held
    type(rp_modes) :: modes
    integer(int64), pointer :: numbers(:)
    integer(int64) :: line, rest, offset, n
    integer :: inner, axis

    call c_f_pointer(context, held)
    inner = tile%line_axis + 1
    if (inner == 0) inner = max(1, minloc(tile%strides(:tile%axes), 1, tile%shape(:tile%axes) > 1))
    n = tile%shape(inner)
    allocate (modes%k(tile%axes, n), modes%norm2(n))
    status = 0
    do line = 0, product(tile%shape(:tile%axes)) / n - 1
      rest = line
      offset = 0
      modes%norm2 = 0
      do axis = tile%axes, 1, -1
        call c_f_pointer(tile%wave_numbers(axis), numbers, [tile%shape(axis)])
        associate (k => modes%k(tile%axes + 1 - axis, :))
          if (axis == inner) then
            k = numbers
          else
            k = numbers(mod(rest, size(numbers, kind=int64)) + 1)
            offset = offset + mod(rest, size(numbers, kind=int64)) * tile%strides(axis)
            rest = rest / size(numbers)
          end if
          if (tile%transformed(axis) /= 0) modes%norm2 = modes%norm2 + real(k, real64)**2
        end associate
      end do
      call copy(.true.)
      call held%run(modes)
      if (allocated(modes%error)) then
        call refuse(modes%error)
        return
      end if
      call copy(.false.)
    end do

  contains

    !> A Fortran pointer cannot take on the tile's strides, so the line is copied while it is in cache.
    recursive subroutine copy(load)
      logical, intent(in) :: load
      real(real32), pointer :: r32(:)
      real(real64), pointer :: r64(:)
      complex(real32), pointer :: c32(:)
      complex(real64), pointer :: c64(:)
      integer(int64) :: field, a, z, step

      step = max(tile%strides(inner), 1_int64)
      do field = 1, tile%fields
        a = offset + (field - 1) * tile%field_stride + 1
        z = a + (n - 1) * step
        select case (held%element)
        case (rp_real32)
          if (.not. allocated(modes%real32)) allocate (modes%real32(n, tile%fields))
          call c_f_pointer(tile%values, r32, [z])
          if (load) modes%real32(:, field) = r32(a:z:step)
          if (.not. load) r32(a:z:step) = modes%real32(:, field)
        case (rp_real64)
          if (.not. allocated(modes%real64)) allocate (modes%real64(n, tile%fields))
          call c_f_pointer(tile%values, r64, [z])
          if (load) modes%real64(:, field) = r64(a:z:step)
          if (.not. load) r64(a:z:step) = modes%real64(:, field)
        case (rp_complex_real32)
          if (.not. allocated(modes%complex_real32)) allocate (modes%complex_real32(n, tile%fields))
          call c_f_pointer(tile%values, c32, [z])
          if (load) modes%complex_real32(:, field) = c32(a:z:step)
          if (.not. load) c32(a:z:step) = modes%complex_real32(:, field)
        case default
          if (.not. allocated(modes%complex_real64)) allocate (modes%complex_real64(n, tile%fields))
          call c_f_pointer(tile%values, c64, [z])
          if (load) modes%complex_real64(:, field) = c64(a:z:step)
          if (.not. load) c64(a:z:step) = modes%complex_real64(:, field)
        end select
      end do
    end subroutine

  end function

end module
