import threading
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from bot.github.values import Issue
from bot.settings import Settings
from bot.store import JobState, Store, investigations, jobs, marks
from bot.store.tables import Table
from workers.errors import BadInput
from workers.model.case import Case
from workers.model.findings import Culprit, Findings, Run


def issue(number, title="A bug"):
    return Issue(repository_id=2**40, repository="example/tvm", number=number, title=title)


def found(verdict, version="0.25.0", target="llvm", pass_name=None):
    runs = [
        Run(version=version, target=target, outcome="reproduced", log="nul \0 byte"),
        Run(version="0.27.0", target=target, outcome="passed"),
    ]
    culprit = Culprit(pass_name=pass_name, version=version, evidence="")
    return Findings(verdict=verdict, target=target, runs=runs, culprit=culprit)


def numbers(rows):
    return [row.number for row in rows]


def test_the_migrations_make_the_tables_that_the_code_expects(store):
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


def test_a_database_from_a_newer_version_is_refused(store, bot_settings):
    with store.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(BadInput, match="newer tvm-repro"):
        Store(bot_settings)


@pytest.mark.parametrize("url", ["mysql://u:hunter2@h/d", "hunter2", "sqlite://"])
def test_a_wrong_database_url_is_named_and_not_quoted(url):
    with pytest.raises(BadInput, match="TVM_REPRO_DATABASE_URL") as error:
        Store(Settings(database_url=url))
    assert "hunter2" not in str(error.value)


def test_search_by_facets_words_and_page(store):
    store.record(issue(1, "100% wrong\0"), Case(), found("fixed", pass_name="FuseOps"))
    store.record(issue(2, "Wrong shape"), Case(), found("present", "0.26.0", "cuda"))
    third = store.record(issue(3), Case(), found("fixed"))
    assert store.get(third.id).findings == found("fixed")
    assert numbers(store.search(facets={"verdict": "fixed"})) == [3, 1]
    assert numbers(store.search(facets={"verdict": "fixed"}, before=third.id)) == [1]
    assert numbers(store.search(facets={"version": "0.25.0", "pass": "FuseOps"})) == [1]
    assert numbers(store.search(facets={"target": "cuda"})) == [2]
    assert numbers(store.search(facets={"version": "0.27.0"})) == []
    assert [numbers(store.search(x)) for x in ("WRONG", "%", "#3", "g\0")] == [
        [2, 1],
        [1],
        [3],
        [1],
    ]
    assert store.facet_values("verdict") == ["fixed", "present"]


def test_a_retracted_finding_has_no_duplicates_and_a_backlog_run_leaves_it_retracted(store):
    for number in (1, 2):
        store.record(issue(number), Case(), found("fixed"), keys=["k"])
    assert numbers(store.sharing(["k", "other"])) == [1, 2]
    with store.write() as session:
        investigations.retract(session, investigations.find(session, issue(1)), "maintainer", "no")
    assert store.record(issue(1), Case(), found("present"), keys=["k"], post=True).retracted
    assert numbers(store.sharing(["k"])) == [2]
    assert [(r.investigation.number, r.reason) for r in store.retractions()] == [(1, "no")]
    assert store.queue() == []


def test_jobs_go_by_priority_but_in_order_within_an_issue(store):
    with store.write() as session:
        jobs.add(session, issue(1), jobs.PUBLISH)
        jobs.add(session, issue(1), jobs.REPLY, priority=jobs.Priority.COMMAND)
        jobs.add(session, issue(2), jobs.REACT, priority=jobs.Priority.COMMAND)
        taken = []
        while job := jobs.next_due(session, jobs.OUTBOX):
            jobs.lease(job, 30)
            taken.append(job)
        assert [job.kind for job in taken] == [jobs.REACT, jobs.PUBLISH]
        jobs.finish(taken[1])
        assert jobs.next_due(session, jobs.OUTBOX).kind == jobs.REPLY


def test_a_lease_that_was_given_to_another_is_not_held(store):
    with store.write() as session:
        jobs.add(session, issue(1), jobs.LOOK)
        jobs.lease(first := jobs.next_due(session, jobs.LOOK), 30)
    with store.write() as session:
        jobs.retry(jobs.held(session, first), 0, "lost")
        jobs.lease(second := jobs.next_due(session, jobs.LOOK), 30)
    with store.write() as session:
        assert jobs.held(session, first) is None
        assert (jobs.held(session, second).state, second.attempts) == (JobState.RUNNING, 2)


def test_writers_on_separate_connections_take_turns(store, bot_settings):
    def count():
        with closing(Store(bot_settings)) as own:
            for _ in range(15):
                with own.write() as session:
                    marks.increase(session, "total")

    threads = [threading.Thread(target=count) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    with store.read() as session:
        assert marks.get(session, "total") == 45
