"""Markdown, plain text, HTML and mail."""

import base64
from email.message import EmailMessage

import pytest

from tests.ingestion.reading import read, text, texts
from tests.ingestion.writers import picture


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("suffix", "opening"), [("txt", "Refunds\n====\n"), ("md", "# Refunds\n"), ("html", "<h1>Refunds</h1>")]
)
def test_encodings_and_line_ends_give_one_result(suffix, opening, encoding, line_end):
    body = "The café in Zürich refunds €20 – “no questions asked”."
    assert texts(suffix, f"{opening}\n{body}\n".replace("\n", line_end).encode(encoding)) == ["Refunds", body]


@pytest.mark.parametrize(
    "source",
    [
        "Run connect <host> as <user name>.",
        "<install_root>/bin holds it.",
        "Set <title> and <script> first.",
        "a <b and c> d",
    ],
)
def test_markdown_keeps_angle_brackets_that_are_not_html(source):
    assert text("md", source) == source


def test_markdown_drops_real_markup_comments_and_scripts():
    source = "Press <kbd>Esc</kbd> **now**.<!-- todo -->\n\n<script>track()</script>\n\n<div>Use <port> 80</div>"
    assert texts("md", source) == ["Press Esc now.", "Use <port> 80"]


@pytest.mark.parametrize("suffix", ["md", "txt"])
def test_wrapped_sentences_are_joined_and_separate_lines_are_not(suffix):
    assert text(suffix, "Refunds take\nfive days.\nOwner: Billing") == "Refunds take five days.\nOwner: Billing"


def test_terminal_colours_and_unbreakable_characters_do_not_hide_structure_or_codes():
    assert texts("md", "#\xa0Orders\n\n\x1b[32mORD\u20111002\x1b[0m") == ["Orders", "ORD-1002"]


def test_a_rule_at_the_top_is_not_front_matter():
    assert "Read this first" in text("md", "---\nRead this first\n\n---\nText")


def test_steps_keep_their_numbers_and_depth():
    source = "3. Open it.\n   - Gently.\n\n   Then look.\n1. Close it."
    assert texts("md", source) == ["3. Open it.", "  - Gently.", "  Then look.", "4. Close it."]
    assert texts("html", "<ol type=a start=2><li>One<li value=5><p>Two</ol>") == ["b. One", "e. Two"]


def test_an_address_follows_its_sentence():
    source = (
        "Use [the form](https://a.example/f) today. See [A](https://a.example) or [B](mailto:b@a.example). [C](c.md)."
    )
    assert text("md", source) == (
        "Use the form today. (https://a.example/f) See A or B. (A: https://a.example ; B: mailto:b@a.example) C."
    )
    assert text("html", "<base href='https://a.example/kb/'><a href=c>C</a>") == "C (https://a.example/kb/c)"
    assert text("html", "<a href='javascript:run()'>Run</a>") == "Run"


def test_a_page_loses_its_furniture_and_hidden_text_but_no_content():
    page = """<header>Site name</header><nav>Menu</nav><aside>Popular articles</aside>
        <article><header><h1>Refunds<a href="#top">¶</a></h1></header><aside>Keep the receipt.</aside>
        <p>Within <del>14</del> 30<sup>1</sup> days.<span style="DISPLAY: none">Draft</span></p><p hidden>Old</p>
        <button aria-controls="more">Gifts?</button><div id="more" hidden>Credit only.</div></article>
        <footer>Copyright</footer>"""
    assert texts("html", page) == ["Refunds", "Keep the receipt.", "Within 30^1 days.", "Gifts?", "Credit only."]


def test_spanning_cells_name_every_column_and_row_that_they_cover():
    table = """<table><tr><th rowspan=2>Plan<th colspan=2>Price<tr><th>Month<th>Year
        <tr><td rowspan=2>Team<td>$5<td>$50<tr><td>€6<td>€60</table>"""
    assert texts("html", table)[-1] == "Plan: Team | Price Month: €6 | Price Year: €60"


def test_pairs_of_label_and_value_are_given_no_header():
    table = "<table><tr><th>Owner<td>Billing<tr><th>Status<td>Open</table>"
    assert texts("html", table) == ["Owner | Billing", "Status | Open"]


def test_a_layout_table_is_read_as_sections():
    page = "<table><tr><td>Logo<td>Help<tr><td><td><h2>Refunds</h2><p>Five days.</table>"
    assert read("html", page).chunks[-1].headings == ["Refunds"]


