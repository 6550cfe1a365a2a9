"""The command line. Each command imports what it needs when it runs, so that `--help` and queries start at once."""

import sys

import typer

from fashion_index.cli import building, querying
from fashion_index.errors import FashionIndexError

app = typer.Typer(
    help="What goes with this top? Index a product feed, then ask.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    building.demo,
    building.train,
    building.index,
    querying.recommend,
    querying.similar,
    querying.export,
    querying.evaluate,
    building.status,
    building.rollback,
    building.review,
):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="fashion-index")
    except (FashionIndexError, OSError) as error:
        from fashion_index.report.terminal import say

        say(f"error: {error}", aside=True)
        sys.exit(getattr(error, "exit_code", 1))
