import ast
import json
import re
import sys
from functools import partial
from pathlib import Path
from types import ModuleType

import pytest
from samples import write_folders, write_own

import hebbkit
from hebbkit import HebbianClassifier, lessons, load_results, reports
from hebbkit.methods import METHODS
from hebbkit.study import plan, tables

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
NOTEBOOKS = [path for path in sorted(ROOT.glob("notebooks/*.ipynb")) if not path.name.startswith("out")]


def examples(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text("utf-8"), re.S)


def example(page, number=0):
    return examples(page)[number]


def cells(notebook, kind):
    found = json.loads(notebook.read_bytes())["cells"]
    return ["".join(cell["source"]) for cell in found if cell["cell_type"] == kind]


def prose(path):
    text = "\n".join(cells(path, "markdown")) if path.suffix == ".ipynb" else path.read_text("utf-8")
    return re.sub(r"```.*?```", "", text, flags=re.S)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    links = re.findall(r'(?:\]\(|src=")([^)"\s]+)', prose(page))
    broken = []
    for link in links:
        if re.match(r"https?:", link):
            continue
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


def listed_names(page):
    """The names at the start of each piece of code in the first column of its tables, or in a heading."""
    places = re.findall(r"^(?:\| |#+ )([^|\n]*)", prose(ROOT / "docs" / page), re.M)
    return {name for place in places for name in re.findall(r"`([\w.]+)[^`]*`", place)}


@pytest.mark.parametrize("page", PAGES + NOTEBOOKS, ids=lambda page: page.name)
def test_relative_links_and_anchors_resolve(page):
    assert broken_links(page) == []


def test_a_broken_link_is_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text('# A `b_c`, d\n[1](#a-b_c-d) [2](page.md#e) [3](f.md) <img src="g.png">\n```\n# e\n```')
    assert broken_links(page) == ["page.md#e", "f.md", "g.png"]


@pytest.mark.parametrize("page", ["architecture.md", "classifier.md", "development.md", "tables.md"])
def test_the_source_files_that_a_page_names_exist(page):
    for name in re.findall(r"(?<![\w/])\w+(?:/\w+)+\.py\b", prose(ROOT / "docs" / page)):
        assert (ROOT / name).exists() or (ROOT / "hebbkit" / name).exists(), name


def test_every_public_name_is_listed_and_every_listed_name_exists():
    assert set(hebbkit.__all__) <= listed_names("library.md")
    public = {name: getattr(module, name) for module in (lessons, reports) for name in module.__all__}
    listed = listed_names("notebooks.md") - {"hebbkit.lessons", "hebbkit.reports"}
    assert {name for name in listed if "." not in name} == set(public)
    for module, member in (name.split(".") for name in listed if "." in name):
        assert hasattr(public[module], member), f"{module}.{member}"


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.name)
def test_a_notebook_uses_only_listed_names(notebook):
    nodes = [node for source in cells(notebook, "code") for node in ast.walk(ast.parse(source))]
    imported = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            assert not any(alias.name.startswith("hebbkit.") for alias in node.names)
        if not isinstance(node, ast.ImportFrom) or not node.module.startswith("hebbkit"):
            continue
        assert node.module in ("hebbkit", "hebbkit.rules", "hebbkit.lessons", "hebbkit.reports")
        page = "library.md" if node.module in ("hebbkit", "hebbkit.rules") else "notebooks.md"
        for alias in node.names:
            assert alias.name in listed_names(page)
            if isinstance(getattr(sys.modules[node.module], alias.name), ModuleType):
                imported[alias.asname or alias.name] = alias.name
    members = [node for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)]
    used = {f"{imported[node.value.id]}.{node.attr}" for node in members if node.value.id in imported}
    assert used <= listed_names("notebooks.md")
    assert used or not nodes  # the course's first page has no code


