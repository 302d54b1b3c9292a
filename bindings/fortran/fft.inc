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
