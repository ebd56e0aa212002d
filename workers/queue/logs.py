"""One JSON object a line on standard error, with secrets blanked out."""

import json
import logging
import re
from collections.abc import Iterable
from datetime import UTC, datetime

_FIELDS = ("job", "kind", "issue", "delivery", "seconds")
_SECRET = re.compile(
    r"(?:gh[opsur]_|github_pat_|eyJ)[\w.-]{8,}"  # GitHub's tokens, of any length, and JWTs
    r"|(?<=://)[^/\s@]+(?=@)"  # A URL's password
    r"|(?<=\?)[\w.%-]+=[^\s'\"]+"  # A URL's query, which may be signed
    r"|-----BEGIN [A-Z ]+-----[^-]+"
)
_QUIET = ("alembic", "celery", "kombu", "uvicorn", "github", "botocore", "urllib3")


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    for secret in filter(None, secrets):
        text = text.replace(secret, "***")
    return _SECRET.sub("***", text)


class JsonLines(logging.Formatter):
    def __init__(self, part: str, secrets: Iterable[str]) -> None:
        super().__init__()
        self._part, self._secrets = part, tuple(secrets)

    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "part": self._part,
            "message": redact(record.getMessage(), self._secrets),
        } | {name: getattr(record, name) for name in _FIELDS if hasattr(record, name)}
        if record.exc_info:
            entry["error"] = redact(self.formatException(record.exc_info), self._secrets)
        return json.dumps(entry)


def start_logging(part: str, secrets: Iterable[str] = ()) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines(part, secrets))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in _QUIET:
        logging.getLogger(name).setLevel(logging.WARNING)
