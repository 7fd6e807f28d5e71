"""Other shapes of install, and moving between them."""

import re
import time

import pytest
from platformdirs import user_cache_path

from retrieval.index import IndexUnavailable, VectorLeg
from retrieval.models import load_embedder
from retrieval.text.entries import embedding_text
from retrieval.types import Scope
from tests.stack.admin import Admin, passages
from tests.stack.documents import REFUND_QUESTION, REFUNDS, SHIPPING, manuals
from tests.stack.install import new_install

# The second is no embedding model by training, but it is narrow, and is converted in seconds.
OTHER_MODELS = {"sentence-transformers/all-MiniLM-L6-v2": 384, "cross-encoder/ms-marco-TinyBERT-L2-v2": 128}


def start(install):
    if "REDIS_URL" in install.settings:
        install.start("worker")
    return install.start("web").wait()


def assert_healthy(install):
    diagnosis = install.diagnosis()
    assert {check["status"] for check in diagnosis.values()} == {"ok"}, diagnosis
    return diagnosis


@pytest.mark.parametrize(
    ("server", "files_here"),
    [
        ("DATABASE", {"files", "index"}),
        ("REDIS", {"files", "index", "footnote.sqlite3"}),
        ("ELASTICSEARCH", {"files", "footnote.sqlite3"}),
        ("OPENSEARCH", {"files", "footnote.sqlite3"}),
        ("STORAGE", {"index", "footnote.sqlite3"}),
    ],
)
def test_each_url_works_alone(services, cleanup, server, files_here):
    install = new_install(services, cleanup, server)
    web = start(install)
    admin = Admin(web.url).join(install)
    admin.wait_for(admin.upload("refunds.md", REFUNDS)[0])
    assert "five working days" in admin.ask(web, REFUND_QUESTION)["text"]
    assert_healthy(install)
    kept = {path.name for path in (install.folder / "data").iterdir()}
    assert kept & {"files", "index", "footnote.sqlite3"} == files_here


def test_an_embedded_backup_is_restored_into_the_running_stack_and_back(services, cleanup):
    old = new_install(services, cleanup)
    old_web = start(old)
    founder = Admin(old_web.url).join(old)
    founder.wait_for(founder.upload("refunds.md", REFUNDS)[0])
    earlier = founder.ask(old_web, REFUND_QUESTION)
    old.run("backup", backup := old.folder / "backup.zip")

    new = new_install(services, cleanup, "DATABASE", "REDIS", "ELASTICSEARCH", "STORAGE")
    web = start(new)
    new.run("restore", backup)
    admin = Admin(web.url).sign_in(founder.email)
    assert "five working days" in passages(admin.ask(web, REFUND_QUESTION))
    cited = admin.get(earlier["sources"][0]["url"]).text
    assert admin.get(re.search(r'href="([^"]+/file)"', cited)[1]).text == REFUNDS
    admin.wait_for(admin.upload("shipping.md", SHIPPING)[0])
    assert "search server" in assert_healthy(new)["Index"]["detail"]

    new.run("backup", backup)
    back = new_install(services, cleanup)
    back.run("restore", backup)
    assert "five working days" in back.run("ask", REFUND_QUESTION, "--tenant", founder.tenant)


@pytest.mark.parametrize(("model", "dimensions"), OTHER_MODELS.items())
def test_questions_are_answered_all_through_a_change_of_model(services, cleanup, model, dimensions):
    install = new_install(services, cleanup, "DATABASE", "REDIS", "ELASTICSEARCH", "STORAGE")
    web = start(install)
    admin = Admin(web.url).join(install)
    admin.upload_zip(manuals(10))
    admin.wait_for(admin.upload("refunds.md", REFUNDS)[0])
    [(old_name, old_dimensions)] = install.indexes()
    assert "footnote reindex" in install.diagnosis(EMBEDDING_MODEL=model)["Index"]["detail"]

    with install.command("reindex", EMBEDDING_MODEL=model) as reindex:
        cleanup.callback(reindex.kill)
        while reindex.poll() is None:
            assert "five working days" in admin.ask(web, REFUND_QUESTION)["text"]
            time.sleep(0.3)
        assert reindex.returncode == 0, reindex.stderr.read()

    # The web process and the worker still have the old setting, and must follow the index.
    admin.wait_for(admin.upload("shipping.md", SHIPPING)[0])
    assert "within a day" in admin.ask(web, "When do parcels leave?")["text"]
    [(name, new_dimensions)] = install.indexes()
    assert new_dimensions == dimensions
    with pytest.raises(IndexUnavailable, match="does not have the index"):
        list(install.open_index(old_name, old_dimensions).labels(1))
    embedder = load_embedder(model, user_cache_path("footnote") / "models")
    texts = [embedding_text("Refunds", ["Refunds"], REFUNDS.strip()), embedding_text("shipping", [], SHIPPING)]
    legs = [VectorLeg(vector=vector, limit=1) for vector in embedder.embed_passages(texts)]
    everything = Scope(tenant_id=1, principals=frozenset(["admins"]), required=frozenset())
    assert all(result.hits[0].score > 0.9 for result in install.open_index(name, dimensions).search(everything, legs))
