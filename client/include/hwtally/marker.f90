! Markers for Fortran; <hwtally/marker.h> describes the calls. Link with `pkg-config hwtally-marker`.
!
! Trailing blanks are no part of a name. status is what the C function returns: negative for a failure.
! The module holds only interfaces. For another compiler than the one that built hwtally, compile this file
! to get its hwtally_marker.mod; no object file is needed.
module hwtally_marker
    use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_int, c_int64_t
    implicit none
    private
    public :: hwtally_marker_start, hwtally_marker_stop, hwtally_marker_start_process, &
              hwtally_marker_stop_process, hwtally_marker_register, hwtally_marker_reset, &
              hwtally_marker_read, hwtally_marker_event_name, hwtally_marker_next_group, &
              hwtally_marker_is_active, hwtally_marker_declare, hwtally_marker_declare_sp

    interface
        subroutine hwtally_marker_start(name, status)
            import :: c_int
            character(*), intent(in) :: name
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_stop(name, status)
            import :: c_int
            character(*), intent(in) :: name
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_start_process(name, status)
            import :: c_int
            character(*), intent(in) :: name
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_stop_process(name, status)
            import :: c_int
            character(*), intent(in) :: name
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_register(name, status)
            import :: c_int
            character(*), intent(in) :: name
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_reset(name, status)
            import :: c_int
            character(*), intent(in) :: name
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_declare(name, flops, bytes, status)
            import :: c_int, c_double
            character(*), intent(in) :: name
            real(c_double), intent(in) :: flops, bytes
            integer(c_int), intent(out), optional :: status
        end subroutine

        subroutine hwtally_marker_declare_sp(name, flops, bytes, status)
            import :: c_int, c_double
            character(*), intent(in) :: name
            real(c_double), intent(in) :: flops, bytes
            integer(c_int), intent(out), optional :: status
        end subroutine

        ! Fills the first capacity elements of values, at most. On success, status is the number of events.
        subroutine hwtally_marker_read(name, calls, seconds, values, capacity, status)
            import :: c_double, c_int, c_int64_t
            character(*), intent(in) :: name
            integer(c_int64_t), intent(out), optional :: calls
            real(c_double), intent(out), optional :: seconds
            real(c_double), intent(inout), optional :: values(*)
            integer(c_int), intent(in), optional :: capacity
            integer(c_int), intent(out), optional :: status
        end subroutine

        ! Events are numbered from 1. Past the last, name is blank.
        subroutine hwtally_marker_event_name(index, name)
            import :: c_int
            integer(c_int), intent(in) :: index
            character(*), intent(out) :: name
        end subroutine

        subroutine hwtally_marker_next_group(status)
            import :: c_int
            integer(c_int), intent(out), optional :: status
        end subroutine

        function hwtally_marker_is_active() result(is_active)
            import :: c_bool
            logical(c_bool) :: is_active
        end function
    end interface
end module
