"""The REST operations that the bot uses."""

import re
import threading
import time
import uuid
from dataclasses import dataclass
from urllib.parse import unquote, urlencode

import jwt

from tests.fakes.github import shapes
from tests.fakes.github.state import Answer, Refusal

COMMENT_LIMIT = 65_536
REPO = "/repos/{owner}/{repo}"
ISSUE = REPO + "/issues/{issue_number}"
COMMENT = REPO + "/issues/comments/{comment_id}"
ROUTES = []


@dataclass
class Request:
    method: str
    path: str
    query: dict
    authorization: str
    api_version: str | None
    body: object
    login: str | None = None


def route(method, template):
    pattern = re.sub(r"{(\w+_id|\w+_number)}", r"(?P<\1>\\d+)", template)
    pattern = re.compile(re.sub(r"{(\w+)}", r"(?P<\1>[^/]+)", pattern))

    def register(handler):
        ROUTES.append((method, template, pattern, handler))
        return handler

    return register


def answer(site, request):
    """The operation's template, and its answer."""
    path = request.path
    if by_id := re.match(r"/repositories/(\d+)", path):
        name = next(r.name for r in site.repositories if r.id == int(by_id[1]))
        path = f"/repos/{name}{path[by_id.end() :]}"
    for method, template, pattern, handler in ROUTES:
        if method == request.method and (match := pattern.fullmatch(path)):
            try:
                _authenticate(site, request, template)
                named = _resolve(site, request, match)
                _guard_pull_requests(site, request, template, named.get("issue"))
                return template, handler(site, request, **named)
            except Refusal as refusal:
                return template, refusal.answer
    return None, Refusal(404, "Not Found").answer


def _authenticate(site, request, template):
    token = request.authorization.partition(" ")[2]
    if template.startswith("/app") or template.endswith("/installation"):
        try:
            claims = jwt.decode(token, site.app_public_key, ["RS256"])
        except jwt.PyJWTError:
            raise Refusal(401, "A JSON web token could not be decoded") from None
        if claims["iss"] != site.app_id or claims["exp"] > time.time() + 600:
            raise Refusal(401, "The token's claims are wrong")
    elif token == site.token:
        request.login = site.login
    elif site.installation_tokens.get(token, 0) > time.time():
        request.login = f"{site.app_slug}[bot]"
        if template == "/user":
            raise Refusal(403, "Resource not accessible by integration")
    elif token:
        raise Refusal(401, "Bad credentials")
    elif request.method != "GET" or template == "/user" or "/collaborators/" in template:
        raise Refusal(401, "Requires authentication")
    if request.login and request.method != "GET" and site.permissions.get("issues") != "write":
        raise Refusal(403, "Resource not accessible by integration")
    if request.login == site.login and request.method != "GET" and site.own_role == "read":
        if token.startswith("github_pat_"):
            raise Refusal(403, "Resource not accessible by personal access token")
        if "/labels" in template:
            raise Refusal(403, "Must have admin rights to Repository.")


def _guard_pull_requests(site, request, template, issue):
    guarded = issue and issue.pull_request and (request.method != "GET" or "/pulls/" in template)
    enough = ("read", "write") if request.method == "GET" else ("write",)
    if guarded and site.permissions.get("pull_requests") not in enough:
        raise Refusal(403, "Resource not accessible by integration")


def _resolve(site, request, match):
    """Turn the path's names into the things named, or refuse as GitHub would."""
    found = {name: unquote(value) for name, value in match.groupdict().items()}
    if "repo" not in found:
        return found
    name = f"{found.pop('owner')}/{found.pop('repo')}".lower()
    repo = next((r for r in site.repositories if name in (r.name.lower(), *r.old_names)), None)
    if not repo:
        raise Refusal(404, "Not Found")
    if name != repo.name.lower():
        raise _moved(site, request, f"{repo.id}{request.path[len(name) + len('/repos/') :]}")
    if "pull_number" in found:
        found["issue_number"] = found.pop("pull_number")
    if "issue_number" in found:
        issue = site.issues.get((repo.id, int(found.pop("issue_number"))))
        if not issue:
            raise Refusal(404, "Not Found")
        if issue.deleted:
            raise Refusal(410, "This issue was deleted")
        if new := issue.moved_to:
            tail = request.path.partition(f"/issues/{issue.number}")[2]
            raise _moved(site, request, f"{new.repository.id}/issues/{new.number}{tail}")
        return found | {"issue": issue}
    if "comment_id" in found:
        for issue in site.issues.values():
            for comment in issue.comments:
                if comment.id == int(found["comment_id"]) and not issue.deleted:
                    return {"issue": issue, "comment": comment}
        raise Refusal(404, "Not Found")
    return found | {"repo": repo}


def _moved(site, request, tail):
    query = f"?{urlencode(request.query)}" if request.query else ""
    location = f"{site.url}/repositories/{tail}{query}"
    return Refusal(301 if request.method == "GET" else 307, "Moved Permanently", Location=location)


def _page(site, request, items, shape, position="page"):
    size = min(int(request.query.get("per_page", 30)), 100)
    page = int(request.query.get(position, 1))
    following = f"{site.url}{request.path}?{urlencode(request.query | {position: page + 1})}"
    link = {"Link": f'<{following}>; rel="next"'} if len(items) > page * size else {}
    return Answer(200, [shape(item) for item in items[(page - 1) * size : page * size]], link)


