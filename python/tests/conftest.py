import os
import subprocess
import sys

import pytest
import s3_server


@pytest.fixture(scope="session", autouse=True)
def no_ambient_settings():
    """No test may reach an account or a proxy that the machine happens to know."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("AWS_", "LOADGATE_")) or name.upper().endswith("_PROXY"):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def endpoint(no_ambient_settings):
    with s3_server.serve() as endpoint:
        yield endpoint


@pytest.fixture
def command():
    """The `loadgate` command that is installed with the module."""

    def run(*arguments, **options):
        path = os.path.join(os.path.dirname(sys.executable), "loadgate")
        return subprocess.run([path, *arguments], capture_output=True, text=True, timeout=120, check=False, **options)

    return run
