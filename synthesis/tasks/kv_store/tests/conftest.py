import pytest


@pytest.fixture
def reopen(system):
    """Kills the store's process, and opens its folder in a new one."""

    def reopen():
        system.restart()
        return system.load("kvstore").Store(str(system.folder))

    return reopen


@pytest.fixture
def store(reopen):
    return reopen()
