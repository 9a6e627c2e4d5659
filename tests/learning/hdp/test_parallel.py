import sys
import threading

import pytest

from streamer.learning.hdp import parallel


def test_an_error_in_one_chain_stops_the_others(monkeypatch):
    monkeypatch.setattr(parallel, "_cores", lambda: 2)
    running = threading.Event()

    def endless(advance):
        while True:
            running.set()
            advance(0.0)

    def interrupted(advance):
        running.wait()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        parallel.run_chains([endless, interrupted], parallel.MIN_FRAMES, progress=False)


@pytest.mark.parametrize(("terminal", "wanted"), [(True, True), (True, False), (False, True)])
def test_the_bar_is_drawn_only_on_a_terminal(terminal, wanted, monkeypatch, capsys):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    parallel.run_chains([lambda advance: advance(1.0)], 1, progress=wanted)
    out, err = capsys.readouterr()
    assert (out, "Fitting" in err) == ("", terminal and wanted)
