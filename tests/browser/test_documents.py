import io
import zipfile

from playwright.sync_api import expect

from assistant.documents.access import readable_documents
from assistant.documents.models import Document
from assistant.tenants.links import issue_member_link
from assistant.web.views import library
from tests.browser.journey import upload_ask_and_open_citation


def file(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def drop(page, path):
    """As from a file manager. A script's own drop event cannot hold a folder."""
    browser = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path)], "dragOperationsMask": 1}
    for step in ["dragEnter", "dragOver", "drop"]:
        browser.send("Input.dispatchDragEvent", {"type": step, "x": 800, "y": 300, "data": data})


def test_upload_a_pdf_ask_and_open_the_highlighted_passage(cast, worker, llm, site, page, tmp_path):
    upload_ask_and_open_citation(page, site + issue_member_link(cast.admin.id, actor=cast.admin), tmp_path, llm)


def test_each_file_ends_ready_refused_or_in_a_question(cast, worker, page, visit, tmp_path):
    for name in ["replace.md", "keep.md"]:
        cast.upload(name, "The old text.", run=False)
    (tmp_path / "Team/sub").mkdir(parents=True)
    (tmp_path / "Team/sub/note.md").write_text("In a folder.")
    (tmp_path / "Team/.DS_Store").write_text("clutter")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("inner.txt", "In an archive.")
    visit(cast.admin, "/library/add")
    drop(page, tmp_path / "Team")
    files = [file("replace.md", b"New."), file("keep.md", b"Other."), file("all.zip", packed.getvalue())]
    page.set_input_files("#files", [*files, file("bad.pdf", b"no"), file("<img src=x onerror=ran=1>.exe", b"no")])
    row = page.locator("#uploads > li")
    row.filter(has_text="replace.md").get_by_role("button", name="Replace").click()
    row.filter(has_text="keep.md").get_by_role("button", name="Keep both").click()
    expect(page.locator("#tally")).to_have_text("4 of 6 ready · 2 failed")
    expect(row.filter(has_text="<img src=x onerror=ran=1>.exe")).to_contain_text("is not of a kind")
    paths = {"replace.md", "keep.md", "keep (2).md", "all.zip/inner.txt", "Team/sub/note.md", "bad.pdf"}
    assert set(Document.objects.values_list("path", flat=True)) == paths
    assert Document.objects.get(path="replace.md").versions.count() == 2
    with page.expect_response("**/library/retry") as retried:
        row.filter(has_text="bad.pdf").get_by_role("button", name="Retry").click()
    assert retried.value.ok


def test_moving_all_that_match_keeps_their_readers(cast, page, visit, monkeypatch):
    monkeypatch.setattr(library, "PER_PAGE", 2)
    for name in ["rate 1.md", "rate 2.md", "rate 3.md", "other.md"]:
        cast.upload(name, name, cast.restricted, run=False)
    visit(cast.admin, "/library?q=rate")
    page.get_by_label("Select this page").check()
    page.get_by_role("button", name="Select all 3").click()
    page.get_by_role("button", name="Move").click()
    page.get_by_role("dialog").get_by_role("button", name="Move").click()
    expect(page.get_by_text("Moved 3 documents.")).to_be_visible()
    assert cast.general.documents.count() == 3
    assert (readable_documents(cast.insider).count(), readable_documents(cast.agent).count()) == (4, 0)


def test_a_refused_form_keeps_its_text_and_an_invitation_shows_its_link(cast, page, visit, site):
    visit(cast.admin, "/members")
    address = page.get_by_label("Invite by email address")
    address.fill(cast.agent.email)
    address.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("already a member")
    expect(address).to_have_value(cast.agent.email)
    address.fill("new@acme.example")
    address.press("Enter")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.goto(page.get_by_label("One-time link").input_value())
    expect(page.get_by_role("heading")).to_have_text("Join Acme")
