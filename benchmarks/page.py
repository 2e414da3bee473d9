"""From a click on a tile to its hits on the page, in headless Chromium. Give it a store."""

import shutil
import subprocess
import sys

import numpy as np
from playwright.sync_api import sync_playwright

from common import WAVDEX, header, row

CLICK = """async ([x, y]) => {
    const canvas = document.getElementById("heat"), list = document.getElementById("hits");
    const box = canvas.getBoundingClientRect(), start = performance.now();
    const listed = new Promise((resolve) => new MutationObserver(resolve).observe(list, {childList: true}));
    const at = {clientX: box.x + x * box.width, clientY: box.y + y * box.height};
    canvas.dispatchEvent(new MouseEvent("click", at));
    await listed;
    await new Promise(requestAnimationFrame);
    const cards = performance.now() - start;
    const loaded = (which) => Promise.allSettled([...list.querySelectorAll(which)].map((i) => i.decode()));
    await loaded(".views img:first-child");
    const pictures = performance.now() - start;
    await new Promise((resolve) => setTimeout(resolve));
    await loaded("img");
    return [cards, pictures, performance.now() - start];
}"""


def clicks(store, count=12):
    """Each in another scene, so that nothing is cached."""
    rng, times = np.random.default_rng(0), []
    command = [WAVDEX, "serve", store, "--port", "0", "--no-browser"]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            page.goto(server.stdout.readline().strip())
            scenes = page.locator("#scenes button")
            scenes.first.wait_for()
            for number in rng.permutation(scenes.count())[:count]:
                scenes.nth(int(number)).click()
                page.wait_for_timeout(1000)
                times.append(page.evaluate(CLICK, rng.random(2).tolist()))
        finally:
            server.terminate()
    header("Click", "Hits listed, ms", "With their pictures, ms", "With left views and disparity, ms")
    for title, each in (
        ("The first", times[0]),
        ("The median", np.median(times, axis=0)),
        ("The slowest", np.max(times, axis=0)),
    ):
        row(title, *(f"{value:.0f}" for value in each))


if __name__ == "__main__":
    clicks(sys.argv[1])
