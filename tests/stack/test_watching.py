"""What an operator sees of the running stack."""

import json

from tests.stack.documents import REFUND_QUESTION, REFUNDS
from tests.stack.servers import PASSWORD, status_of


def test_doctor_finds_the_stack_healthy(stack, admin):
    admin.wait_for(admin.upload("refunds.md", REFUNDS)[0])
    diagnosis = stack.install.diagnosis()
    assert {check["status"] for check in diagnosis.values()} == {"ok"}, diagnosis


def test_metrics_need_the_token_and_show_the_workers_stages(stack, admin):
    admin.wait_for(admin.upload("refunds.md", REFUNDS)[0])
    assert status_of(f"{stack.webs[0].url}/metrics") == 404
    metrics = admin.http.get(f"{admin.url}/metrics", headers={"Authorization": "Bearer scraper"}).text
    assert "footnote_queue_depth" in metrics
    assert 'footnote_import_stage_seconds_count{stage="embed"}' in metrics


def test_logs_are_json_and_hold_no_text_or_password_even_after_the_outages(stack, admin):
    admin.wait_for(admin.upload("refunds.md", REFUNDS)[0])
    admin.ask(stack.webs[0], REFUND_QUESTION)
    logs = "".join(log.read_text() for log in stack.install.folder.glob("*.log"))
    assert [text for text in ("working days", "reset button", REFUND_QUESTION, PASSWORD) if text in logs] == []
    assert any(json.loads(line)["level"] == "info" for line in logs.splitlines() if line.startswith("{"))
