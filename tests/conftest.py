import os
from pathlib import Path

import pytest
from hypothesis import settings
from support import ProjectFolder

# Keeps the compiled engine out of the developer's own cache, and shares it among test processes.
os.environ["TOOLCRIB_CACHE"] = str(Path(__file__).parent.parent / ".engine_cache")
os.environ.pop("TOOLCRIB_ENV", None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def project(tmp_path):
    return ProjectFolder(tmp_path / "project")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped here: {report.longrepr}"
    return report
