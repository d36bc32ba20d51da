import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from references import References

# A shell's background job ignores Ctrl-C, and so would the programs that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets. Tests that use it skip where $LBT_HARNESS_DATA is unset, but never in CI."""
    if "LBT_HARNESS_DATA" not in os.environ and not os.environ.get("LBT_HARNESS_NO_SKIPS"):
        pytest.skip("set LBT_HARNESS_DATA to a folder of real data sets")
    return Path(os.environ["LBT_HARNESS_DATA"])


@pytest.fixture(scope="session")
def references(tmp_path_factory):
    """What the authors' code of the five joint methods gave on seeded weights. It skips as `data` does."""
    if "LBT_HARNESS_NETWORKS" not in os.environ and not os.environ.get("LBT_HARNESS_NO_SKIPS"):
        pytest.skip("set LBT_HARNESS_NETWORKS to the folder of the networks' reference data")
    return References(Path(os.environ["LBT_HARNESS_NETWORKS"]), tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LBT_HARNESS_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
