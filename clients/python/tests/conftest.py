import json
import os
import urllib.error
import urllib.request

import pytest


@pytest.fixture(scope="session")
def stage():
    """Return a function that sends the stage a request. See clients/scenarios/README.md."""
    url = os.environ.get("PGREACTIVE_STAGE")
    assert url, "run these tests with `make test-client-python`"
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(**request):
        try:
            with opener.open(url, json.dumps(request).encode()) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            pytest.fail(error.read().decode())

    return ask
