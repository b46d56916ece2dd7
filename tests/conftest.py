import gc
import os
import tarfile
from pathlib import Path

import pytest

# As the command line does. With torch loaded, the collector's searches slow every test.
gc.set_threshold(200_000)


@pytest.fixture(scope="session")
def heat_pain_root(tmp_path_factory):
    archive = Path(os.environ.get("PAINNET_TEST_DATA", "")) / "heat-pain.tar.xz"
    if not archive.is_file():
        pytest.skip("PAINNET_TEST_DATA does not name a folder that holds heat-pain.tar.xz")
    folder = tmp_path_factory.mktemp("heat_pain")
    with tarfile.open(archive) as tar:
        tar.extractall(folder, filter="data")
    return folder / "heat-pain"


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture(scope="session", autouse=True)
def own_feature_cache(tmp_path_factory):
    """Tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        usual = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", str(usual / "huggingface")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_reports():
    """A report takes longer than a tiny study. A test that needs one sets this to `full`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PAINNET_REPORT", "off")
        yield


@pytest.fixture(scope="session", autouse=True)
def quick_settings():
    import quick_composition

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("painnet.config.composition.compose", quick_composition.compose)
        yield


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


def pytest_collection_finish():
    gc.freeze()  # the libraries' objects, which each full collection would search again
