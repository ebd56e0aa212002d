import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from repro_templates.runner import wire
from tests.samples import json_values

messages = st.dictionaries(st.text(), json_values, max_size=3)
files = st.dictionaries(st.text(), st.binary(), max_size=3)


def unpack(data, limit):
    stream = io.BytesIO(data)

    def read(size):
        assert size <= limit
        if len(part := stream.read(size)) < size:
            raise EOFError
        return part

    return wire.unpack(read, limit)


@given(messages, files)
def test_a_message_arrives_whole_unless_it_is_past_the_limit(message, files):
    data = wire.pack(message, files)
    assert unpack(data, len(data)) == (message, files)
    with pytest.raises(ValueError, match="too large"):
        unpack(data, len(data) - 1)


@given(messages, files, st.data())
def test_a_damaged_message_raises_only_what_the_server_expects(message, files, draws):
    data = wire.pack(message, files)
    at, noise = draws.draw(st.integers(0, len(data))), draws.draw(st.binary(max_size=8))
    try:
        message, files = unpack(data[:at] + noise + data[at + len(noise) :], 1 << 20)
    except (EOFError, ValueError, TypeError):
        return
    assert all(isinstance(name, str) for name in files)
