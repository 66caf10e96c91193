"""An S3 server on loopback that can be made to fail."""

import logging
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import boto3
import pytest
from moto.core import DEFAULT_ACCOUNT_ID
from moto.s3.models import get_canned_acl, s3_backends
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

DROP = "drop"
"""A fault that hangs up halfway through the answer."""


@contextmanager
def no_real_account():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        yield


@contextmanager
def serve(*buckets):
    """Yield a server that records each request, and fails as `fails` says: with DROP, 503, or if True with `error`."""
    server = SimpleNamespace(requests=[], fails=lambda request: None, error="InternalError")
    moto = DomainDispatcherApplication(create_backend_app)

    def application(environ, start_response):
        request = Request(environ)
        if (fault := server.fails(request)) and fault != DROP:
            code, status = ("SlowDown", 503) if fault == 503 else (server.error, 500)
            return Response(f"<Error><Code>{code}</Code></Error>", status)(environ, start_response)
        response = Response.from_app(moto, environ, buffered=True)
        signed = "Authorization" in request.headers
        server.requests.append(SimpleNamespace(url=request.url, signed=signed, bytes=len(response.data)))
        body = response(environ, start_response)
        return [response.data[: len(response.data) // 2]] if fault else body

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    http = make_server("127.0.0.1", 0, application, threaded=True)
    threading.Thread(target=http.serve_forever, daemon=True).start()
    server.url = f"http://127.0.0.1:{http.server_port}"
    with no_real_account():
        client = boto3.client("s3", endpoint_url=server.url, region_name="us-east-1")
        for bucket in buckets:
            client.create_bucket(Bucket=bucket)
        try:
            yield server
        finally:
            http.shutdown()


def put(bucket, key, content):
    """Store a public object directly, which is far quicker than a request."""
    s3_backends[DEFAULT_ACCOUNT_ID]["aws"].put_object(bucket, key, content).set_acl(get_canned_acl("public-read"))
