"""The people that the tests share, and short ways to set a scene."""

from assistant.documents.collections import default_collection, save_collection
from assistant.documents.uploads import OnCollision, Upload, add_document
from assistant.jobs.runner import Runner
from assistant.tenants.access import built_in_admin, group_principal
from assistant.tenants.actions import ensure_member, ensure_tenant, save_group
from assistant.tenants.models import Member

PASSWORD = "correct horse battery"


def run_jobs():
    Runner().run_until_idle()


def person(tenant, email, role=Member.Role.AGENT):
    member = ensure_member(email, role, actor=built_in_admin(tenant))
    member.set_password(PASSWORD)
    member.save()
    return member


class Cast:
    """`insider` is in the group that may read `restricted`, `agent` is in no group, `stranger` runs another company."""

    def __init__(self):
        self.tenant = ensure_tenant("Acme")
        self.admin = person(self.tenant, "admin@acme.example", Member.Role.ADMIN)
        self.agent = person(self.tenant, "agent@acme.example")
        self.insider = person(self.tenant, "insider@acme.example")
        self.stranger = person(ensure_tenant("Other"), "admin@other.example", Member.Role.ADMIN)
        self.group = save_group("Billing", [self.insider.id], actor=self.admin)
        self.general = default_collection(self.admin)
        self.restricted = save_collection("Restricted", [group_principal(self.group.id)], actor=self.admin)

    def upload(self, path, content, collection=None, *, actor=None, run=True):
        """Add or replace a document and, unless `run` is false, index it."""
        actor = actor or self.admin
        upload = Upload(path=path, data=content.encode() if isinstance(content, str) else content)
        document, _ = add_document(collection or default_collection(actor), upload, OnCollision.REPLACE, actor=actor)
        if run:
            run_jobs()
            document.refresh_from_db()
        return document
