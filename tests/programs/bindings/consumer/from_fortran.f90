program from_fortran
    use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_null_char
    use hwtally_marker
    implicit none

    interface
        subroutine touch(pages) bind(c)
            import :: c_int
            integer(c_int), value :: pages
        end subroutine
        subroutine touch_on_another_thread(pages) bind(c)
            import :: c_int
            integer(c_int), value :: pages
        end subroutine
        subroutine solve_in_c(pages) bind(c)
            import :: c_int
            integer(c_int), value :: pages
        end subroutine
    end interface

    character(2000) :: padded = 'solve'
    character(20) :: event
    integer :: status, i
    integer(c_int64_t) :: calls
    double precision :: seconds, values(4) = -1

    print *, 'active', hwtally_marker_is_active()
    call hwtally_marker_register(padded)
    call solve_in_c(700)
    call hwtally_marker_reset('solve ')

    call hwtally_marker_start(padded)
    call touch(1000)
    call hwtally_marker_stop('solve'//c_null_char)
    call solve_in_c(2000)

    call hwtally_marker_read(padded, calls, seconds, values, 1, status)
    print *, 'read', status, calls, seconds > 0, nint(values(1)), nint(values(2))
    do i = 0, 3
        call hwtally_marker_event_name(i, event)
        print *, 'event'//achar(iachar('0') + i), ' ', event
    end do

    call hwtally_marker_start_process('all threads  ')
    call touch_on_another_thread(5000)
    call hwtally_marker_stop_process('all threads')

    call hwtally_marker_start(repeat('n', 1024)//' ')
    call hwtally_marker_stop(repeat('n', 1024))
    call hwtally_marker_start(repeat('n', 1025), status)
    print *, 'long', status
    call hwtally_marker_start('   ', status)
    print *, 'blank', status
    call hwtally_marker_stop('solve', status=status)
    print *, 'stopped', status
    call hwtally_marker_read('solve', values=values, status=status)
    print *, 'unsized', status
    call hwtally_marker_next_group(status)
    print *, 'next', status
end program
