"""Whatever strangers write, GitHub's own Markdown parser finds only the structure that we wrote."""

import re
from collections import Counter
from html.parser import HTMLParser

import cmarkgfm
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot import commands
from bot.comment import LIMIT, MARKER, notice, render, retracted, text
from bot.duplicates import Duplicate
from tests.samples import fixed, hostile_text, run, saturated, several

PINGS = re.compile(r"@|#\d|GH-\d|://|www\.")


class Rendered(HTMLParser):
    def __init__(self, markdown):
        super().__init__()
        self.open, self.tags, self.links, self.text, self.prose = [], Counter(), [], "", ""
        self.comments = []
        options = cmarkgfm.Options.CMARK_OPT_UNSAFE | cmarkgfm.Options.CMARK_OPT_FOOTNOTES
        extensions = ["table", "autolink", "strikethrough", "tasklist"]
        self.feed(cmarkgfm.markdown_to_html_with_extensions(markdown, options, extensions))
        self.close()

    def handle_starttag(self, tag, attrs):
        self.open.append(tag)
        self.tags[tag] += 1
        self.links += [value for name, value in attrs if name in ("href", "src")]

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_comment(self, data):
        self.comments.append(data)

    def handle_data(self, data):
        self.text += data
        self.prose += " " if {"code", "a"} & {*self.open} else data

    @property
    def structure(self):
        return {tag: number for tag, number in self.tags.items() if tag != "code"}


def assert_harmless(comment):
    page = Rendered(comment)
    assert comment.startswith(MARKER)
    assert comment.count(MARKER) == len(page.comments) == 1
    assert len(comment) <= LIMIT
    assert not page.open
    assert not PINGS.search(page.prose)
    assert all(link.startswith("https://redirect.github.com/") for link in page.links)
    assert comment.endswith("</sub>")
    assert commands.parse(comment) is None
    return page


@given(hostile_text)
@example("`a``b`@c`")
@example("1) x")
@example("\ufeff- x")
def test_a_sentence_stays_one_paragraph_with_the_same_words(sentence):
    page = Rendered(text.prose(sentence))
    assert set(page.tags) <= {"p", "code"}
    assert page.tags["p"] <= 1
    assert not PINGS.search(page.prose)

    def visible(words):
        return re.sub("[`'\u200b\\s]", "", words)

    assert visible(page.text) == visible(text.line(sentence))


@given(hostile_text)
@example("`" * 300 + "\n@octocat")
def test_a_block_holds_all_of_its_text(content):
    page = Rendered(text.block(content))
    assert page.tags == {"pre": 1, "code": 1}
    assert not page.prose.strip()


@given(hostile_text)
def test_no_field_changes_the_structure_of_the_comment(words):
    assert_harmless(render(*saturated(words)))
    page = assert_harmless(render(*saturated(f"{words}x{words}")))
    assert page.structure == Rendered(render(*saturated("x"))).structure


@settings(max_examples=40)
@given(hostile_text)
def test_nor_does_the_name_or_any_field_of_a_part(words):
    def comment(text):
        case, findings = saturated(text)
        twin = Duplicate(repository="o/r", number=1, reason="the same commit", part=text)
        report = several(**{text: findings, "other": fixed(verdict="not-reproduced")})
        return render(case, report, duplicates=[twin])

    assert assert_harmless(comment(f"x{words}x")).structure == Rendered(comment("x")).structure


@given(hostile_text)
def test_a_mermaid_label_holds_only_a_name(words):
    picture = re.search("```mermaid\n(.*?)\n```", render(*saturated(f"x{words}")), re.S)[1]
    assert re.fullmatch(r'flowchart LR(\n  n\d\["[\w.]+"\]){2}\n  n0 --> n1', picture, re.ASCII)


@given(hostile_text)
@example("/repro wrong")
def test_the_short_forms_are_harmless_too(words):
    assert_harmless(retracted(words))
    assert_harmless(notice(words))


@settings(max_examples=60)  # Each takes too long for a fuzzing run.
@given(hostile_text, st.sampled_from([30, 300, 3000]))
def test_long_text_never_passes_the_limit(words, times):
    assert_harmless(render(*saturated((words[:30] + "\n") * times)))


@pytest.mark.parametrize("versions", [40, 400])
def test_a_huge_grid_never_passes_the_limit(versions):
    case, findings = saturated("*" * 5000)
    runs = [run(f"0.{n}.0", target=findings.target, summary=f"{n}" + "*" * 200) for n in range(400)]
    assert_harmless(render(case, findings.but(runs=tuple(runs[:versions]))))
