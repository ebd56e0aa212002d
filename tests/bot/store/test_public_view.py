from bot.github.values import Issue, Repository
from bot.store import changes, investigations, jobs
from bot.store.tables import ComparisonPart, ReviewedPullRequest
from tests.samples import fixed
from workers.model.case import Case
from workers.model.changes import Comparison, Difference

NAMES = {1: "example/Open", 2: "example/private", 3: "example/unknown"}


def fill(store):
    store.note_repository(Repository(id=1, name=NAMES[1], private=False))
    store.note_repository(Repository(id=2, name=NAMES[2], private=True))
    for id_, name in NAMES.items():
        key = {"repository_id": id_, "repository": name}
        store.record(Issue(**key, number=1), Case(), fixed(), keys=["shared", name], post=True)
        store.record(wrong := Issue(**key, number=2), Case(), fixed())
        with store.write() as session:
            investigations.retract(session, investigations.find(session, wrong), "someone", name)
            session.add(ReviewedPullRequest(**key, number=3, title="", url="", head=""))
    names = ["test_abs", *(f"{name}#1" for name in NAMES.values())]
    regressed = [Difference(name=name, summary="Wrong") for name in names]
    with store.write() as session:
        found = Comparison(old="0.25.0", new="0.26.0", regressed=regressed)
        session.add(ComparisonPart(old="0.25.0", new="0.26.0", found=found))


def test_no_query_of_the_public_view_finds_a_private_or_unknown_repository(store):
    fill(store)
    view = store.public()
    for rows in (
        view.search(),
        view.search("#1", {"verdict": "fixed", "target": "llvm"}),
        view.sharing(["shared"]),
        view.queue(),
        filter(None, map(view.get, range(1, 7))),
        [each.investigation for each in view.retractions()],
    ):
        assert {row.repository for row in rows} == {NAMES[1]}
    assert view.facet_values("key") == [NAMES[1], "shared"]
    assert (view.retraction_total(), view.queue_totals()) == (1, {jobs.JobState.WAITING: 1})
    with view.read() as session:
        assert [row.repository for row in changes.pull_requests(session, 9, 0)] == [NAMES[1]]
        assert (changes.pull_request_total(session), session.get(ReviewedPullRequest, 2)) == (
            1,
            None,
        )
        regressed = changes.comparison(session, "0.26.0").found.regressed
        assert [each.name for each in regressed] == [f"{NAMES[1]}#1", "test_abs"]
    with store.read() as session:
        assert len(changes.comparison(session, "0.26.0").found.regressed) == 4
    assert len(store.search()) == 6


def test_an_older_answer_does_not_undo_a_newer_one(store):
    fill(store)
    older = Repository(id=1, name=NAMES[1], private=False)
    store.note_repository(Repository(id=1, name="example/renamed", private=True))
    store.note_repository(older)
    assert store.public().search() == []
