import pytest
from process_support import Bench

from toolcrib.sandbox.process.levels import choose


def _bench(project, level):
    if fault := choose(level).fault:
        pytest.skip(fault)
    return Bench(project, level)


@pytest.fixture(params=["bubblewrap", "landlock"])
def confined(request, project):
    return _bench(project, request.param)


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def each_level(request, project):
    return _bench(project, request.param)


@pytest.fixture
def bench(project):
    """For what does not depend on the level."""
    return _bench(project, "auto")