def test_the_new_method_example_runs_in_the_sweep_and_the_classifier(tmp_path, monkeypatch, request):
    (tmp_path / "one_layer.py").write_text(example("architecture.md"), "utf-8")
    images = list(write_own(tmp_path / "photos"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    request.addfinalizer(lambda: (METHODS.pop("one_layer", None), sys.modules.pop("one_layer", None)))
    namespace = {}
    exec(example("architecture.md", 1), namespace)

    stored = load_results(tmp_path / "my_runs")
    assert stored.method.tolist() == ["one_layer"] and stored.top1.item() > 50
    assert re.search(r"encoder=\w+ .*read_out=\w+", stored.protocol.item())
    assert len(tables.by_regime(stored[tables.own_network(stored)])) == 1
    loaded = HebbianClassifier.load("one_layer.pt")
    assert (loaded.predict_proba(images) == namespace["model"].predict_proba(images)).all()


@pytest.mark.slow
def test_the_research_examples_run(tmp_path, monkeypatch, capsys):
    """On fewer images than the digits, and for one epoch."""
    monkeypatch.chdir(tmp_path)
    quick = {"dataset": "cifar10", "data_dir": write_folders(tmp_path / "data", 330), "pretrain_images": 32}
    quick |= {"epochs": 1, "seeds": 0, "workers": 1, "runs_dir": tmp_path / "runs", "progress": False}
    monkeypatch.setattr(hebbkit, "Sweep", partial(hebbkit.Sweep, **quick))
    namespace, methods = {}, []
    for code in examples("research.md"):
        file = re.match(r"# (\w+\.py)\n", code)
        if file:
            Path(file[1]).write_text(code, "utf-8")
        else:
            exec(code, namespace)
            methods += namespace["results"].method.tolist()
    assert {"my_rule:oja", "centred:Centred(rate=0.2)", "hpca_ft", "my_rule:oja(decay=2)"} <= set(methods)
    assert "decay=" in capsys.readouterr().out and namespace["results"].labels.tolist() == [30, 120]
    assert "my\\_rule:oja" in Path("paper/differences.tex").read_text("utf-8")


def test_the_library_examples_run():
    exec("\n".join(examples("library.md")), namespace := {})
    assert namespace["signal_net"][0].rule.theta.min() > 0
    assert namespace["features"].shape == (360, 192, 5, 5)


@pytest.mark.slow
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_the_rule_example_runs_however_it_was_saved(sweep, tmp_path, encoding, newline):
    (tmp_path / "my_rule.py").write_text(example("research.md"), encoding, newline=newline)
    assert sweep(rule=f"{tmp_path}/my_rule.py:oja").measure().method.tolist() == ["hpca", "my_rule:oja"]


def test_the_readme_table_is_what_runs_holds():
    pattern = r"^\| `(\w+)` \| (\d) \| (.*) \|$"
    rows = re.findall(pattern, (ROOT / "README.md").read_text("utf-8"), re.M)
    results = load_results().query("dataset == 'cifar10' and regime == 0.03 and protocol == 'paper'")
    assert len(rows) >= 4
    for method, seeds, cells in rows:
        table = tables.accuracy_table(results[(results.method == method) & (results.seed < int(seeds))])
        assert cells.split(" | ") == table.iloc[0, :5].tolist()


def test_the_findings_tables_are_what_runs_holds():
    text, results = (ROOT / "docs/findings.md").read_text("utf-8"), load_results()
    rows = re.findall(r"^\| `(\w+)` \| (?:(yes|no) \| )?(\d) \| (.*) \|$", text, re.M)
    assert len(rows) == 12
    for method, pooling, seeds, cells in rows:
        arm = plan.ablation(method, pooling == "yes") if pooling else plan.Arm(method)
        shown = results[results.seed < int(seeds)]
        assert cells.split(" | ") == plan.side_by_side(shown, [arm], "cifar10", 0.01).iloc[0, :-1].tolist()


def test_the_open_questions_table_is_what_runs_holds():
    text, results = (ROOT / "docs/open_questions.md").read_text("utf-8"), load_results()
    rows = re.findall(r"^\| `(\w+)` \| (\d) \| (.*) \|$", text, re.M)
    assert len(rows) == 8
    for method, layer, cells in rows:
        for regime, cell in zip((0.01, 0.05, 1), cells.split(" | "), strict=True):
            shown = results[results.seed < (3 if "±" in cell else 1)]
            table = plan.side_by_side(shown, [plan.Arm(method)], "cifar10", regime)
            assert cell == table[f"layer {layer}"].item()


def test_the_classifier_example_runs(tiny, tmp_path, monkeypatch, capsys):
    path, name = next(iter(write_own(tmp_path / "photos").items()))
    path.rename(tmp_path / "new.jpg")
    monkeypatch.chdir(tmp_path)
    exec(example("classifier.md"), {})
    assert capsys.readouterr().out == f"['{name}']\n" and (tmp_path / "pets.pt").exists()
    exec(example("classifier.md", 1), namespace := {"HebbianClassifier": HebbianClassifier})
    assert namespace["model"].label_sources_ == {"y": 4}


def test_the_hebb_plus_tables_are_what_runs_holds():
    text, results = (ROOT / "docs/hebb_plus.md").read_text("utf-8"), load_results()
    results = plan.beyond_the_paper(results[(results.dataset == "cifar10") & (results.seed < 3)])
    rows = re.findall(r"^\| `(\w+)` \| (\S+ ± .*) \|$", text, re.M)
    assert len(rows) == 5
    for method, cells in rows:
        for regime, cell in zip((0.01, 0.03, 0.05, 1), cells.split(" | ")):
            shown = results[(results.method == method) & (results.regime == regime)]
            shown = shown[shown.seed < (3 if "±" in cell else 1)]
            assert cell == "not run" or cell == tables.by_regime(shown).iloc[0, 0]
    parts = tables.parts_table(results[results.regime.isin([0.01, 0.03, 0.05])]).drop(columns="seeds")
    assert len(parts) == 6 and all(" | ".join(row) in text for row in parts.to_numpy())
