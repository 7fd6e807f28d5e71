from contextlib import contextmanager

from django.db.backends.utils import CursorWrapper

from assistant.tenants.actions import save_group
from tests.cast import REFUND_QUESTION, REFUNDS, found, person, run_jobs


def test_access_follows_members_groups_and_grants_at_once(cast, program):
    admin = program(cast.admin)
    group = admin.call("POST", "/groups", {"name": "Tier 2", "members": [cast.agent.id]}, status=201)
    readers = [f"group:{group['id']}"]
    collection = admin.call("POST", "/collections", {"name": "Runbooks", "readers": readers}, status=201)
    url = f"/collections/{collection['id']}"
    document = admin.upload("refunds.md", REFUNDS, collection=collection["id"])
    run_jobs()
    assert admin.call("PATCH", url, {"name": "Guides"})["name"] == "Guides"
    assert admin.call("GET", f"{url}/grants") == {"readers": readers}
    assert (found(cast.agent, REFUND_QUESTION), found(cast.insider, REFUND_QUESTION)) == (["refunds.md"], [])
    admin.call("PUT", f"/groups/{group['id']}", {"name": "Tier 2", "members": [cast.insider.id]})
    assert (found(cast.agent, REFUND_QUESTION), found(cast.insider, REFUND_QUESTION)) == ([], ["refunds.md"])
    grants = f"/documents/{document['id']}/grants"
    assert admin.call("PUT", grants, {"readers": []}) == {"readers": [], "follows_collection": False}
    assert not found(cast.insider, REFUND_QUESTION)
    assert admin.call("PUT", grants, {"readers": None}) == {"readers": readers, "follows_collection": True}
    admin.call("DELETE", url, status=400)
    admin.call("DELETE", f"/groups/{group['id']}", status=204)
    assert admin.call("GET", f"{url}/grants") == {"readers": []}


def test_a_member_is_added_once_and_a_role_holds_for_the_tokens_they_have(cast, program):
    admin, agent = program(cast.admin), program(cast.agent)
    member = admin.call("POST", "/members", {"email": "New@Acme.example", "role": "lead"}, status=201)
    admin.call("POST", "/members", {"email": "new@acme.example"}, status=409)
    assert admin.call("GET", "/members?email=NEW@acme.example")["items"] == [member]
    for role, status in [("admin", 200), ("agent", 403)]:
        admin.call("PATCH", f"/members/{cast.agent.id}", {"role": role})
        agent.call("GET", "/members", status=status)


@contextmanager
def counted_queries(monkeypatch):
    """Of all threads, since the server has its own."""
    queries, execute = [], CursorWrapper.execute
    with monkeypatch.context() as patch:
        patch.setattr(CursorWrapper, "execute", lambda *arguments: queries.append(arguments[1]) or execute(*arguments))
        yield queries


def test_longer_lists_take_no_more_queries_and_a_search_writes_only_to_the_audit_log(cast, program, monkeypatch):
    admin, counts = program(cast.admin), []
    admin.call("GET", "/me")
    for n in range(2):
        save_group(f"Group {n}", [person(cast.tenant, f"{n}@acme.example").id], actor=cast.admin)
        cast.upload(f"{n}.md", REFUNDS)
        with counted_queries(monkeypatch) as queries:
            for path in ["/documents", "/collections", "/groups", "/members"]:
                admin.call("GET", path)
        counts.append(len(queries))
    assert counts[0] == counts[1] > 0
    with counted_queries(monkeypatch) as queries:
        admin.call("POST", "/search", {"query": REFUND_QUESTION})
    writes = [query.split()[2] for query in queries if not query.startswith(("SELECT", "BEGIN"))]
    assert writes == ['"audit_event"', '"audit_mention"']
