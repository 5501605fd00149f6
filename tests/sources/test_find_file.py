"""`find_file` reads only a part of a long page, and must find what the whole page would give."""

import pytest

from envbuilder.sources.download import Downloader
from envbuilder.sources.index import find_file
from envbuilder.sources.sources import Sources, parse_source

FILE = "p-1.0+cu128.tar.gz"
OTHERS = "".join(f'<a href="p-0.{number}.tar.gz">p-0.{number}.tar.gz</a><br>' for number in range(50))


@pytest.mark.parametrize(
    ("link", "address"),
    [
        (f'<a href="{FILE}#sha256=00">{FILE}</a>', FILE),
        (f'<A\nHREF="p-1.0%2Bcu128.tar.gz">{FILE}</A>', "p-1.0%2Bcu128.tar.gz"),
        ('<a href="p-1.0%2Bcu128.tar.gz">download</a>', "p-1.0%2Bcu128.tar.gz"),
        (f'<a href="{FILE}.asc">s</a><a href="p-1.0%2Bcu128.tar.gz">d</a>', "p-1.0%2Bcu128.tar.gz"),
        (f'<!-- <a href="old/{FILE}">{FILE}</a> --><a href="{FILE}">{FILE}</a>', FILE),
        (f'<!-- <a href="{FILE}">{FILE}</a> -->', None),
    ],
)
def test_a_file_is_found_among_many_links(tmp_path, link, address):
    (page := tmp_path / "p").mkdir()
    (page / "index.html").write_text(OTHERS + link + OTHERS)
    index = parse_source(tmp_path.as_uri())
    found = find_file(Downloader(Sources(conda=index)), index, "p", FILE)
    assert found == (address and f"{page.as_uri()}/{address}")
