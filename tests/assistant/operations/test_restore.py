from unittest.mock import Mock

import pytest

from assistant.documents.files import files_in, remove_uncommitted
from assistant.operations import restore
from assistant.operations.backup import write_backup
from assistant.operations.erase import erase_tenant
from assistant.tenants.models import Tenant
from tests.cast import REFUND_QUESTION, REFUNDS, found, run_jobs


def test_a_restore_that_is_cut_short_leaves_nothing_or_needs_only_a_worker(cast, tmp_path, monkeypatch):
    def restore_until(step):
        with monkeypatch.context() as patch:
            patch.setattr(restore, step, Mock(side_effect=KeyboardInterrupt))
            with pytest.raises(KeyboardInterrupt):
                restore.restore_backup(backup)
        remove_uncommitted()

    file = cast.upload("refunds.md", REFUNDS).latest.file.name
    write_backup(backup := tmp_path / "backup.zip")
    for tenant in Tenant.objects.all():
        erase_tenant(tenant)

    restore_until("_load_tables")
    assert (Tenant.objects.count(), files_in(cast.tenant.id)) == (0, [])
    restore_until("prepare_database")  # the first step after the commit
    run_jobs()
    assert (found(cast.agent, REFUND_QUESTION), files_in(cast.tenant.id)) == (["refunds.md"], [file])
