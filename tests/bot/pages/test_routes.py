import pytest

from tests.samples import fixed, minimized
from workers.model.value import Blob

PATHS = ["/", "/queue", "/retractions", "/areas", "/reviews", "/releases"]
PATHS += ["/investigations/1", "/investigations/1/files/repro.py"]


def get(site, path, **options):
    return site.client.get(path, **options)


def test_a_token_guards_every_page_and_file(open_site):
    site = open_site(pages_token="sésame")
    site.add(1, "A secret title", fixed(minimized=minimized()))
    for path in [*PATHS, "/investigations/99", "/nope"]:
        for options in ({}, {"auth": ("", "wrong")}, {"headers": {"Authorization": "Basic %"}}):
            refused = get(site, path, **options)
            assert refused.status_code == 401
            assert refused.headers["WWW-Authenticate"].startswith("Basic")
    for path in PATHS:
        assert get(site, path, auth=("anyone", "sésame")).status_code == 200
        assert get(site, path, headers={"Authorization": "Bearer sésame".encode()}).is_success


def test_files_are_downloads_whatever_their_name(site):
    content = b"<script>alert(1)</script>"
    files = {'a"b.html': site.blobs.put(content), "../up": site.blobs.put(b"x")}
    site.add(1, "Title", fixed(minimized=minimized(files=files)))
    answer = get(site, "/investigations/1/files/a%22b.html")
    assert answer.content == content
    assert answer.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%22b.html"
    assert answer.headers["Content-Type"] == "application/octet-stream"
    assert answer.headers["X-Content-Type-Options"] == "nosniff"
    assert get(site, "/investigations/1/files/..%2Fup").status_code == 404


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/investigations/2", 404, "no such investigation"),
        (f"/investigations/{10**30}", 404, "no such investigation"),
        ("/investigations/1/files/other.py", 404, "no such file"),
        ("/investigations/1/files/model.onnx", 404, "no longer stored"),
        ("/reviews/1", 404, "no such review"),
        ("/releases/0.26.0/vote.md", 404, "has not been compared"),
        ("/?before=soon", 400, "<code>before</code> in the address is wrong"),
        ("/?q=%00&pass=%00", 200, "No investigation matches"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(site, path, status, words):
    site.add(1, "Title", fixed(minimized=minimized(model=Blob(sha256="0" * 64, size=1))))
    answer = get(site, path)
    assert answer.status_code == status
    assert words in answer.text


def test_the_pages_are_read_only(site):
    statuses = {site.client.post(path).status_code for path in PATHS}
    assert statuses == {405}
