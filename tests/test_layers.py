"""In both languages, no modules import each other in a circle, and each layer uses only those before it.

The layers are read from where they are documented. Rust's unit tests may use any module.
"""

import ast
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE, CRATE = ROOT / "python/haarwolf", ROOT / "rust/core/src"


def modules_in(folder, suffix, own_names):
    """Each file by its module's path. A file with one of ``own_names`` stands for its folder."""
    paths = {file.relative_to(folder).with_suffix("").parts: file for file in folder.rglob(f"*{suffix}")}
    return {path[:-1] if path[-1] in own_names else path: file for path, file in paths.items()}


def module_of(path, modules):
    """The module that holds the named thing."""
    return path if path in modules or not path else module_of(path[:-1], modules)


def python_uses(folder):
    """Pairs of a module and one that it imports anywhere, also inside a function or only for types."""
    modules = modules_in(folder, ".py", ["__init__"])
    known = {*modules, ("_core",)}
    for module, file in modules.items():
        home = [folder.name, *file.relative_to(folder).parts[:-1]]
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                base = home[: len(home) + 1 - node.level] if node.level else []
                names = [".".join(filter(None, [*base, node.module, alias.name])) for alias in node.names]
            for package, *path in (name.split(".") for name in names):
                if package == folder.name:
                    yield module, module_of(tuple(path), known)


def rust_uses(folder):
    """Pairs of a module and one that it names by a path from ``crate`` or ``super``."""
    modules = modules_in(folder, ".rs", ["mod", "lib"])
    codes = {module: plain_rust(file) for module, file in modules.items() if "tests" not in module}
    # What a module takes from its children, and others may then take from it.
    exports = {
        (*module, rest.split("::")[-1]): (*module, child, *rest.split("::"))
        for module, code in codes.items()
        for statement in re.findall(r"\buse ([^;]*);", code)
        for child, rest in re.findall(r"(?:self::)?(\w+)::([\w:]+)", statement)
        if (*module, child) in modules
    }

    def home_of(path):
        module = module_of(path, modules)
        source = exports.get(path[: len(module) + 1])
        return home_of(source) if source else module

    for module, code in codes.items():
        for start, rest in re.findall(r"\b(crate::|(?:super::)+)([\w:]+)", code):
            base = () if start == "crate::" else module[: -start.count("super")]
            yield module, home_of((*base, *rest.split("::")))


def plain_rust(file):
    """Without comments and unit tests, and with ``a::b, a::c`` for ``a::{b, c}``."""
    code = re.sub(r"//.*", "", file.read_text(encoding="utf-8"))
    code = re.sub(r"^(pub\S* )?mod tests \{.*?^\}", "", code, flags=re.DOTALL | re.MULTILINE)
    while (flat := re.sub(r"([\w:]+::)\{([^{}]*)\}", spelt_out, code)) != code:
        code = flat
    return code


def spelt_out(group):
    return ", ".join(group[1] + item.strip() for item in group[2].split(",") if item.strip())


def cycles(uses):
    """Among the modules and packages of each folder. A use of anything within a package is a use of it."""
    graphs = defaultdict(lambda: defaultdict(set))
    for user, used in uses:
        if depths := [at for at, pair in enumerate(zip(user, used, strict=False)) if pair[0] != pair[1]]:
            graphs[user[: depths[0]]][user[depths[0]]].add(used[depths[0]])
    for folder, graph in graphs.items():
        while cycle := some_cycle(graph):
            yield " uses ".join("/".join([*folder, name]) for name in cycle)
            graph[cycle[0]].remove(cycle[1])


def some_cycle(graph):
    try:
        TopologicalSorter({user: sorted(used) for user, used in graph.items()}).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return None


def faults_of(uses, order):
    """``order`` is a text such as "a, b < c". Names with an underscore in front are in the first layer."""
    layers = {name: at for at, layer in enumerate(order.split("<")) for name in re.findall(r"\w+", layer)}
    uses = sorted({(user, used) for user, used in uses if user and used})
    names = {module[0] for pair in uses for module in pair}
    layers |= {name: 0 for name in names if name.startswith("_")}
    if unplaced := sorted(names - set(layers)):
        return [f"{name} is in no layer" for name in unplaced] + list(cycles(uses))
    later = [(user, used) for user, used in uses if layers[used[0]] > layers[user[0]]]
    faults = [f"{'/'.join(user)} uses {'/'.join(used)}, of a later layer" for user, used in later]
    return faults + list(cycles(pair for pair in uses if pair not in later))


def python_faults(folder, order):
    uses = sorted({pair for pair in python_uses(folder) if pair[0] != ("__main__",)})
    # A package's __init__ imports its modules, so this is a cycle too.
    upwards = [
        f"{'/'.join(user)} imports from its own package's __init__"
        for user, used in uses
        if used != user and used == user[: len(used)]
    ]
    return upwards + faults_of(uses, order)


def rust_faults(folder, order):
    return faults_of(rust_uses(folder), order)


def test_python_keeps_to_the_layers_of_the_architecture_page():
    page = (ROOT / "docs/architecture.md").read_text(encoding="utf-8")
    order = re.search(r"^python/haarwolf/ (.*?)^\S", page, re.DOTALL | re.MULTILINE)[1]
    assert not (faults := python_faults(PACKAGE, order)), "\n".join(faults)


def test_rust_keeps_to_the_layers_that_the_crate_names():
    order = " ".join(
        re.findall(r"^//!(.* < .*)", (CRATE / "lib.rs").read_text(encoding="utf-8"), re.MULTILINE)
    )
    assert not (faults := rust_faults(CRATE, order)), "\n".join(faults)


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        ({"a.py": "def f():\n import pack.b", "b.py": "from pack import a"}, "a uses b uses a"),
        ({"a/x.py": "from ..b import f", "a/y.py": "", "b.py": "from pack.a.y import g"}, "a uses b uses a"),
        ({"a/__init__.py": "from .x import f", "a/x.py": "from pack.a import g"}, "a/x imports from its own"),
        ({"a.py": "from pack.c import f", "c.py": ""}, "a uses c, of a later layer"),
        ({"a.py": "", "d.py": "import pack.a"}, "d is in no layer"),
        ({"a.rs": "use crate::{b::{F, G}};", "b.rs": "fn f() { super::a::g() }"}, "a uses b uses a"),
        (
            {"a/mod.rs": "pub use x::F;", "a/x.rs": "use super::y::G;", "a/y.rs": "use crate::a::F;"},
            "a/x uses a/y",
        ),
        ({"lib.rs": "pub use c::F;", "a.rs": "use crate::F;", "c.rs": ""}, "a uses c, of a later layer"),
    ],
)
def test_each_kind_of_fault_is_found(files, fault, tmp_path):
    for name, code in files.items():
        (tmp_path / "pack" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pack" / name).write_text(code)
    find = python_faults if name.endswith(".py") else rust_faults
    (found,) = find(tmp_path / "pack", "a, b < c")
    assert fault in found
