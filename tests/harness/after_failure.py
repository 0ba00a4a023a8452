"""A pytest plugin: after a failed test every fixture ends, whatever its scope, and the next test gets new ones.

A failure skips the rest of a test, and with it whatever that would have undone on a shared cluster or install.
"""

import pytest

_FAILED = pytest.StashKey[bool]()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed:
        item.stash[_FAILED] = True
    return report


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_runtest_teardown(item):
    is_clean = False
    try:
        yield
        is_clean = _FAILED not in item.stash
    finally:
        if not is_clean:
            # pytest has no public way. This is what it does itself after a session's last test.
            item.session._setupstate.teardown_exact(None)
