! How the test programs judge: the first check that fails ends the job with its name.
module checks
  implicit none
contains
  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    write (0, '(2a)') 'failed: ', what
    error stop 1
  end subroutine
end module
