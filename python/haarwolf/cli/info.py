"""``haarwolf info``"""

import click

from haarwolf import _core
from haarwolf._parallel import thread_count
from haarwolf.formats import bundled_card, bundled_names, load


@click.command(epilog="Example: haarwolf info mine.npz")
@click.argument("model", required=False)
def info(model: str | None) -> None:
    """Describe MODEL or, with none, this installation."""
    facts: dict[str, object]
    if model is None:
        facts = {
            "version": _core.__version__,
            "SIMD level": f"{_core.simd_level()} (this CPU has {', '.join(_core.simd_levels())})",
            "threads": thread_count(None),
            "bundled models": ", ".join(bundled_names()),
        }
    else:
        loaded = load(model)
        facts = {"kind": type(loaded).__name__, **loaded._summary()}
        if model in bundled_names():
            facts["card, with its data's terms"] = bundled_card(model)
    for name, value in facts.items():
        click.echo(f"{name}: {value}")
