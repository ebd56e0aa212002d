"""The JSON of each thing. API addresses in it are the fake's own."""

from datetime import UTC, datetime

WEB = "https://github.example"
USER_LINKS = "avatar events followers following gists organizations received_events repos starred"
REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents "
    "contributors deployments downloads events forks git git_commits git_refs git_tags hooks "
    "issue_comment issue_events issues keys labels languages merges milestones mirror "
    "notifications pulls releases ssh stargazers statuses subscribers subscription svn tags teams "
    "trees"
)
REPOSITORY_COUNTS = (
    "forks forks_count network_count open_issues open_issues_count size stargazers_count "
    "subscribers_count watchers watchers_count"
)
REPOSITORY_FLAGS = "archived disabled fork has_discussions has_pages has_projects has_wiki"


def moment(seconds):
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _links(url, names):
    return {"url": url} | {f"{name}_url": f"{url}/{name}" for name in names.split()}


def _identity(number):
    return {"id": number, "node_id": f"N{number}"}


def _times(created=0, updated=0):
    return {"created_at": moment(created), "updated_at": moment(updated)}


def user(api, login):
    if login is None:
        return None
    slug = login.removesuffix("[bot]")
    return {
        **_identity(sum(login.encode())),
        **_links(f"{api}/users/{slug}", f"{USER_LINKS} subscriptions"),
        "login": login,
        "type": "Bot" if login.endswith("[bot]") else "User",
        "html_url": f"{WEB}/{slug}",
        "gravatar_id": None,
        "site_admin": False,
    }


def repository(api, repo):
    owner, name = repo.name.split("/")
    return {
        **_identity(repo.id),
        **_links(f"{api}/repos/{repo.name}", REPOSITORY_LINKS),
        **_times(),
        **dict.fromkeys(REPOSITORY_COUNTS.split(), 0),
        **dict.fromkeys(REPOSITORY_FLAGS.split(), False),
        **dict.fromkeys(("description", "homepage", "language", "license")),
        "private": repo.private,
        "clone_url": repo.clone_url or f"{api}/{repo.name}.git",
        "name": name,
        "full_name": repo.name,
        "owner": user(api, owner),
        "html_url": f"{WEB}/{repo.name}",
        "default_branch": "main",
        "has_issues": True,
        "pushed_at": moment(0),
    }


def label(api, name):
    return {
        **_identity(sum(name.encode())),
        **dict.fromkeys(("description", "archived_at", "archived_by")),
        "url": f"{api}/labels/{sum(name.encode())}",
        "name": name,
        "color": "ededed",
        "default": False,
    }


def issue(api, item):
    path = f"{item.repository.name}/issues/{item.number}"
    shape = {
        **_identity(item.repository.id * 100_000 + item.number),
        **_links(f"{api}/repos/{path}", "comments events labels"),
        **_times(item.created_at, item.updated_at),
        **dict.fromkeys(("assignee", "milestone")),
        "repository_url": f"{api}/repos/{item.repository.name}",
        "html_url": f"{WEB}/{path}",
        "number": item.number,
        "title": item.title,
        "body": item.body,
        "user": user(api, item.author),
        "author_association": "CONTRIBUTOR",
        "state": item.state,
        "closed_at": moment(item.updated_at) if item.state == "closed" else None,
        "locked": item.locked,
        "labels": [label(api, name) for name in item.labels],
        "comments": len(item.comments),
    }
    if item.pull_request:
        pull = f"{api}/repos/{item.repository.name}/pulls/{item.number}"
        shape["pull_request"] = _links(pull, "diff html patch")
    return shape


def pull_request(api, item):
    url = f"{api}/repos/{item.repository.name}/pulls/{item.number}"
    about, repo = issue(api, item), repository(api, item.repository)
    repo |= {"has_downloads": False}
    side = {"label": "side", "ref": "side", "repo": repo, "user": about["user"]}
    links = "comments commits statuses html issue review_comments review_comment self"
    counts = "additions deletions changed_files commits review_comments"
    return {
        **about,
        **_links(url, "diff patch issue commits review_comments review_comment statuses"),
        **dict.fromkeys(counts.split(), 0),
        **dict.fromkeys(("merged_at", "merged_by", "mergeable", "merge_commit_sha", "auto_merge")),
        **dict.fromkeys(("merged", "maintainer_can_modify"), False),
        "_links": {name: {"href": url} for name in links.split()},
        "head": side | {"sha": item.head},
        "base": side | {"sha": "0" * 40, "ref": item.base},
        "mergeable_state": "unknown",
    }


def comment(api, item, entry):
    name = item.repository.name
    return {
        **_identity(entry.id),
        **_times(entry.created_at, entry.created_at),
        "url": f"{api}/repos/{name}/issues/comments/{entry.id}",
        "html_url": f"{WEB}/{name}/issues/{item.number}#issuecomment-{entry.id}",
        "issue_url": f"{api}/repos/{name}/issues/{item.number}",
        "body": entry.body,
        "user": user(api, entry.author),
        # It says nothing of what the person may do, so everyone gets the most misleading one.
        "author_association": "MEMBER",
    }


def reaction(api, login, content):
    return {**_identity(1), "user": user(api, login), "content": content, "created_at": moment(0)}


def permission(api, login, role):
    folded = {"triage": "read", "maintain": "write", "write": "write", "admin": "admin"}
    return {
        "permission": folded.get(role, "read"),
        "role_name": role,
        "user": user(api, login) | {"role_name": role},
    }


def app(api, site):
    return {
        **_identity(int(site.app_id)),
        **_times(),
        "slug": site.app_slug,
        "name": site.app_slug,
        "owner": user(api, "example"),
        "description": None,
        "external_url": WEB,
        "html_url": f"{WEB}/apps/{site.app_slug}",
        "permissions": site.permissions,
        "events": site.events,
    }


def installation(api, site):
    return {
        **_times(),
        **dict.fromkeys(("single_file_name", "suspended_at", "suspended_by")),
        "id": site.installation_id,
        "app_id": int(site.app_id),
        "app_slug": site.app_slug,
        "account": None,
        "target_id": 1,
        "target_type": "Organization",
        "repository_selection": "selected",
        "access_tokens_url": f"{api}/app/installations/{site.installation_id}/access_tokens",
        "repositories_url": f"{api}/installation/repositories",
        "html_url": f"{WEB}/installations/{site.installation_id}",
        "permissions": site.permissions,
        "events": site.events,
    }


def attempt(item):
    return {
        "id": item.id,
        "guid": item.delivery.guid,
        "delivered_at": moment(item.at),
        "redelivery": item.redelivery,
        "duration": 0.1,
        "status": "OK" if 200 <= item.status < 300 else "failed to deliver",
        "status_code": item.status,
        "event": item.delivery.event,
        "action": item.delivery.payload.get("action"),
        "installation_id": None,
        "repository_id": None,
    }
