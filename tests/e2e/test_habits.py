"""What people type who are used to perf."""

import os
import pty

import pytest


@pytest.mark.parametrize(
    ("words", "status", "hint"),
    [
        ("record true", 2, "hwtally profile"),
        ("list", 2, "hwtally events"),
        ("stat -g FLOP_DP true", 125, "did you mean FLOPS_DP?"),
        ("stat -t 100 true", 0, "write -t 100ms"),
    ],
)
def test_a_near_miss_gets_a_hint(served, words, status, hint):
    assert hint in served.run(*words.split(), status=status).stderr


def test_a_period_with_a_unit_needs_no_hint(served):
    assert "100ms" not in served.run("stat", "-t", "100s", "true").stderr


def test_a_count_without_an_end_says_so_on_a_terminal(served):
    master, terminal = pty.openpty()
    script = f"sleep 0.5 & exec {served.prefix}/bin/hwtally stat -p $! 2>"
    assert "Ctrl-C" not in served.execute("sh", "-c", script + "&1").stdout
    served.execute("sh", "-c", script + os.ttyname(terminal))
    os.set_blocking(master, False)
    assert b"counting until the process ends, or until Ctrl-C" in os.read(master, 1000)
    os.close(master)
    os.close(terminal)
