    type(rp_plan), intent(in) :: plan
    type(*), intent(in), target :: in(..)
    type(*), intent(inout), target :: out(..)
    include 'status.inc'
