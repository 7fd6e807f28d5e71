from tests.bad_files import bad_files
from tests.stack.documents import REFUNDS


def test_each_bad_file_fails_with_its_reason_and_the_celery_worker_goes_on(stack, admin):
    causes = {admin.upload(name, data)[0]: cause for name, (data, cause) in bad_files().items()}
    [refunds] = admin.upload("refunds.md", REFUNDS)
    stack.assert_holds_exactly(admin, {refunds: REFUNDS})
    for document_id, cause in causes.items():
        assert cause in admin.status(document_id)
