import pytest

from tests.archives import write_archive
from tests.buckets import no_real_account, put, serve


@pytest.fixture(scope="package", autouse=True)
def quick_retries():
    with no_real_account(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("sevir_tf.data.sevir.fetching.remote.FIRST_PAUSE_SECONDS", 0.001)
        yield


@pytest.fixture(scope="package")
def original(tmp_path_factory):
    """Three events, one for each split. Do not change it."""
    return write_archive(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="package")
def server(original):
    with serve("mirror") as server:
        server.flags = {"source": "s3://mirror", "endpoint_url": server.url}
        for path in original.rglob("*.*"):
            put("mirror", path.relative_to(original).as_posix(), path.read_bytes())
        yield server


@pytest.fixture
def bucket(server):
    server.requests.clear()
    server.error = "InternalError"
    yield server
    server.fails = lambda request: False
