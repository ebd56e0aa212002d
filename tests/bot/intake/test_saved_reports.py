import textwrap

import pytest

from bot.intake import Report, parse_report

TITLE, BODY = "[Bug] It fails", "It raises:\n\n```python\nimport tvm\n```"


@pytest.mark.parametrize(
    "text",
    [
        f"# {TITLE}\n\n{BODY}",
        f"## {TITLE}\n\n{BODY}",
        f"**{TITLE}**\n\n{BODY}",
        f"title:\t{TITLE}\nstate:\tOPEN\nlabels:\ttype: bug\nassignees:\t\n--\n{BODY}",
        f'---\nauthor: x\ntitle: "{TITLE}"\nlabels: bug\n---\n{BODY}',
        f"````markdown\n# {TITLE}\n\n{BODY}\n````",
        textwrap.indent(f"# {TITLE}\n\n{BODY}", "> ", lambda line: True),
    ],
)
def test_the_ways_in_which_a_report_is_saved(text):
    assert parse_report(text) == Report(TITLE, BODY)


def test_a_first_heading_of_the_body_is_no_title():
    assert parse_report(f"### Actual behavior\n{BODY}").title == ""