def test_very_deep_markup_keeps_its_text():
    assert text("html", "<font>word " * 2000).split() == ["word"] * 2000


def test_only_embedded_raster_pictures_are_kept():
    sources = [f"data:image/png;base64,{base64.b64encode(data).decode()}" for data in (picture(), b"<svg/>")]
    result = read("html", f"<p>See <img src='{sources[0]}' alt='The dial'> it.<img src='{sources[1]}'><img src=b.png>")
    assert [block.text for block in result.blocks] == ["See it.", "The dial"]
    assert result.pictures == {result.blocks[1].picture: picture()}


def test_mail_reads_a_forwarded_message_and_names_its_attachments():
    inner, message = EmailMessage(), EmailMessage()
    inner["Subject"], message["Subject"] = "Outage", "Fwd: Störung"
    inner.set_content("It began at noon.")
    message.set_content("See below.", charset="latin-1")
    message.add_attachment(inner)
    message.add_attachment(b"%PDF-", "application", "pdf", filename="report.pdf")
    result = read("eml", message.as_bytes())
    assert [block.text for block in result.blocks] == ["Fwd: Störung", "See below.", "Outage", "It began at noon."]
    assert result.notices == ['The attachment "report.pdf" was not read. Upload it by itself.']


@pytest.mark.parametrize(
    ("style", "element", "kept"),
    [
        (".x { display: none }", "<p class='a x'>Text</p>", False),
        ("/* old */ h1, #x, b::after { VISIBILITY: Hidden !important }", "<p id=x>Text</p>", False),
        ("@media screen { div > .x { display: none } } p { display: block }", "<div><p class=x>Text</p></div>", False),
        ("@media print { .x { display: none } }", "<p class=x>Text</p>", True),
        (".x { display: none } @media (min-width: 40em) { .x { display: block } }", "<p class=x>Text</p>", True),
        (".x { display: none } .x.current { display: block }", "<p class=x>Text</p>", True),
        (".x { display: none } .tip:hover p { display: block }", "<div class=tip><p class=x>Text</p></div>", True),
        (".x { display: none }", "<p class=x style='display: block'>Text</p>", True),
        (".x { display: none }", "<button></button> <p class=x>Text</p>", True),
        (".x { display: none }", "<p class=x>Text</p><script>show('.x')</script>", True),
        (".faq-answer { display: none }", "<p class=faq-answer>Text</p>", True),
        ("body { visibility: hidden }", "<p>Text</p>", True),
    ],
)
def test_text_that_the_pages_style_sheet_hides_stays_out_unless_something_shows_it(style, element, kept):
    assert texts("html", f"<style>{style}</style><p>Open</p>{element}") == ["Open", "Text"][: 1 + kept]


@pytest.mark.parametrize(
    ("suffix", "source", "last"),
    [
        ("html", "<table><tr><th>Plan<th>SSO<tr><td>Pro<td><img src=a.png alt=Yes></table>", "Plan: Pro | SSO: Yes"),
        ("html", "<table><tr><th>Plan<th>Seats<tr><th>Pro<th>5</table>", "Plan: Pro | Seats: 5"),
        (
            "html",
            "<p>Privacy<h2 id=cookie-settings>Cookie settings</h2><div id=cookie-bar>Accept</div>",
            "Cookie settings",
        ),
        ("html", "<button>Windows</button><button>macOS</button>", "Windows macOS"),
        ("html", "<pre><div>a</div><div><br></div><p>b</p><button>Copy</button></pre>", "```\na\n\nb\n```"),
        ("md", "Add a <script> tag:\n\n```\n<script></script>\n```\n\nThen reload.", "Then reload."),
        ("md", "Paid --> shipped\n\n<!-- opens a comment\n\nThen reload.", "Then reload."),
        ("md", "Five days.[^1]\n\n[^1]: Weekdays", "[^1]: Weekdays"),
        ("eml", "Content-Transfer-Encoding: quoted-printable\r\rRefu=\rnds ta= \rke days.", "Refunds take days."),
        ("rtf", "{\\rtf1\\ansi Zürich {caf\\'e9}\\par}", "Zürich café"),
    ],
)
def test_text_that_is_easily_lost_or_garbled(suffix, source, last):
    assert texts(suffix, source)[-1] == last
