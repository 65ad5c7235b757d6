"""Which cases run. With QPSVM_THOROUGH=1 all do, as do all of a file that is named to pytest.

Otherwise each test runs a fixed sample of its cases. `@pytest.mark.slow(keep=N)` sets the sample's
size, which may be 0. A test's own mark takes the place of its module's.
"""

import gc
import os
from collections import defaultdict

import pytest

USUAL_SAMPLE = 3
"""So many cases run of a test that has no mark."""


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Keep the garbage collector off the imported modules, which it would scan again and again."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.hookimpl(trylast=True)  # after -k, so that the sample is of the cases that it selects
def pytest_collection_modifyitems(session, config, items):
    if os.environ.get("QPSVM_THOROUGH"):
        return
    cases_by_test = defaultdict(list)
    for item in items:
        if not session.isinitpath(item.path):
            cases_by_test[item.nodeid.partition("[")[0]].append(item)
    left_out = [case for cases in cases_by_test.values() for case in _beyond_sample(cases)]
    config.hook.pytest_deselected(items=left_out)
    gone = set(left_out)
    items[:] = [item for item in items if item not in gone]


def _beyond_sample(cases):
    """Return the cases of one test that are not in its sample, which is spread evenly over them."""
    mark = cases[0].get_closest_marker("slow")
    size = mark.kwargs["keep"] if mark else USUAL_SAMPLE
    sample = {(2 * k + 1) * len(cases) // (2 * size) for k in range(size)}
    return [case for place, case in enumerate(cases) if place not in sample]
