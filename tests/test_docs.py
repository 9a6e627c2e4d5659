"""The manual's links lead somewhere, and it names every command and option."""

import re
from pathlib import Path

import typer.main

from streamer.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.S | re.M)


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def follow(link, folder, page=None):
    """The file that a link leads to, or None if that or its anchor is absent."""
    path, _, anchor = link.partition("#")
    target = (folder / path).resolve() if path else page
    return target if target.exists() and (not anchor or anchor in anchors(target)) else None


def test_every_relative_link_and_anchor_resolves():
    found = [(page, link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [(page.name, link) for page, link in found if not follow(link, page.parent, page)] == []


def test_every_page_and_picture_is_linked():
    linked = {follow(link, page.parent, page) for page in PAGES for link in links(page)}
    files = {path.resolve() for path in (ROOT / "docs").rglob("*") if path.is_file()}
    assert {path for path in files - linked if path.parent not in linked} == set()


def test_pages_that_the_source_names_exist():
    files = [path for folder in ("streamer", "benchmarks") for path in (ROOT / folder).rglob("*.py")]
    files += (ROOT / "deploy").rglob("*.y*ml")
    named = {link for path in files for link in re.findall(r"\bdocs/[\w/-]+\.md[#\w-]*", path.read_text())}
    assert len(named) > 10
    assert [link for link in named if not follow(link, ROOT)] == []


def test_every_command_and_option_is_in_the_reference():
    def names(command, path):
        for name, own in getattr(command, "commands", {}).items():
            yield " ".join([*path, name])
            yield from names(own, [*path, name])
        for option in command.params:
            if option.param_type_name == "option" and not option.hidden:
                yield option.opts[0]

    page = (ROOT / "docs/reference/commands.md").read_text()
    found = set(names(typer.main.get_command(app), []))
    assert {"models export", "--dry-run"} <= found
    assert {name for name in found if not re.search(rf"`(streamer )?{name}(?![\w-])", page)} == set()
