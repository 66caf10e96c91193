from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest

from sevir_tf.data.noaa.files import UnreachableError
from sevir_tf.errors import UserError
from tests import buckets
from tests.data.noaa import samples
from tests.data.noaa.samples import TIME, after

pytestmark = pytest.mark.slow


def test_a_bucket_is_read_anonymously_by_the_folders_of_its_hours_and_days(tmp_path):
    with buckets.serve("east", "radar") as server:
        source = samples.feed("s3://east", mrms="s3://radar", endpoint_url=server.url)
        with pytest.raises(UserError, match="nothing in ABI-L2-CMIPC/2024/130/08/"):
            source.require_infrared([TIME])
        for path in (samples.write_scan(tmp_path, 9), samples.write_scan(tmp_path, 13)):
            buckets.put("east", f"ABI-L2-CMIPC/2024/130/08/{path.name}", path.read_bytes())
        path = samples.write_flashes(tmp_path)
        buckets.put("east", f"GLM-L2-LCFA/2024/130/08/{path.name}", path.read_bytes())
        path = samples.write_radar(tmp_path)
        buckets.put("radar", f"CONUS/VIL_00.50/20240509/{path.name}", path.read_bytes())
        source.refresh()
        server.requests.clear()
        reading = source.read(step := source.find(TIME))
        source.find(after(300))

        assert len(reading.files) == 4
        assert np.unique(reading.scene["ir069"]) == -2315
        assert not any(request.signed for request in server.requests)
        queries = (parse_qs(urlsplit(request.url).query) for request in server.requests)
        listed = {query["prefix"][0].rstrip("/") for query in queries if "list-type" in query}
        assert listed == {"ABI-L2-CMIPC/2024/130/08", "GLM-L2-LCFA/2024/130/08", "CONUS/VIL_00.50/20240509"}

        server.fails = lambda request: 500
        with pytest.raises(UnreachableError, match="s3://east/ABI"):
            source.read(step, skip_damaged=True)
