"""Factorisations that take seconds answer a signal at once, and `check` only samples them."""

import signal
import time

import pytest

LARGE = """
patterns.p = { kind = "random", inputs = 4500, outputs = 4, count = 6000 }
train.epochs = 0
"""
STUDIES = {
    "rank": "[analysis]",
    "separable": "analysis.compute = 'separable'",
    "distance": "test.t = {}\nrecord.measures = 'weight_distance'",
}


@pytest.mark.parametrize("study", STUDIES)
def test_a_signal_stops_a_long_analysis(associator, study):
    process = associator.start("run", associator.write("x.toml", LARGE + STUDIES[study]))
    time.sleep(1.5)
    assert process.poll() is None
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=3)
    assert process.returncode == 130


def test_check_does_not_run_the_whole_analysis(associator):
    process = associator.start("check", associator.write("x.toml", LARGE + STUDIES["rank"]))
    printed, _ = process.communicate(timeout=8)
    assert "estimated" in printed
