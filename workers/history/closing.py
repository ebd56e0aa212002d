"""The issues that a commit message or a pull request's description says it fixes."""

import re

TVM = "apache/tvm"
_NAME = r"[\w.-]{1,100}/[\w.-]{1,100}"
_ISSUE = rf"(?:https?://[\w.-]+/({_NAME})/issues/|({_NAME})?#)([0-9]{{1,9}})\b"
_CLAIM = re.compile(
    r"\b(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?):? +(?:issues? +)?"
    rf"{_ISSUE}(?:(?:,|,? and) {_ISSUE})*",
    re.IGNORECASE,
)
# A pull request's template shows its examples in comments.
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)


def issue_number(link: str, repository: str) -> int | None:
    """None unless it is the address of one of that repository's issues."""
    issue = re.fullmatch(_ISSUE, link)
    return int(issue[3]) if issue and (issue[1] or "").lower() == repository.lower() else None


def closed_issues(text: str, repository: str) -> list[int]:
    """The numbers of those of `repository`. A bare `#123` is taken as one of its issues."""
    claims = " ".join(claim[0] for claim in _CLAIM.finditer(_COMMENT.sub("", text)))
    numbers = (
        int(number)
        for in_link, in_name, number in re.findall(_ISSUE, claims)
        if (in_link or in_name or repository).lower() == repository.lower()
    )
    return sorted(set(numbers))
