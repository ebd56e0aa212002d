import json
import logging

import pytest

from workers.queue.logs import JsonLines, redact


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("token ghs_42_" + "eyJa-b.c_d" * 60 + " refused", "token *** refused"),
        ("Bearer eyJhbGciOi.eyJpc3Mi.c2ln", "Bearer ***"),
        ("redis://:hunter2@host:6379/0", "redis://***@host:6379/0"),
        (
            "https://files.example/m.onnx?sig=abc&se=1 failed",
            "https://files.example/m.onnx?*** failed",
        ),
        ("is it 0.26.0? yes", "is it 0.26.0? yes"),
    ],
)
def test_what_looks_like_a_secret_is_blanked(text, expected):
    assert redact(text) == expected


def test_a_record_is_one_line_without_the_known_secrets():
    error = ValueError("two\nlines, plain-secret")
    record = logging.makeLogRecord(
        {
            "msg": "got %s",
            "args": ("plain-secret",),
            "exc_info": (ValueError, error, None),
            "job": 3,
        }
    )
    record.levelname = "ERROR"
    line = JsonLines("consumer", ["plain-secret", ""]).format(record)
    entry = json.loads(line)
    assert ("\n" in line, "plain-secret" in line) == (False, False)
    assert (entry["message"], entry["job"], entry["part"]) == ("got ***", 3, "consumer")
