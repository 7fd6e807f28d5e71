import pytest
from django.utils import timezone

from assistant.errors import NotFound, Throttled, UserError
from assistant.tenants import links
from assistant.tenants.access import built_in_admin, needs_first_admin
from assistant.tenants.actions import ensure_member, ensure_tenant, update_member
from assistant.tenants.models import Member, OneTimeLink
from assistant.tenants.signin import MemberBackend, check_credentials
from tests.cast import PASSWORD, person

NEW_PASSWORD = "a different long one"


def token(path):
    return path.rpartition("/")[2]


def link_for(member, actor):
    return token(links.issue_member_link(member.id, actor=actor))


def test_the_setup_link_works_once_and_takes_over_an_ingested_tenant(db):
    tenant = ensure_tenant("acme")
    first, spare = token(links.issue_setup_link()), token(links.issue_setup_link())
    details = {"company": "Acme", "email": " Admin@Acme.example", "name": ""}
    with pytest.raises(UserError, match="too short"):
        links.use_setup_link(first, **details, password="short")
    assert needs_first_admin()
    admin = links.use_setup_link(first, **details, password=PASSWORD)
    assert (admin.tenant, admin.is_admin, needs_first_admin()) == (tenant, True, False)
    assert check_credentials("ADMIN@acme.example", PASSWORD, "ip") == [admin]
    for used in (first, spare):
        with pytest.raises(NotFound):
            links.access_link(used)


def test_a_link_is_hashed_replaced_by_the_next_and_expires(cast):
    older, newer = link_for(cast.agent, cast.admin), link_for(cast.agent, cast.admin)
    assert newer not in repr(list(OneTimeLink.objects.values()))
    assert links.access_link(newer).member == cast.agent
    with pytest.raises(NotFound):
        links.access_link(older)
    OneTimeLink.objects.update(expires=timezone.now())
    with pytest.raises(NotFound):
        links.access_link(newer)


def test_inviting_another_tenants_address_opens_nothing_there(cast):
    namesake = ensure_member(cast.admin.email, Member.Role.AGENT, actor=cast.stranger)
    links.use_member_link(link_for(namesake, cast.stranger), name="", password=NEW_PASSWORD)
    assert check_credentials(cast.admin.email, NEW_PASSWORD, "ip") == [namesake]
    assert check_credentials(cast.admin.email, PASSWORD, "ip") == [cast.admin]


def test_a_leaver_keeps_no_way_in(cast):
    leaver = person(cast.tenant, "leaver@acme.example", Member.Role.ADMIN)
    kept = [link_for(cast.agent, leaver), link_for(leaver, cast.admin)]
    update_member(leaver.id, active=False, actor=cast.admin)
    assert check_credentials(leaver.email, PASSWORD, "ip") == []
    for each in kept:
        with pytest.raises(NotFound):
            links.access_link(each)


def test_an_admin_cannot_lock_themselves_out(cast):
    with pytest.raises(UserError, match="your own admin access"):
        update_member(cast.admin.id, role=Member.Role.AGENT, actor=cast.admin)


def test_the_built_in_admin_cannot_sign_in(cast):
    built_in = built_in_admin(cast.tenant)
    assert MemberBackend().get_user(built_in.id) is None
    with pytest.raises(NotFound):
        link_for(built_in, cast.admin)


def test_guessing_is_throttled_without_locking_the_owner_out(cast):
    for _ in range(5):
        assert check_credentials(cast.agent.email, "guess", "guesser") == []
    with pytest.raises(Throttled):
        check_credentials(cast.agent.email, PASSWORD, "guesser")
    assert check_credentials(cast.agent.email, PASSWORD, "desk") == [cast.agent]


def test_another_companys_link_gives_no_new_guesses(cast):
    for _ in range(5):
        assert not check_credentials(cast.agent.email, "wrong", "203.0.113.9")
    namesake = person(cast.stranger.tenant, cast.agent.email)
    links.use_member_link(link_for(namesake, cast.stranger), name="", password=NEW_PASSWORD)
    with pytest.raises(Throttled):
        check_credentials(cast.agent.email, "wrong", "203.0.113.9")
