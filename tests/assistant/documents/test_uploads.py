import pytest
from hypothesis import given
from hypothesis import strategies as st

from assistant.documents.models import Version
from assistant.documents.uploads import Change, Collision, OnCollision, Upload, add_document, clean_path
from assistant.errors import UserError
from ingestion.limits import MAX_FILE_BYTES


def test_nothing_is_overwritten_unasked(cast):
    def add(data, on_collision=OnCollision.ASK):
        document, change = add_document(cast.general, Upload(path="a/b.md", data=data), on_collision, actor=cast.admin)
        return document.path, change

    assert add(b"one") == ("a/b.md", Change.ADDED)
    assert add(b"one") == ("a/b.md", Change.UNCHANGED)
    with pytest.raises(Collision):
        add(b"two")
    assert add(b"two", OnCollision.KEEP_BOTH) == ("a/b (2).md", Change.ADDED)
    assert add(b"three", OnCollision.KEEP_BOTH) == ("a/b (3).md", Change.ADDED)
    assert add(b"four", OnCollision.REPLACE) == ("a/b.md", Change.REPLACED)
    assert Version.objects.count() == 4


@pytest.mark.parametrize(
    ("path", "size", "cause"),
    [
        ("a.exe", 1, "not of a kind"),
        ("a.md", MAX_FILE_BYTES + 1, "over the limit"),
        ("a" * 500 + ".md", 1, "characters"),
    ],
    ids=["kind", "size", "path"],
)
def test_a_refusal_names_its_cause(cast, path, size, cause):
    with pytest.raises(UserError, match=cause):
        cast.upload(path, bytes(size))
    assert not Version.objects.exists()


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", "e\u0301", "\x00", "\n", "\udc80", " "])).map("".join))
def test_a_clean_path_is_relative_storable_and_stable(folder):
    path = clean_path(f"{folder}/a.md")
    assert not {"", ".", ".."} & set(path.split("/"))
    assert path.isprintable()
    assert clean_path(path) == path
