import pytest

from assistant.documents import actions
from assistant.documents.access import readable_documents
from assistant.documents.collections import delete_collection, save_collection
from assistant.documents.models import Document
from assistant.errors import Forbidden, NotFound, UserError
from assistant.jobs.models import Job
from assistant.tenants.access import member_principal
from assistant.tenants.actions import save_group
from tests.cast import REFUND_QUESTION, REFUNDS, found, run_jobs


def readers(cast):
    """Who finds the one document. The index and the database must agree."""
    run_jobs()
    people = {name: getattr(cast, name) for name in ["admin", "agent", "insider", "stranger"]}
    finders = {name for name, member in people.items() if found(member, REFUND_QUESTION)}
    assert finders == {name for name, member in people.items() if readable_documents(member).exists()}
    return finders


def test_groups_and_collection_grants_change_with_no_index_write(cast):
    cast.upload("refunds.md", REFUNDS, cast.restricted)
    save_group("Billing", [cast.agent.id], group_id=cast.group.id, actor=cast.admin)
    assert not Job.objects.exists()
    assert readers(cast) == {"admin", "agent"}
    save_collection("Restricted", ["everyone"], collection_id=cast.restricted.id, actor=cast.admin)
    assert not Job.objects.exists()
    assert readers(cast) == {"admin", "agent", "insider"}


def test_own_grants_replace_the_collections_and_survive_a_replacement(cast):
    document = cast.upload("refunds.md", REFUNDS)
    actions.share_documents([document.id], [member_principal(cast.agent.id)], actor=cast.admin)
    cast.upload("refunds.md", REFUNDS + " Abroad it takes ten.")
    assert readers(cast) == {"admin", "agent"}
    actions.share_documents([document.id], [], actor=cast.admin)
    assert readers(cast) == {"admin"}
    actions.share_documents([document.id], None, actor=cast.admin)
    assert readers(cast) == {"admin", "agent", "insider"}


@pytest.mark.parametrize(("asked", "expected"), [(False, {"admin", "insider"}), (True, {"admin", "agent", "insider"})])
def test_a_move_widens_access_only_when_asked(cast, asked, expected):
    document = cast.upload("refunds.md", REFUNDS, cast.restricted)
    actions.move_documents([document.id], cast.general.id, adopt_access=asked, actor=cast.admin)
    assert Document.objects.get().collection == cast.general
    assert readers(cast) == expected


def test_a_move_onto_a_namesake_changes_nothing(cast):
    cast.upload("refunds.md", REFUNDS, run=False)
    moving = cast.upload("refunds.md", REFUNDS, cast.restricted, run=False)
    with pytest.raises(UserError, match="two files at refunds"):
        actions.move_documents([moving.id], cast.general.id, adopt_access=True, actor=cast.admin)
    assert cast.restricted.documents.get() == moving


def test_only_the_tenants_admin_shares_and_only_within_the_tenant(cast):
    document = cast.upload("refunds.md", REFUNDS, cast.restricted)
    with pytest.raises(Forbidden):
        actions.share_documents([document.id], ["everyone"], actor=cast.insider)
    with pytest.raises(NotFound):
        actions.share_documents([document.id], ["everyone"], actor=cast.stranger)
    for principal in [member_principal(cast.stranger.id), "admins", f"collection:{cast.general.id}"]:
        with pytest.raises(NotFound):
            actions.share_documents([document.id], [principal], actor=cast.admin)
    assert readers(cast) == {"admin", "insider"}


def test_a_collection_is_deleted_only_when_empty(cast):
    document = cast.upload("refunds.md", REFUNDS, cast.restricted)
    with pytest.raises(UserError, match="still holds documents"):
        delete_collection(cast.restricted.id, actor=cast.admin)
    actions.delete_documents([document.id], actor=cast.admin)
    delete_collection(cast.restricted.id, actor=cast.admin)
    assert readers(cast) == set()
