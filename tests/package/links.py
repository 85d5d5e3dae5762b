"""Checks that each link in the pages under a folder leads to a file, and to a heading in it."""
import re
import sys
from pathlib import Path

links = [
    (page, *link.partition("#")[::2])
    for page in Path(sys.argv[1]).rglob("*.md")
    for link in re.findall(r"\]\(([^):]+)\)", page.read_text())
]
assert len(links) > 50, links
for page, path, anchor in links:
    target = page.parent / path if path else page
    assert target.exists(), (page, path)
    if anchor:
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], (page, path, anchor)
