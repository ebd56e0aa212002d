import json
from urllib.parse import urlencode

from hypothesis import given
from hypothesis import strategies as st

from bot.service.web import webhook
from tests.samples import json_values
from workers.errors import BadInput


def damaged(**fields):
    """An object with these fields, of which any may be absent or hold something else."""
    optional = {name: value | json_values for name, value in fields.items()}
    return st.fixed_dictionaries(fields) | st.fixed_dictionaries({}, optional=optional)


payloads = damaged(
    action=st.sampled_from(["opened", "created", "published"]),
    repository=damaged(id=st.integers(), full_name=st.text()),
    issue=damaged(number=st.integers()),
    comment=damaged(id=st.integers(), body=st.just("/repro"), user=damaged(type=st.text())),
    release=damaged(prerelease=st.booleans()),
)


@given(st.sampled_from(["issues", "issue_comment", "release", "ping"]), payloads)
def test_any_payload_is_ignored_refused_or_fits_the_database(event, payload):
    text = json.dumps(payload)
    assert webhook.decode(urlencode({"payload": text}).encode()) == webhook.decode(text.encode())
    try:
        arrival = webhook.interpret(event, "guid", payload)
    except BadInput as error:
        assert "has no valid" in str(error)
        return
    if arrival and arrival.event:
        assert 0 < arrival.event.number < 2**31
        assert 0 <= arrival.event.repository_id < 2**63
