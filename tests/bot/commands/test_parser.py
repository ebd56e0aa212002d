import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.commands import HELP, Action, Command, MalformedCommand, parse
from tests.samples import hostile_text

VALID = {
    "/repro": Command(action="run"),
    "/repro versions=v0.25,0.26.0 targets=llvm,cuda": Command(
        action="run", versions=("0.25", "0.26.0"), targets=("llvm", "cuda")
    ),
    "/repro bisect good=0.25.0 bad=0.27.0.post1": Command(
        action="bisect", good="0.25.0", bad="0.27.0.post1"
    ),
    "/repro https://github.com/o/r/issues/1#issuecomment-77": Command(action="run", comment=77),
    "/repro targets=cuda https://github.com/o/r/issues/1#issuecomment-77": Command(
        action="run", comment=77, targets=("cuda",)
    ),
    "/bisect": Command(action="bisect"),
    "/bisect bad=0.26.0rc0": Command(action="bisect", bad="0.26.0rc0"),
    "/repro check": Command(action="check"),
    "/repro minimize": Command(action="minimize"),
    "/minimize": Command(action="minimize"),
    "/repro try #12": Command(action="try", change="#12"),
    "/repro try https://github.com/apache/tvm/pull/12/files": Command(action="try", change="#12"),
    "/repro try A50ab73": Command(action="try", change="a50ab73"),
    "/repro review": Command(action="review"),
    "/repro try main": Command(action="try", change="main"),
    **{f"/repro {a}": Command(action=a) for a in ("cancel", "mute", "unmute", "wrong", "help")},
}
valid_lines = st.sampled_from(list(VALID))
gaps = st.text(" \t", min_size=1, max_size=3)


@pytest.mark.parametrize(("body", "command"), VALID.items())
def test_each_command(body, command):
    assert parse(body) == command


@given(valid_lines, st.data())
def test_case_spacing_line_ends_and_chatter_do_not_matter(line, data):
    spelled = ""
    for character in line:
        if character in "=,":
            spelled += data.draw(st.sampled_from(["{}", " {}", "{} ", " {} "])).format(character)
        elif character == " ":
            spelled += data.draw(gaps)
        else:
            spelled += data.draw(st.sampled_from([character, character.upper()]))
    before = data.draw(st.sampled_from(["", "  ", "Thanks!\n", "> q\n\n", "<b>Hi</b> all\n\n"]))
    after = data.draw(st.sampled_from(["", "  ", "\n", "\nThanks!", "\n\n/repro help"]))
    ending = data.draw(st.sampled_from(["\n", "\r\n", "\r"]))
    assert parse((before + spelled + after).replace("\n", ending)) == VALID[line]


@pytest.mark.parametrize(
    "wrapper",
    [
        "> {}",
        "> quoted\n{}",
        "```\n{}\n```",
        "~~~sh\n{}",
        "    {}",
        "`{}`",
        "`a\n{}\nb`",
        "[a\n{}\n](https://example.com)",
        "<!--\n\n{}\n\n-->",
        "a <!--\n{}\n-->",
        "<pre>\n\n{}\n\n</pre>",
        "a <code>\n{}\n</code>",
        "<details>\n\n{}\n\n</details>",
        "<blockquote>\n\n{}\n\n</blockquote>",
        "- {}",
        "Use {}",
        "a | b\n-|-\n{} | c",
    ],
)
def test_a_command_inside_anything_is_none(wrapper):
    assert [parse(wrapper.format(line)) for line in VALID] == [None] * len(VALID)


@pytest.mark.parametrize(
    "body",
    [None, "", "/reproduce", "/repro.py fails", "/repro/model.onnx", "/repro0\n```\n/repro\n```"],
)
def test_no_command(body):
    assert parse(body) is None


def test_a_command_after_a_closed_section_counts():
    assert parse("<details>\n\n/repro mute\n\n</details>\n\n/repro help").action == Action.HELP


@pytest.mark.parametrize(
    ("body", "cause", "form"),
    [
        ("/repro bisekt", "`bisekt` is not a command", "/repro bisect"),
        ("/repro version=0.25", "`version` is not an option", "/repro [versions=A,B]"),
        ("/repro versions=", "`versions` has no value", "/repro [versions=A,B]"),
        ("/repro versions=latest", "`latest` is not a release", "/repro [versions"),
        ("/repro targets=a targets=b", "given twice", "/repro [versions"),
        ("/repro targets='llvm", "not closed", "/repro [versions"),
        ("/repro targets=" + "a," * 17, "at most 16", "/repro [versions"),
        ("/repro targets=" + "a" * 2000, "longer than", "/repro [versions"),
        ("/bisect good=0.25,0.26", "one version", "/repro bisect"),
        ("/bisect good=0.25 bad=0.25", "the same version", "/repro bisect"),
        ("/repro try", "Nothing to try", "/repro try"),
        ("/repro try other/repo#3", "neither a pull request", "/repro try"),
        ("/repro mute now", "`now` is not an option", "/repro mute"),
    ],
)
def test_a_malformed_command_names_its_cause_and_the_right_form(body, cause, form):
    reply = parse(body).reply
    assert cause in reply
    assert f"Write `{form}" in reply


def test_a_reason_keeps_its_case_and_a_quoted_target_its_spaces():
    assert parse("/REPRO Wrong It's  *my* GPU").reason == "It's *my* GPU"
    assert parse('/repro targets="llvm -mcpu=znver3",c').targets == ("llvm -mcpu=znver3", "c")


@pytest.mark.parametrize(
    ("rest", "replacement"),
    [
        ("```python\nimport tvm\n```", "```python\nimport tvm\n```"),
        ("See https://example.com/m.onnx", "See https://example.com/m.onnx"),
        ("Thanks", ""),
        ("> ```\n> old\n> ```\n> https://example.com/old.onnx", ""),
    ],
)
def test_code_or_a_link_replaces_the_reports(rest, replacement):
    assert parse(f"/repro\n{rest}").replacement == replacement


@given(st.lists(hostile_text | valid_lines, max_size=5).map(" ".join))
def test_any_text_parses_and_our_reply_is_never_a_command(body):
    for parsed in (parse(body), parse(f"/repro {body}")):
        assert isinstance(parsed, Command | MalformedCommand | None)
        if isinstance(parsed, MalformedCommand):
            assert parse(parsed.reply) is None


@given(st.lists(hostile_text | valid_lines, max_size=5).map("\n".join))
def test_a_quoted_comment_is_never_a_command(body):
    lines = body.replace("\r", "\n").split("\n")
    assert parse("\n".join(f"> {line}" for line in lines)) is None


def test_help_lists_every_command_and_is_none():
    assert all(f"`/repro {action}" in HELP for action in Action if action != Action.RUN)
    assert parse(HELP) is None


def test_a_diff_to_try_is_taken_from_a_code_block_that_is_not_quoted():
    diff = "--- a\n+++ b\n@@ -1 +1 @@\n"
    block = f"```diff\n{diff}```"
    assert parse(f"/repro try\n{block}") == Command(action="try", change=diff)
    assert "no code block" in parse("/repro try\n\n> " + block.replace("\n", "\n> ")).cause
