"""Runs the experiments that are not stored yet, and writes their results into the page."""

import os
from pathlib import Path

import click

from papers.cascades import cascades
from papers.grey_wolf import kernels, optimizers, parameters
from papers.metrics import metrics
from papers.sliding import sliding
from papers.study import Study, table
from papers.virtual_sets import virtual_sets

EXPERIMENTS = {
    run.__name__: run for run in (parameters, optimizers, kernels, metrics, virtual_sets, cascades, sliding)
}
ROOT = Path(__file__).parents[2]
FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command()
@click.argument("data", type=FOLDER)
@click.option("--only", multiple=True, type=click.Choice(list(EXPERIMENTS)), help="Run just this experiment.")
@click.option("--labelled", type=FOLDER, help="A labelled folder to use in place of DATA/gender.")
@click.option("--quick", is_flag=True, help="Tiny sizes, to check that everything runs.")
@click.option(
    "--results", type=Path, default=ROOT / ".benchmarks/papers", help="Where finished runs are kept."
)
@click.option(
    "--page", type=Path, help="The page to write.  [default: docs/papers.md; with --quick, among the results]"
)
@click.option("--jobs", default=os.cpu_count(), help="Runs at a time.")
def main(data, only, labelled, quick, results, page, jobs):
    page = page or (results / "quick.md" if quick else ROOT / "docs/papers.md")
    study = Study(data, labelled or data / "gender", results, page.with_suffix(""), quick, jobs)
    text = (page if page.exists() else ROOT / "docs/papers.md").read_text(encoding="utf-8")
    for name in only or EXPERIMENTS:
        section = EXPERIMENTS[name](study)
        claims = table(["", "", ""], section.claims).split("\n", 2)[2]
        text = fill(text, name, "\n\n".join([f"## {section.title}", *section.paragraphs]))
        text = fill_claims(text, name, claims)
        page.write_text(text, encoding="utf-8")


def fill(text, name, content):
    """Replaces what lies between an experiment's two comments."""
    before, _, rest = text.partition(f"<!-- {name} -->")
    after = rest.partition("<!-- end -->")[2]
    return f"{before}<!-- {name} -->\n{content}\n<!-- end -->{after}"


def fill_claims(text, name, rows):
    """Replaces the rows of the table of claims whose first cell is the experiment's name."""
    lines = text.split("\n")
    own = [index for index, line in enumerate(lines) if line.startswith(f"| `{name}` |")]
    lines[own[0] : own[-1] + 1] = [f"| `{name}` {row}" for row in rows.split("\n")]
    return "\n".join(lines)


if __name__ == "__main__":
    main()
