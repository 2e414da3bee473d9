"""`wavdex demo`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from wavflows.cli import terminal
from wavflows.cli.options import (
    NoMonitor,
    start_early,
)


def demo(
    context: typer.Context,
    folder: Annotated[Path, Argument(help="Where to work.")] = Path("wavdex-demo"),
    no_monitor: NoMonitor = False,
) -> None:
    """Index, search and evaluate a small built-in archive."""
    start_early(context, None, no_monitor)
    from wavcore import Archive
    from wavcore.samples import write_demo
    from wavcore.viewer import summaries
    from wavcore.viewer.charts import curves
    from wavcore.viewer.pictures import save_contact_sheet
    from wavflows import api
    from wavflows.runtime.cluster import address
    from wavflows.runtime.services import services

    monitor = not no_monitor
    source, left, right = write_demo(folder)
    store = folder / "store"
    with services(None, None, monitor) as client:  # one server and one cluster for both flows
        scheduler = address(client)
        terminal.say(f"Indexing {source}, compressed to 2 bits per pixel")
        indexed = api.index(
            source, store, tile=128, quantizer="uq", rate=2, scheduler=scheduler, monitor=monitor
        )
        terminal.say("\n".join(summaries.index_lines(indexed)))

        terminal.say("\nSearching for gravel under city blocks, with a pair from outside the archive")
        archive = Archive(store)
        results = archive.query(left, right, k=13)
        terminal.show_hits(results)

        terminal.say("\nEvaluating, with every tile as a query and its scene as its class")
        report = api.evaluate(store, scheduler=scheduler, monitor=monitor)
        terminal.show_scores(report)
    save_contact_sheet(archive, results, folder / "hits.png")
    curves(report.methods).savefig(folder / "precision-recall.png")
    terminal.say(f"\nThe hits:    {folder / 'hits.png'}\nThe curves:  {folder / 'precision-recall.png'}")
    terminal.say(f"The page:    `{terminal.command('serve')} {store}` searches it by eye")
    if monitor:
        terminal.say(f"The runs:    `{terminal.command('ui')}` opens the Prefect UI")
