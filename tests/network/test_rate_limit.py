from kvqa_build.network.rate_limit import get_rate_limit


def compute_requests_per_minute(url):
    return 60 / get_rate_limit(url).min_interval_seconds


def test_wikimedia_limits_are_within_its_policy():
    file_limit = get_rate_limit("https://upload.wikimedia.org/a.jpg")
    assert file_limit == get_rate_limit("https://thumb.wikimedia.org/a.jpg")
    assert (file_limit.max_concurrency, file_limit.max_bytes_per_second * 8) == (2, 25e6)
    assert compute_requests_per_minute("https://commons.wikimedia.org/w/api.php") < 200


def test_open_library_limits_are_within_its_policy():
    rate_by_id = compute_requests_per_minute("https://covers.openlibrary.org/b/id/1-L.jpg")
    rate_by_isbn = compute_requests_per_minute("https://covers.openlibrary.org/b/isbn/1-L.jpg")
    assert 5 * rate_by_isbn < 100
    assert rate_by_id + rate_by_isbn < 400
