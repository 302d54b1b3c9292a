    type(*), intent(in), target :: comm(..), in(..)
    type(*), intent(inout), target, asynchronous :: out(..)
    type(rp_request), intent(out), optional :: request
    include 'status.inc'
