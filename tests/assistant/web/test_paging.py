from assistant.tenants.actions import save_group
from assistant.tenants.models import Member
from tests.assistant.web.scenes import signed_in


def test_every_member_and_group_is_on_some_page_and_can_be_found(cast):
    added = Member.objects.bulk_create(Member(tenant=cast.tenant, email=f"m{n:02}@acme.example") for n in range(30))
    for n, member in enumerate(added):
        save_group(f"Team {n:02}", [member.id], actor=cast.admin)
    client = signed_in(cast.admin)
    for path, last in [("/members", "m29@acme.example"), ("/groups", "Team 29")]:
        assert last not in client.get(path).text
        assert last in client.get(path, {"page": 2}).text
        found = client.get(path, {"q": last[:7].upper()})
        assert (found.context["page"].paginator.count, "m29@acme.example" in found.text) == (1, True)


def test_names_in_long_lists_stay_text(cast):
    Member.objects.filter(id=cast.agent.id).update(name='"><b>Bold')
    client = signed_in(cast.admin)
    for path in ["/groups/new", "/collections/new"]:
        page = client.get(path).text
        assert ("<b>Bold" in page, "&quot;&gt;&lt;b&gt;Bold" in page) == (False, True)
