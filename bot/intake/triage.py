"""Tell a bug report from a question, a request or a tracking issue."""

import re

from workers.model.case import Kind, Symptom

_BUG_TAG = re.compile(
    r"^\W*(\[[^\]]*\] ?)*\[ ?(bug|bugfix|hotfix|regression)\b|^bug\b", re.IGNORECASE
)
_OTHER_TAG = re.compile(
    r"(^|\[) ?(feature( request)?|feat|request|rfc|pre-rfc|tracking( issue)?|roadmap"
    r"|vote|result|release"
    r"|announce\w*|docs?|documentation|discuss\w*|proposal|enhancement|ci problem|flaky test|meta)"
    r" ?[\]:]|\btracking issue\b|^feature request\b|功能请求|功能建议",
    re.IGNORECASE,
)
_QUESTION_TAG = re.compile(r"(^|\[) ?(question|help|q|usage)( wanted)? ?[\]:]", re.IGNORECASE)
_ASKS = re.compile(
    r"(how (to|do|can|should|does|would)|is (there|it possible)|are there|what('s| is| are)|where "
    r"|which |when will|can (i|we|tvm|relax)|does (tvm|relax)|any plans?|best way"
    r"|question)|如何|怎么",
    re.IGNORECASE,
)
_REQUESTS = re.compile(
    r"(please |could you |can you )?(add|support|implement|expose|allow|provide|introduce|publish"
    r"|deprecate|remove|migrate|rename|document|consider|track(ing)?|request(ing)?"
    r"|proposal) (?!(and|with|on|of|fails|gives|op|is)\b)",
    re.IGNORECASE,
)
_WISH = re.compile(
    r"would be (really |very )?(great|nice|good|useful|helpful|handy)|feature request|any plans?\b"
    r"|(i|we)( would|'d) (like|love) to (propose|request|see|have|add)|(i|we) propose"
    r"|please (add|support)"
    r"|this issue (tracks|is to track)|is there a (\w+ )?way to|(recommended|best|right"
    r"|intended) way"
    r"|how (do|can|should|would) (i|we|one)|not a bug|希望(支持|增加)",
    re.IGNORECASE,
)
_COMPLAINT = re.compile(
    r"\b(bug|fail\w*|crash\w*|errors?|broken|breaks|regress\w*|raises|throws|used to|no longer"
    r"|gives up|blows up|rejects|unexpected\w*|drops|loses|ignores)\b|报错|失败",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"\b(not a|no|nothing( is)?|without( any)?) (bug|errors?|fails|broken|crash\w*)", re.I
)


def is_bug_report(title: str, prose: str, symptom: Symptom, has_case: bool) -> bool:
    """`has_case`: there is code, IR or a model. In doubt it is one, as silence loses a bug."""
    if _BUG_TAG.search(title):
        return True
    if _OTHER_TAG.search(title):
        return False
    pasted_failure = bool(symptom.messages or symptom.signal)
    subject = re.sub(r"^(\[[^\]]*\] ?)+", "", title)
    complains = bool(_COMPLAINT.search(_DENIED.sub("", f"{title}\n{prose}")))
    if re.search(r"^#+ (Actual behavio|Steps to reproduce)", prose, re.I | re.MULTILINE) and (
        pasted_failure or symptom.kind or complains
    ):
        return True
    if (
        _REQUESTS.match(subject)
        and not _COMPLAINT.search(subject)
        and (_WISH.search(prose) or not pasted_failure)
    ):
        return False
    if _QUESTION_TAG.search(title) or _ASKS.match(subject):
        return has_case and (pasted_failure or bool(symptom.kind and complains))
    if pasted_failure or _COMPLAINT.search(subject):
        return True
    if len(re.findall(r"^ *[-*] \[[ xX]\] ", prose, re.MULTILINE)) >= 3 and not has_case:
        return False
    misbehaves = has_case and symptom.kind is not None
    if _WISH.search(prose):
        return misbehaves and symptom.kind is not Kind.EXCEPTION
    if subject.endswith("?") and not complains and not symptom.kind:
        return False
    return has_case or complains or symptom.kind is not None or not prose.strip()
