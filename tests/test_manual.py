"""The manual's links, and the names and defaults that it gives, agree with the product."""

import re
import tomllib
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest
import yaml
from manual import PAGES, ROOT, name_of, spans_of, tokens_of

from painnet.config.composition import GROUPS
from painnet.config.overrides import dotted
from painnet.config.parts import CONFIGS

SETTINGS = (ROOT / "docs/settings.md").read_text("utf-8")


def shipped(group):
    return {path.stem for path in (CONFIGS / group).glob("*.yaml")}


def anchors_of(page):
    """As GitHub makes them."""
    titles = [
        "".join(span.content for span in text.children)
        for opening, text in pairwise(tokens_of(page))
        if opening.type == "heading_open"
    ]
    slugs = [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]
    return {f"{s}-{n}" if (n := slugs[:i].count(s)) else s for i, s in enumerate(slugs)}


def links_of(page):
    """Each relative link's file and anchor."""
    addresses = [span.attrGet("href") or span.attrGet("src") for span in spans_of(page)]
    return [
        ((page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment)
        for link in map(urlsplit, filter(None, addresses))
        if not link.scheme
    ]


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=name_of)
def test_links_and_anchors_resolve(page):
    broken = [
        f"{name_of(file)}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and unquote(anchor) not in anchors_of(file))
    ]
    assert not broken


def test_the_readme_leads_to_every_page():
    linked = {file for file, _ in links_of(ROOT / "README.md")}
    assert not [name_of(page) for page in PAGES[1:] if page not in linked]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_scripts_and_choices_that_a_page_names_exist(page):
    text = page.read_text("utf-8")
    modules = re.findall(r"python -m ((?:benchmarks|painnet)(?:\.[a-z_]+)*)", text)
    paths = [module.replace(".", "/") for module in modules]
    paths += re.findall(r"(?<![\w/])((?:tests|drills|benchmarks|painnet)/[\w/]+\.\w+)", text)
    assert not [p for p in paths if not (ROOT / p).exists() and not (ROOT / f"{p}.py").exists()]
    codes = " ".join(span.content for span in spans_of(page) if span.type == "code_inline")
    choices = re.findall(rf"(?:^| )({'|'.join(GROUPS)})=([a-z]\w+)", codes)
    assert not [(group, name) for group, name in choices if name not in shipped(group)]


def test_settings_lists_every_key_with_its_default():
    keys = yaml.safe_load((CONFIGS / "config.yaml").read_bytes())
    del keys["defaults"]
    rows = re.findall(r"^\| `([\w.]+)` \| `([^`]+)` \|", SETTINGS.partition("## Choosing")[2], re.M)
    assert {key: yaml.safe_load(default) for key, default in rows} == dotted(keys)


def test_settings_lists_every_shipped_choice():
    table = SETTINGS.partition("## Groups")[2].partition("\n#")[0]
    listed, group = {}, None
    for name, choices in re.findall(r"^\|(?: `(\w+)`)? \|[^|]*\|([^|]*`[^|]*)\|", table, re.M):
        group = name or group
        listed.setdefault(group, set()).update(re.findall(r"`(\w+)`", choices))
    assert listed == {group: shipped(group) for group in GROUPS}


def test_settings_lists_every_command():
    table = SETTINGS.partition("## Commands")[2].partition("\n#")[0].partition("--- |\n")[2]
    listed = re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]+)\|", table, re.M)))
    assert set(listed) == {path.stem for path in (ROOT / "painnet/cli/commands").glob("[!_]*.py")}


def test_the_papers_page_gives_each_presets_published_figures():
    text = (ROOT / "docs/papers.md").read_text("utf-8")
    for path in (CONFIGS / "experiment").glob("*.yaml"):
        if published := yaml.safe_load(path.read_bytes()).get("published"):
            figures = " [|±] ".join(f"{figure:.2f}" for figure in published["figures"].values())
            assert re.search(rf"\| `{path.stem}` \|([^|]*\|)? {figures} \|", text), path.stem


def test_the_citation_is_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    citation = yaml.safe_load((ROOT / "CITATION.cff").read_bytes())
    assert (citation["version"], citation["license"]) == (project["version"], project["license"])
