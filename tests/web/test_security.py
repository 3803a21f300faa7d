"""Access control. All requests go to Flask's test client, so no test opens a socket."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kvqa_build.annotations.log import VERDICT_LOG
from kvqa_build.web.app import create_app
from kvqa_build.web.security import SecurityPolicy
from kvqa_build.web.server import create_security_policy, format_server_url
from tests.support.results import read_rows


@pytest.mark.parametrize(
    ("request_options", "expected_status"),
    [
        ({"headers": {"Origin": "http://other.example"}}, 403),
        ({"headers": {"Origin": "http://localhost:1"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"headers": {"Sec-Fetch-Site": "same-site"}}, 403),
        ({"headers": {"Host": "other.example", "Origin": "http://other.example"}}, 403),
        ({"content_type": "text/plain"}, 415),
    ],
)
def test_cross_origin_write_is_rejected(shared_posters, shared_client, request_options, expected_status):
    body = {"reviewer": "first", "question_id": read_rows(shared_posters, "test")[0]["question_id"], "verdict": "wrong"}
    assert shared_client.post("/api/verdicts", json=body, **request_options).status_code == expected_status
    assert VERDICT_LOG.read_records(shared_posters.path) == []


@pytest.mark.parametrize("host", ["other.example", "localhost.other.example", "[", "other.example@localhost"])
def test_non_loopback_host_header_is_rejected(shared_client, host):
    assert shared_client.get("/api/questions", environ_overrides={"HTTP_HOST": host}).status_code in (400, 403)


def test_non_loopback_server_requires_token(shared_state):
    policy = create_security_policy("192.0.2.1")
    client = create_app(shared_state, policy).test_client()
    assert [client.get(path).status_code for path in ("/", "/api/questions", "/?token=é")] == [403] * 3
    token_query = format_server_url(policy, 80).partition("?")[2]
    assert client.get(f"/?{token_query}").status_code == 200
    assert client.get("/api/questions").status_code == 200


def test_ipv6_loopback_server_has_no_token():
    policy = create_security_policy("::1")
    assert policy == SecurityPolicy("::1")
    assert format_server_url(policy, 80) == "http://[::1]:80/"


def test_image_route_serves_only_files_in_dataset_directory(posters, create_client, tmp_path):
    images = read_rows(posters, "images")
    (tmp_path / "private.jpg").write_text("private")
    images[1]["path"] = "../private.jpg"
    images[2]["path"] = str(tmp_path / "private.jpg")
    pq.write_table(pa.Table.from_pylist(images), posters.path / "images.parquet")
    client = create_client(posters)
    requested_ids = [*(image["image_id"] for image in images[:3]), images[0]["path"], ""]
    responses = [client.get("/image", query_string={"id": image_id}, buffered=True) for image_id in requested_ids]
    assert [response.status_code for response in responses] == [200, 404, 404, 404, 404]
    assert "was modified after it was written" in client.get("/api/status").json["stale_reason"]
