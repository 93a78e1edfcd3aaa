"""Fails on a relative link in a Markdown page whose file or heading does not exist. Usage: links.py PAGE..."""

import re
import sys
from pathlib import Path


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


errors = []
for page in map(Path, sys.argv[1:]):
    for path, anchor in re.findall(r"\]\(([^):#]*)(?:#([^)]*))?\)", prose(page)):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            errors.append(f"{page}: error: the link to {path}#{anchor} leads nowhere")
sys.exit("\n".join(errors) or None)
