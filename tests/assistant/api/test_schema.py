"""Schemathesis sends generated requests, valid and not, to every operation."""

import os
import re

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from tests.cast import REFUNDS

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
EXAMPLES = int(os.environ.get("FOOTNOTE_TEST_EXAMPLES", 3))


def test_no_request_gets_a_server_error_or_a_reply_outside_the_schema(cast, program, site):
    admin = program(cast.admin)
    document = cast.upload("refunds.md", REFUNDS)
    real = {
        "document_id": document.id,
        "passage_id": document.current.chunks.get().id,
        "collection_id": cast.restricted.id,
        "group_id": cast.group.id,
        "member_id": cast.agent.id,
        "answer_id": admin.ask("refund")["id"],
        "model": "footnote",
    }
    schema = schemathesis.openapi.from_url(f"{site}/api/v1/openapi.json")
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")
    succeeded = set()
    for operation in operations:
        for mode in schemathesis.GenerationMode:

            @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def send(mode, case):
                if mode == schemathesis.GenerationMode.POSITIVE:  # a random id would only ever be a 404
                    case.path_parameters = {name: real[name] for name in case.path_parameters}
                if case.call_and_validate(headers=admin.headers, checks=CHECKS).status_code < 300:
                    succeeded.add(case.operation.label)

            send(mode)
    assert len(succeeded) > len(operations) / 2


def test_the_reference_page_names_every_operation_and_loads_nothing_from_elsewhere(cast, program):
    http = program(None).http
    page = http.get("/api/v1/docs")
    assert all(f"<code>{path}</code>" in page.text for path in http.get("/api/v1/openapi.json").json()["paths"])
    assert '<code>query</code> <small class="muted">JSON, required' in page.text
    assert "default-src 'none'" in page.headers["Content-Security-Policy"]
    for address in re.findall(r'(?:href|src)="([^"]+)"', page.text):
        assert f'id="{address[1:]}"' in page.text if address[0] == "#" else http.get(address).status_code < 400
