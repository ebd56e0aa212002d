"""Tell a request or a question from a bug report. Both are run; this only decides on silence."""

import re

from workers.model.case import Symptom

_BUG_TAG = re.compile(r"\[ ?(bug|bugfix|hotfix|regression)\b|^bug\b", re.IGNORECASE)
_OTHER_TAG = re.compile(
    r"(^|\[) ?(feature( request)?|feat|request|rfc|pre-rfc|tracking( issue)?|roadmap|vote|result"
    r"|release|announce\w{0,5}|docs?|documentation|discuss\w{0,3}|proposal|enhancement|ci problem"
    r"|flaky test|meta|question|help( wanted)?|q|usage) ?[\]:]"
    r"|\btracking issue\b|^feature request\b|功能请求|功能建议",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"(how (to|do|can|should)|is (there|it possible)|(please |could you |can you )?"
    r"(add )?support (?!for \S+ is)|please (add|implement))|如何|怎么",
    re.IGNORECASE,
)
_BUG_TEMPLATE = re.compile(r"^#+ (Actual behavio|Steps to reproduce)", re.IGNORECASE | re.MULTILINE)
# Asked only where there is nothing to run and no error.
_COMPLAINT = re.compile(
    r"\b(bug|fail|crash|error|broke|break|regress|wrong|incorrect|hang|slow|unexpected)|报错|失败",
    re.I,
)
_TASK = re.compile(r"^ {0,9}[-*] \[[ xX]\] ", re.MULTILINE)


def is_bug_report(title: str, prose: str, symptom: Symptom, has_case: bool) -> bool:
    """`has_case`: there is code, IR or a model. In doubt it is one, as silence loses a bug."""
    if _BUG_TAG.search(title):
        return True
    if _OTHER_TAG.search(title):
        return False
    if _BUG_TEMPLATE.search(prose):
        return True
    subject = title.rpartition("] ")[2]
    if _ASKS.match(subject):
        return False
    if symptom.kind or (symptom.output and has_case):
        return True
    if subject.endswith("?"):
        return False
    complains = _COMPLAINT.search(f"{title}\n{prose}") and len(_TASK.findall(prose)) < 3
    return bool(has_case or complains or not prose.strip())
