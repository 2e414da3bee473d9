"""Index a small archive through the real flows, search it and score it."""

from pathlib import Path

from wavcore import Archive
from wavcore.samples import write_demo
from wavcore.viewer.charts import curves
from wavcore.viewer.pictures import save_contact_sheet
from wavflows import api, summaries, terminal
from wavflows.cluster import address
from wavflows.services import services


def run_demo(folder: Path, monitor: bool) -> None:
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
