import logging
import threading
from types import SimpleNamespace

import boto3
import pytest
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

from tests.archives import write_archive


@pytest.fixture(scope="package", autouse=True)
def no_real_account():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setattr("sevir_tf.data.sevir.fetching.remote.FIRST_PAUSE_SECONDS", 0.001)
        yield


@pytest.fixture(scope="package")
def original(tmp_path_factory):
    """Three events, one for each split. Do not change it."""
    return write_archive(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="package")
def server(original, no_real_account):
    """moto on loopback, behind a layer that records each request and fails those that `fails` picks."""
    state = SimpleNamespace(requests=[], fails=lambda request: False)
    moto = DomainDispatcherApplication(create_backend_app)

    def application(environ, start_response):
        request = Request(environ)
        if state.fails(request):
            return Response(f"<Error><Code>{state.error}</Code></Error>", 500)(environ, start_response)
        response = Response.from_app(moto, environ, buffered=True)
        state.requests.append(SimpleNamespace(signed="Authorization" in request.headers, bytes=len(response.data)))
        return response(environ, start_response)

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    http = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    state.flags = {"source": "s3://mirror", "endpoint_url": f"http://127.0.0.1:{http.server_port}"}
    client = boto3.client("s3", endpoint_url=state.flags["endpoint_url"], region_name="us-east-1")
    client.create_bucket(Bucket="mirror")
    for path in original.rglob("*.*"):
        key = path.relative_to(original).as_posix()
        client.put_object(Bucket="mirror", Key=key, Body=path.read_bytes(), ACL="public-read")
    yield state
    http.shutdown()


@pytest.fixture
def bucket(server):
    server.requests.clear()
    server.error = "InternalError"
    yield server
    server.fails = lambda request: False
