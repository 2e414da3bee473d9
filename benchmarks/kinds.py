"""Finding the same kind of place: wavkind beside the networks, which get the same metric and re-ranking.

    python benchmarks/kinds.py [PART]... [METHOD]...

The networks need the `networks` extra, and most of the time.
"""

import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import skimage.data
import zarr

import wavflows
from common import DATA, header, other_dates, pairs, read, row, tiles_of, write
from wavcore import Archive, Query
from wavcore.methods import FUSED

ALL = ["wavcov", "wavcov-ri", "wavkind", "dinov2", "siglip", "wavkind-dinov2", "wavkind-siglip"]
METHODS = [name for name in ALL if name in sys.argv] or ALL
NETWORKS = [name for name, fused in FUSED.items() if {name, fused.name} & set(METHODS)]
SCRATCH = TemporaryDirectory()
CROPS_OF_A_SCENE = 8
PHRASES = (
    "baseball diamond, golf course, mobile home park, parking lot, storage tanks, tennis court, "
    "dense residential, medium residential, sparse residential"
)


@cache
def indexed(source, **options):
    store = Path(SCRATCH.name, f"{source.stem}-store")
    wavflows.index(source, store, methods=[*ALL[:3], *NETWORKS], monitor=False, **options)
    return Archive(store)


def picture(path):
    return np.moveaxis(read(path), 0, 2).squeeze()


def percent(flags):
    return f"{100 * np.mean(flags):.1f}"


def is_held_out(scenes):
    """Every third image of each class was not looked at until all was chosen."""
    return np.argsort(np.argsort(scenes)) % 3 == 1


def landuse():
    archive = indexed(DATA / "landuse", labels="folder", resolution=0.3)
    held_out = is_held_out(archive.snapshot.scene_ids.tolist())
    header("ARR % on `landuse`", "Plain", "Re-ranked", "Queries tuned on", "Queries held out")
    for method in METHODS:
        plain, ranked = (
            wavflows.evaluate(archive.store.path, methods=[method], rerank=rerank, monitor=False)
            for rerank in (False, True)
        )
        each = zarr.open_array(ranked.results / method / "scores", mode="r")[:, 0]
        row(method, *map(percent, (plain.methods[method].arr, each, each[~held_out], each[held_out])))


