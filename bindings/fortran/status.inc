    integer(c_int), intent(out), optional :: stat
    character(*, c_char), intent(inout), optional :: errmsg
