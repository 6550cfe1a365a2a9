"""Results as terminal tables. A feed's text is shown as text: neither markup nor escape codes take effect."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from fashion_index.records import Item, Matches, TrainReport

if TYPE_CHECKING:
    from fashion_index.evaluation.metrics import Estimate
    from fashion_index.evaluation.tally import Evaluation
    from fashion_index.indexing.report import IndexReport
    from fashion_index.store.location import Status

MOST_FAILURES = 20
UNBOUNDED = 200  # columns, where the output is not a terminal


def plain(text: object) -> Text:
    return Text("".join(c if c.isprintable() or c == "\n" else "\N{REPLACEMENT CHARACTER}" for c in str(text)))


def say(*lines: object, aside: bool = False) -> None:
    for line in lines:
        Console(stderr=aside).print(plain(line), soft_wrap=True)


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    table, console = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False), Console()
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*(cell if isinstance(cell, Text) else plain(cell) for cell in row))
    if title:
        say("", title)
    (console if console.is_terminal else Console(width=UNBOUNDED)).print(table)


def show_matches(matches: Matches) -> None:
    rows = [
        (
            m.item.id,
            m.item.title or m.item.category,
            _swatches(m.item),
            _price(m.item),
            m.style,
            m.event,
            f"{m.score:.2f}",
        )
        for m in matches
    ]
    if rows:
        show_table(("id", "garment", "colours", "price", "style", "event", "score"), rows)


def show_indexing(report: "IndexReport") -> None:
    state = "Published" if report.published else "Already current:"
    say(
        f"{state} generation {report.generation} in {report.seconds:.1f} s: {report.added:,} added, "
        f"{report.updated:,} updated, {report.unchanged:,} unchanged, {report.removed:,} removed; "
        f"{report.embedded:,} pictures embedded, {len(report.failed):,} failed."
    )
    kept = set(report.kept)
    for failure in report.failed[:MOST_FAILURES]:
        say(f"  {failure.id}: {failure.reason}" + (" (its last good picture is kept)" if failure.id in kept else ""))
    if len(report.failed) > MOST_FAILURES:
        say(f"  and {len(report.failed) - MOST_FAILURES:,} more, which --json lists.")
    say(*report.notes)


def show_training(report: TrainReport) -> None:
    figures = report.figures
    ranking = [name.removeprefix("validation.") for name in figures if name.startswith("validation.")]
    if ranking:
        models = {"this model": "validation", "the starter": "starter", "trained, not kept": "discarded"}
        rows = [
            (label, *(f"{figures[f'{prefix}.{name}']:.{3 if name == 'auc' else 1}f}" for name in ranking))
            for label, prefix in models.items()
            if f"{prefix}.auc" in figures
        ]
        show_table(("on held-out tops", *ranking), rows)
    others = [(name, f"{value:,g}") for name, value in figures.items() if name.partition(".")[2] not in ranking]
    show_table(("figure", "value"), others, title=" ")
    reused = f"; {len(report.reused)} were already done" if report.reused else ""
    say("", f"Wrote {report.model} in {report.seconds:.0f} s ({len(report.stages)} stages ran{reused}).", *report.notes)


def show_status(status: "Status") -> None:
    rows = [
        (
            "current" if generation is status.current else "earlier",
            generation.name,
            f"{generation.created:%Y-%m-%d %H:%M} UTC",
            ", ".join(f"{count:,} {role}" for role, count in generation.roles.items()),
            "starter" if generation.starter else generation.model,
            generation.server.url if generation.server else "embedded",
        )
        for generation in (status.current, *status.earlier)
    ]
    show_table(("", "generation", "published", "items", "model", "Qdrant"), rows)


def show_evaluation(evaluation: "Evaluation") -> None:
    names = ("AUC", "recall@10", "recall@50", "style entropy")
    rows = [
        (
            method,
            *(_interval(figures.get(name), 1 if "@" in name else 2) for name in names),
            evaluation.coverage[method],
        )
        for method, figures in evaluation.methods.items()
    ]
    title = f"{evaluation.outfits:,} outfits of {evaluation.tops:,} tops, with 95% intervals"
    show_table(("", *names, "coverage@10"), rows, title)
    for title, table in evaluation.paper.items():
        cells = [
            (name, *(_interval(cell, 2 if "Entropy" in title else 1) for cell in row)) for name, row in table.items()
        ]
        show_table(("k", *map(str, evaluation.depths)), cells, f"Table {title}")
    say("", *evaluation.notes)


def _interval(figure: "Estimate | None", digits: int) -> str:
    return f"{figure.value:.{digits}f} ({figure.low:.{digits}f}–{figure.high:.{digits}f})" if figure else ""


def _price(item: Item) -> str:
    return "" if item.price is None else f"{item.price:.2f} {item.currency or ''}"


def _swatches(item: Item) -> Text:
    red, green, blue = item.colors[0].rgb
    chips = (("█", "rgb({},{},{})".format(*color.rgb)) for color in item.colors[:3])
    return Text.assemble(f"#{red:02x}{green:02x}{blue:02x} ", *chips)