def crop(image, x, y, side, angle=0, zoom=1.0):
    """Around a centre. A zoom below 1 takes in more ground."""
    if zoom != 1:
        half = round(side / zoom / 2)
        return cv2.resize(
            image[y - half : y + half, x - half : x + half], (side, side), interpolation=cv2.INTER_AREA
        )
    turn = cv2.getRotationMatrix2D((x, y), angle, 1) + np.array(
        [[0, 0, side // 2 - x], [0, 0, side // 2 - y]]
    )
    return cv2.warpAffine(image, turn, (side, side))


def centres(reach):
    rng = np.random.default_rng(reach)
    for scene, files in pairs("satellite").items():
        views = list(map(picture, files))
        for x, y in rng.integers(reach, 1024 - reach, (CROPS_OF_A_SCENE, 2)).tolist():
            yield scene, views, x, y


def rank_of_place(hits, scene, x, y, side):
    """That of the first hit that overlaps a square."""
    own = [
        hit.scene == scene and max(abs(hit.x + 128 - x), abs(hit.y + 128 - y)) < 128 + side / 2
        for hit in hits
    ]
    return [*own, True].index(True) + 1


def crops():
    archive = indexed(DATA / "satellite")
    header("Own place first, %", *METHODS)
    for title, view, side, pose in (
        ("256 px", 1, 256, {}),
        ("128 px", 1, 128, {}),
        ("64 px", 1, 64, {}),
        ("256 px, turned 30 degrees", 1, 256, {"angle": 30}),
        ("256 px, shrunk to 0.7", 1, 256, {"zoom": 0.7}),
        ("256 px from the other view or date", 0, 256, {}),
    ):
        asked = [
            (crop(views[view], x, y, side, **pose), s, x, y)
            for s, views, x, y in centres(184 if pose else side // 2)
        ]
        row(
            title,
            *(
                percent(
                    [rank_of_place(archive.query(q, method=m, k=1).hits, *at, side) == 1 for q, *at in asked]
                )
                for m in METHODS
            ),
        )


def cropped_pairs():
    archive = indexed(DATA / "satellite")
    header("Pairs cropped alike, by wavkind", "Own place first, %", "Right view alone", "Worse than that")
    for side in (128, 256, 400):
        ranks = []
        for scene, views, x, y in centres(side // 2):
            left, right = (crop(view, x, y, side) for view in views)
            found = (archive.query(*query, method="wavkind").hits for query in ([left, right], [right]))
            ranks.append([rank_of_place(hits, scene, x, y, side) for hits in found])
        both, alone = np.transpose(ranks)
        row(f"{side} px", percent(both == 1), percent(alone == 1), f"{np.sum(both > alone)} of {len(both)}")


def resolutions():
    """`landuse` has 0.3 m pixels. Each image is also saved with coarser ones, and asks for its class."""
    archive, methods = indexed(DATA / "landuse", labels="folder", resolution=0.3), METHODS[:3]
    files = sorted(DATA.glob("landuse/*/*.png"))[1::3]
    header("Precision of the first 5 other hits, %", *methods)
    for metres in (0.3, 0.5, 1, 2):
        side, cells = round(256 * 0.3 / metres), []
        for method in methods:
            right = []
            for file in files:
                coarse = cv2.resize(picture(file), (side, side), interpolation=cv2.INTER_AREA)
                own = next(id for id in archive.snapshot.scene_ids.tolist() if id.endswith(file.stem))
                hits = archive.query(
                    coarse, pixel_size=0.3 * 256 / side, method=method, k=5, not_scenes=[own]
                ).hits
                right += [hit.label == file.parent.name for hit in hits]
            cells.append(percent(right))
        row(f"{metres} m", *cells)


def feedback():
    """Each image is cut into four tiles, so that a class has 60. A tile's own image is left out."""
    archive = indexed(quarters(), labels="folder", tile=144, stride=112)
    header("Precision of the next 20, %", "Before", "After 5 good and 5 bad", "Share of the gap closed")
    for method in METHODS:
        found = []
        for scene in archive.snapshot.scene_ids.tolist()[1::3]:
            asked = {"method": method, "k": archive.snapshot.count, "overlapping": True}
            query, *hits = archive.query_tile(scene, **asked).hits
            hits = [hit for hit in hits if hit.scene != scene]
            good, bad = (
                [hit for hit in hits if (hit.label == query.label) == want][:5] for want in (True, False)
            )
            marked = {(hit.scene, hit.x, hit.y) for hit in good + bad}
            after = archive.search([query, *good], bad, not_scenes=[scene], **asked).hits
            unmarked = (
                [hit for hit in each if (hit.scene, hit.x, hit.y) not in marked] for each in (hits, after)
            )
            found.append([[hit.label == query.label for hit in each[:20]] for each in unmarked])
        before, after = np.mean(found, axis=(0, 2))
        row(method, percent(before), percent(after), percent((after - before) / (1 - before)))


def quarters():
    (link := Path(SCRATCH.name, "quarters")).symlink_to(DATA / "landuse")
    return link


def strangers():
    rng = np.random.default_rng(1)
    noise = [cv2.GaussianBlur(rng.normal(128, 40, (256, 256, 3)), (0, 0), 0.2 * 1.2**n) for n in range(20)]
    pages = [rng.integers(245, 256, (256, 256), np.uint8) for _ in range(20)]  # even white would be no-data
    for page, size in zip(pages, np.linspace(0.3, 1.2, 20), strict=True):
        for y in range(20, 256, int(30 * size) + 3):
            cv2.putText(page, "".join(rng.choice([*"etaoinshrdlucmfwyp    "], 60)), (2, y), 0, size, 0)
    photographs = [picture(left) for left, _ in pairs("closerange").values()]
    photographs += [
        getattr(skimage.data, name)() for name in ("astronaut", "camera", "chelsea", "coffee", "rocket")
    ]
    shown = [
        each
        for p in photographs
        for each in (cv2.resize(p, (256, 256), interpolation=cv2.INTER_AREA), p[:256, :256])
    ]
    return {"Noise": noise, "Text": pages, "Photographs": shown}


def scores():
    source = Path(SCRATCH.name, "dates")
    for scene, (left, _) in other_dates().items():
        write(source / f"{scene}.tif", read(left))
    archive, others = indexed(source), strangers()
    header("Rejected, %", "Cut-off that keeps 90% of other dates", *others)
    for method in METHODS:
        true = []
        for scene, (_, right) in other_dates().items():
            for box in tiles_of(right, 256):
                hits = archive.search(
                    [Query(right, window=box)], method=method, in_scenes=[scene], overlapping=True
                ).hits
                true += [hit.score for hit in hits if (hit.x, hit.y) == box[:2]]
        cut = np.quantile(true, 0.1)
        best = (
            [archive.query(image, method=method, k=1).hits[0].score for image in each]
            for each in others.values()
        )
        row(method, f"{cut:.2f}", *(percent(np.array(each) < cut) for each in best))


def words():
    if "siglip" in NETWORKS:
        archive = indexed(DATA / "landuse", labels="folder", resolution=0.3)
        phrases = {phrase.replace(" ", ""): phrase for phrase in PHRASES.split(", ")}
        phrases = {label: phrases.get(label, label) for label in archive.snapshot.scene_labels.tolist()}
        header("The 21 classes' names as words", "Precision of the first 10, %")
        for title, rerank in (("SigLIP alone", False), ("Re-ranked", True)):
            found = (
                (label, archive.search(text=text, k=10, rerank=rerank).hits)
                for label, text in phrases.items()
            )
            row(title, percent([hit.label == label for label, hits in found for hit in hits]))


if __name__ == "__main__":
    parts = [landuse, words, resolutions, feedback, crops, cropped_pairs, scores]
    for part in [each for each in parts if each.__name__ in sys.argv] or parts:
        part()
