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
    subroutine rp_operator_real32(modes, values)
      import
      type(rp_modes), intent(inout) :: modes
      real(real32), intent(inout) :: values(:, :)
    end subroutine
    subroutine rp_operator_real64(modes, values)
      import
      type(rp_modes), intent(inout) :: modes
      real(real64), intent(inout) :: values(:, :)
    end subroutine
    subroutine rp_operator_complex_real32(modes, values)
      import
      type(rp_modes), intent(inout) :: modes
      complex(real32), intent(inout) :: values(:, :)
    end subroutine
    subroutine rp_operator_complex_real64(modes, values)
      import
      type(rp_modes), intent(inout) :: modes
      complex(real64), intent(inout) :: values(:, :)
    end subroutine
  end interface

  !> One of its procedures is set.
  type :: held_operator
    procedure(rp_operator), pointer, nopass :: run => null()
    procedure(rp_operator_real32), pointer, nopass :: on_real32 => null()
    procedure(rp_operator_real64), pointer, nopass :: on_real64 => null()
    procedure(rp_operator_complex_real32), pointer, nopass :: on_complex_real32 => null()
    procedure(rp_operator_complex_real64), pointer, nopass :: on_complex_real64 => null()
    integer(c_int) :: element = 0
  end type

contains

  recursive subroutine run_operator(held, modes)
    type(held_operator), intent(in) :: held
    type(rp_modes), intent(inout), target :: modes
    logical :: filled(rp_real32:rp_complex_real64)
    integer :: i

    if (associated(held%run)) call held%run(modes)
    if (associated(held%on_real32)) call held%on_real32(modes, modes%real32)
    if (associated(held%on_real64)) call held%on_real64(modes, modes%real64)
    if (associated(held%on_complex_real32)) call held%on_complex_real32(modes, modes%complex_real32)
    if (associated(held%on_complex_real64)) call held%on_complex_real64(modes, modes%complex_real64)
    filled = [allocated(modes%real32), allocated(modes%real64), allocated(modes%complex_real32), &
              allocated(modes%complex_real64)]
    if (any(filled .neqv. [(i == held%element, i=rp_real32, rp_complex_real64)])) then
      modes%error = 'it must change the component of the spectrum''s type alone, which is ' // type_text(held%element)
    end if
  end subroutine

  recursive integer(c_int) function run_by_lines(tile, context) result(status) bind(c, name='')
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
      call run_operator(held, modes)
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
