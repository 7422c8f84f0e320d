"""Here `associator` is the package, so the command has another name."""

import pytest


@pytest.fixture
def command(associator, monkeypatch):
    monkeypatch.chdir(associator.folder)
    return associator