def _comment_body(request):
    if len(request.body["body"]) > COMMENT_LIMIT:
        raise Refusal(422, f"Body is too long (maximum is {COMMENT_LIMIT} characters)")
    return request.body["body"]


@route("GET", "/user")
def get_user(site, request):
    profile = dict.fromkeys(("name", "company", "blog", "location", "email", "hireable", "bio"))
    profile |= dict.fromkeys(("public_repos", "public_gists", "followers", "following"), 0)
    profile |= dict.fromkeys(("created_at", "updated_at"), shapes.moment(0))
    scopes = {} if site.scopes is None else {"X-OAuth-Scopes": site.scopes}
    return Answer(200, shapes.user(site.url, request.login) | profile, scopes)


@route("GET", "/app")
def get_app(site, request):
    return Answer(200, shapes.app(site.url, site))


@route("GET", REPO + "/installation")
def get_installation(site, request, repo):
    if not site.installed:
        raise Refusal(404, "Not Found")
    return Answer(200, shapes.installation(site.url, site))


@route("POST", "/app/installations/{installation_id}/access_tokens")
def create_token(site, request, installation_id):
    token = f"ghs_{site.app_id}_{'.'.join(uuid.uuid4().hex * 2 for _ in range(3))}"
    expiry = site.installation_tokens[token] = time.time() + site.token_seconds
    return Answer(201, {"token": token, "expires_at": shapes.moment(expiry)})


@route("GET", "/app/hook/deliveries")
def list_deliveries(site, request):
    return _page(site, request, site.hooks.attempts[::-1], shapes.attempt, "cursor")


@route("POST", "/app/hook/deliveries/{delivery_id}/attempts")
def redeliver(site, request, delivery_id):
    delivery = site.hooks.attempts[int(delivery_id) - 1].delivery
    threading.Thread(target=site.hooks.deliver, args=[delivery]).start()
    return Answer(202, {})


@route("GET", REPO)
def get_repository(site, request, repo):
    return Answer(200, shapes.repository(site.url, repo))


@route("GET", REPO + "/collaborators/{username}/permission")
def get_permission(site, request, repo, username):
    if request.login == site.login and site.own_role not in ("write", "maintain", "admin"):
        raise Refusal(403, "Must have push access to view collaborator permission.")
    return Answer(200, shapes.permission(site.url, username, site.roles.get(username, "read")))


@route("GET", REPO + "/pulls/{pull_number}")
def get_pull_request(site, request, issue):
    return Answer(200, shapes.pull_request(site.url, issue))


@route("GET", REPO + "/issues")
def list_issues(site, request, repo):
    query = request.query
    items = [
        issue
        for issue in site.issues.values()
        if issue.repository is repo and not issue.deleted and not issue.moved_to
        if query.get("state", "open") in ("all", issue.state)
        if shapes.moment(issue.updated_at) >= query.get("since", "")
        if set(filter(None, query.get("labels", "").split(","))) <= set(issue.labels)
    ]
    order = f"{query.get('sort', 'created')}_at"
    items.sort(key=lambda issue: getattr(issue, order), reverse=query.get("direction") != "asc")
    return _page(site, request, items, lambda issue: shapes.issue(site.url, issue))


@route("GET", ISSUE)
def get_issue(site, request, issue):
    return Answer(200, shapes.issue(site.url, issue))


@route("GET", ISSUE + "/comments")
def list_comments(site, request, issue):
    return _page(site, request, issue.comments, lambda c: shapes.comment(site.url, issue, c))


@route("POST", ISSUE + "/comments")
def create_comment(site, request, issue):
    if issue.locked:
        raise Refusal(403, "Unable to create comment because issue is locked.")
    if site.too_quick:
        site.too_quick -= 1
        refusal = Refusal(422, "Validation Failed")
        cause = {
            "resource": "IssueComment",
            "code": "abuse",
            "message": "was submitted too quickly",
        }
        refusal.answer.body["errors"] = [cause]
        raise refusal
    comment = site.add_comment(issue, request.login, _comment_body(request))
    threading.Thread(target=site.announce, args=["created", issue, request.login, comment]).start()
    return Answer(201, shapes.comment(site.url, issue, comment))


@route("PATCH", COMMENT)
def edit_comment(site, request, issue, comment):
    body = _comment_body(request)
    comment.history.append(comment.body)
    comment.body = body
    return Answer(200, shapes.comment(site.url, issue, comment))


@route("POST", COMMENT + "/reactions")
def react(site, request, issue, comment):
    content = request.body["content"]
    new = content not in comment.reactions
    if new:
        comment.reactions.append(content)
    return Answer(201 if new else 200, shapes.reaction(site.url, request.login, content))


@route("GET", REPO + "/labels")
def list_labels(site, request, repo):
    return _page(site, request, sorted(site.labels), lambda name: shapes.label(site.url, name))


@route("POST", ISSUE + "/labels")
def add_labels(site, request, issue):
    names = request.body if isinstance(request.body, list) else request.body["labels"]
    if request.login == site.login and site.own_role == "triage" and set(names) - site.labels:
        raise Refusal(site.label_refusal, "You do not have permission to create labels.")
    site.labels.update(names)
    issue.labels += [name for name in names if name not in issue.labels]
    return Answer(200, [shapes.label(site.url, name) for name in issue.labels])


@route("DELETE", ISSUE + "/labels/{name}")
def remove_label(site, request, issue, name):
    if name not in issue.labels:
        raise Refusal(404, "Label does not exist")
    issue.labels.remove(name)
    return Answer(200, [shapes.label(site.url, name) for name in issue.labels])
