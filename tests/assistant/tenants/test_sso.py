"""A real server, and an OpenID provider on loopback."""

import re
import sqlite3
from contextlib import closing
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from oidc_provider_mock import run_server_in_thread

from assistant.errors import Forbidden
from assistant.tenants.actions import save_group, update_member
from assistant.tenants.signin import check_credentials
from assistant.tenants.sso import admit
from tests.cast import PASSWORD
from tests.install import Install

SCENE = """
from assistant.operations.prepare import prepare_database
prepare_database()
from tests.cast import Cast
Cast()
"""


def test_the_provider_signs_in_only_its_tenants_members_and_sets_their_groups(tmp_path, monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with run_server_in_thread() as provider:
        issuer = f"http://localhost:{provider.server_port}"
        install = Install(tmp_path, SSO_ACME_ISSUER=issuer, SSO_ACME_CLIENT_ID="footnote", SSO_ACME_CLIENT_SECRET="s")
        install.run("shell", "--no-imports", "-c", SCENE)

        def rows(query):
            with closing(sqlite3.connect(tmp_path / "footnote.sqlite3")) as database:
                return database.execute(query).fetchall()

        with install.serving() as server:

            def sign_in(subject, *, finisher=None, **claims):
                requests.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
                browser = requests.Session()
                [link] = re.findall(r'href="(/sso/[^"]+)"', browser.get(f"{server.url}/account").text)
                asked = browser.get(server.url + link, allow_redirects=False).headers["Location"]
                assert parse_qs(urlsplit(asked).query)["code_challenge_method"] == ["S256"]
                callback = requests.post(asked, {"sub": subject}, allow_redirects=False).headers["Location"]
                return (finisher or browser).get(callback)

            members = rows("SELECT email, tenant_id, password FROM tenants_member")
            assert sign_in("thief", email="admin@other.example").status_code == 403
            assert sign_in("nobody", email="nobody@acme.example").status_code == 403
            assert sign_in("agent", email="agent@acme.example", finisher=requests.Session()).status_code == 400
            assert rows("SELECT email, tenant_id, password FROM tenants_member") == members

            in_billing = "SELECT email FROM tenants_member m JOIN tenants_group_members g ON g.member_id = m.id"
            page = sign_in("agent", email="Agent@acme.example", groups=["billing", "unknown"])
            assert (page.url, "agent@acme.example" in page.text) == (f"{server.url}/account", True)
            assert ("agent@acme.example",) in rows(in_billing)
            hours_left = "SELECT round(24 * (julianday(expire_date) - julianday())) FROM django_session"
            assert rows(f"{hours_left} ORDER BY 1 LIMIT 1") == [(12,)]
            assert sign_in("agent", email="renamed@acme.example").status_code == 200
            assert rows(in_billing) == [("insider@acme.example",)]
            assert requests.get(f"{server.url}/sso/other").status_code == 404


@pytest.fixture
def provider(settings):
    settings.SSO_PROVIDERS = {"acme": {"issuer": "https://id.acme.example"}}


def test_an_address_finds_its_member_once_and_only_when_verified(cast, provider):
    claims = {"sub": "1", "email": cast.agent.email}
    with pytest.raises(Forbidden, match="not verified"):
        admit("acme", claims | {"email_verified": "false"})
    assert admit("acme", claims) == cast.agent
    assert check_credentials(cast.agent.email, PASSWORD, "ip") == []
    with pytest.raises(Forbidden):
        admit("acme", claims | {"sub": "2"})
    update_member(cast.agent.id, active=False, actor=cast.admin)
    with pytest.raises(Forbidden):
        admit("acme", claims)


def test_only_groups_that_the_provider_has_named_are_its_to_take_away(cast, provider):
    by_hand = save_group("Night shift", [cast.insider.id], actor=cast.admin)
    admit("acme", {"sub": "1", "email": cast.agent.email, "groups": ["/Billing"]})
    admit("acme", {"sub": "2", "email": cast.insider.email, "groups": []})
    assert (list(cast.agent.groups.all()), list(cast.insider.groups.all())) == ([cast.group], [by_hand])
