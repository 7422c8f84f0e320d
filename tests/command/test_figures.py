"""`plot`: what the figures hold, and the report in a real browser."""

import os
import re
import shutil
import subprocess
import xml.etree.ElementTree as ET

import h5py
import matplotlib.image
import numpy as np
import pytest
from playwright.sync_api import sync_playwright

BLUE, ORANGE = "#0072B2", "#D55E00"
HOSTILE = "<script>alert(1)</script>&\"'"


class Figure:
    def __init__(self, associator, result, *options):
        associator("plot", result, "-o", "figure.svg", "--force", *options)
        self.root = ET.parse(associator.folder / "figure.svg").getroot()
        self.texts = [element.text.strip() for element in self.all("text")]
        self.words = " ".join(self.texts)

    def all(self, tag, **attributes):
        elements = self.root.iter("{http://www.w3.org/2000/svg}" + tag)
        return [e for e in elements if all(e.get(key) == value for key, value in attributes.items())]

    def lines(self, colour):
        """The points of each stretch of line, the legend's last."""
        found = self.all("polyline", stroke=colour, **{"stroke-width": "16"})
        return [np.array([point.split(",") for point in line.get("points").split()], float) for line in found]


def hostile_result(associator):
    quoted = '"' + HOSTILE.replace('"', '""') + '"'
    associator.write("a.csv", f"name,{quoted},\x1b[2J,|,猫\ufffe\n{quoted},1,0,,1\nb,1,1,,0\n")
    text = "patterns.a.file = 'a.csv'\ntrain.epochs = 200\ntest.'a<b>'.detail = 'unit'\n"
    text += "sweep.train.lrate = [0.1, 9]"
    return associator.result(associator.write("a.toml", text), name="<i>.h5")


def test_every_built_in_gets_a_fitting_figure(associator):
    titles = {
        "steak-and-rose": "weights",
        "central-tendency": "tss by epoch",
        "generalization": "vcor by flip",
        "overregularization": "activation by epoch",
        "capacity-hebb": "bit_error by load",
        "capacity-perceptron": "separable, units_correct by load",
    }
    for name in [line.split()[0] for line in associator("examples").stdout.splitlines()]:
        result = associator.result(name, "replicas=3", name=f"{name}.h5")
        figure = Figure(associator, result)
        (title,) = [text for text in figure.texts if text.startswith(f"{name}: ")]
        assert title.endswith(titles.pop(name, ""))
        associator("plot", result, "-o", f"{name}.html")
    assert titles == {}


@pytest.mark.parametrize(("log", "transform"), [("none", np.asarray), ("y", np.log)])
def test_a_line_is_the_mean(associator, log, transform):
    result = associator.result("central-tendency", "replicas=50")
    figure = Figure(associator, result, "--log", log, "--band", "se")
    assert {"± 1 standard error", "theory", "train", "test/clean"} <= set(figure.texts)
    with h5py.File(result) as file:
        means = np.concatenate([file["train/tss_mean"], file["test/clean/tss_mean"]])
    heights = np.concatenate([figure.lines(colour)[0][:, 1] for colour in (BLUE, ORANGE)])
    (slope, origin) = np.polyfit(transform(means), heights, 1)
    assert slope < 0 and np.abs(slope * transform(means) + origin - heights).max() < 1


def test_a_band_of_quantiles_is_numpys(associator):
    result = associator.result("central-tendency", "replicas=50", "sweep.train.noise=[0.2, 0.5]")
    figure = Figure(
        associator, result, "train/tss", "--at", "noise=0.5", "--band", "quantiles", "--log", "none"
    )
    with h5py.File(result) as file:
        scale = np.polyfit(figure.lines(BLUE)[0][:, 1], file["train/tss_mean"][1], 1)
        low, high = np.quantile(file["train/tss"][1], [0.05, 0.95], axis=0)
    outline = [float(point.split(",")[1]) for point in figure.all("polygon")[0].get("points").split()]
    np.testing.assert_allclose(np.polyval(scale, outline), [*low, *high[::-1]], atol=0.02)


def test_options_place_the_dimensions(associator):
    sweep = [
        "sweep.train.noise=[0.1, 0.5]",
        "sweep.train.order=[sequential, permuted]",
        "test.clean.detail=unit",
    ]
    result = associator.result("central-tendency", "replicas=4", *sweep)
    figure = Figure(associator, result, "train", "--lines", "noise", "--panels", "order")
    assert {"order = sequential", "order = permuted", "noise", "0.1"} <= set(figure.texts)
    assert "At epoch = 100." in Figure(associator, result, "train/vcor_mean", "-x", "order").words
    singles = Figure(
        associator, result, "train", "--lines", "replica", "--at", "noise=0.1", "--at", "order=permuted"
    )
    assert "Means" not in singles.words and len(singles.lines(ORANGE)[0]) == 100
    assert {"a", "b", "c"} <= set(Figure(associator, result, "test/clean/pattern_pss", "-x", "pattern").texts)
    maps = Figure(associator, result, "test/clean/activation", "--at", "epoch=5", "--title", "Mine")
    assert {"Mine", "noise = 0.5, order = permuted"} <= set(maps.texts)


def test_each_condition_is_taken_at_its_own_last_epoch(associator):
    result = associator.result("hebb-limits", "sweep.train.epochs=[1, 2, 3, 9]")
    figure = Figure(associator, result, "--log", "none")
    assert "last epoch" in figure.words and len(figure.lines(BLUE)[0]) == 4


def test_weights_are_red_and_blue_about_zero(associator):
    result = associator.result("hebb-limits", "train.epochs=200", "network.bias=true", "train.lrate=0.2")
    figure = Figure(associator, result, "network")
    with h5py.File(result) as file:
        weights = [*file["network/weights"][0, 0, 0], file["network/bias"][0, 0, 0]]
    fills = [bytes.fromhex(cell.get("fill")[1:]) for cell in figure.all("rect")[1:6]]
    assert [np.sign(red - blue) for red, _, blue in fills] == np.sign(weights).tolist()
    assert "bias" in figure.texts


def test_diverged_conditions_are_marked_gaps(associator):
    result = associator.result(
        "central-tendency", "replicas=3", "precision=f32", "sweep.train.lrate=[0.01, 0.02, 0.05, 1, 2]"
    )
    along = Figure(associator, result, "train/tss", "-x", "lrate")
    assert "diverged" in along.texts and len(along.lines(BLUE)[0]) == 3
    assert len(along.all("line", stroke=BLUE)) == 2 * 2
    curves = Figure(associator, result, "train/tss", "--log", "none")
    assert "diverged" in curves.texts and "\N{MULTIPLICATION SIGN}" not in curves.words
    assert Figure(associator, result, "network").texts.count("diverged") == 2


def test_names_stay_text(associator):
    result = hostile_result(associator)
    figure = Figure(associator, result, "network/weights")
    assert "<script>" in figure.words and "\\u{1b}[2J" in figure.words and "猫" in figure.words
    assert not figure.all("script")
    associator("plot", result, "network/weights", "-o", "a.PNG")
    pixels = matplotlib.image.imread(associator.folder / "a.PNG", "png")
    assert pixels.shape[1] == 3 * float(figure.root.get("width"))
    assert pixels[30:80, :, :3].min() < 0.2, "the title is lettered"


def test_much_is_thinned_in_little_memory(associator):
    text = "train.epochs = 3e6\nrecord.measures = 'tss'\npatterns.a.pairs = 'a 1 | 1'"
    associator.result(associator.write("long.toml", text), name="long.h5")
    text = "train.rule = 'hebb'\npatterns.a = { kind = 'random', inputs = 5000, count = 2 }"
    associator.result(associator.write("wide.toml", text), name="wide.h5")
    for name, note in [("long", "1,500 of 3,000,000"), ("wide", "100 of 5,000")]:
        limited = ["bash", "-c", 'ulimit -d 50000; exec "$@"', "-", associator.binary, "plot", f"{name}.h5"]
        subprocess.run(limited, cwd=associator.folder, check=True, capture_output=True)
        assert note in (associator.folder / f"{name}.svg").read_text()


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        (["train/tsss"], "did you mean `train/tss`"),
        (["-x", "epochs"], "did you mean `epoch`"),
        (["--at", "epoch=1000"], "the values are 1, 2"),
        (["--lines", "epoch", "-x", "epoch"], "two places"),
        (["--band", "quantiles"], "keeps 0"),
        (["--at", "replica=0"], "no single replica"),
        (["-o", "a.eps"], ".svg, .png, .pdf or .html"),
        (["-o", "out.h5", "--force"], "also an input"),
        (["-o", "taken.svg"], "--force"),
    ],
)
def test_refusals(associator, options, hint):
    associator.write("taken.svg", "mine")
    assert hint in associator.refusal(
        "plot", associator.result("central-tendency", "record.replicas=0"), *options
    )


def test_the_report_in_a_browser(associator):
    browser = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    assert browser, "install Chromium, or name it in $CHROMIUM"
    associator("plot", hostile_result(associator), "-o", "report.html")
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser).new_page(
            viewport={"width": 400, "height": 800}
        )
        events = []
        for kind in ["request", "dialog", "console", "pageerror"]:
            page.on(kind, lambda event: events.append(event))
        page.goto((associator.folder / "report.html").as_uri())
        assert len(events) == 1, "the page itself is all that is fetched or said"
        assert page.locator("script, i, b").count() == 0
        assert page.locator("h1").inner_text() == "<i>"
        assert re.search(r"lrate = 9.*diverged", page.locator("#warnings").inner_text())
        assert page.locator("#outcomes tr").last.inner_text().split()[:5] == ["9", "1", "0", "0", "1"]
        assert "a<b>" in page.locator("#experiment").inner_text()
        assert "a.csv" in page.locator("#provenance").inner_text()
        boxes = [figure.bounding_box() for figure in page.locator("figure svg").all()]
        assert len(boxes) >= 5 and all(box["height"] > 50 for box in boxes)
        assert page.evaluate("document.documentElement.scrollWidth") <= 400


def test_tests_are_compared_and_pairs_of_one_name_are_told_apart(associator):
    associator.write("a.pat", "dog 1 0 | 1\ndog 1 1 | 0")
    text = "patterns.a.file = 'a.pat'\ntrain = {}\ntest = { x.detail = 'pattern', y = {} }"
    result = associator.result(associator.write("a.toml", text))
    assert {"test/x", "test/y"} <= set(Figure(associator, result).texts)
    assert {"dog", "dog (2)"} <= set(Figure(associator, result, "test/x/pattern_pss").texts)


def test_small_weights_show_beside_large_ones(associator):
    settings = ["replicas=1", "train.noise=0", "train.epochs=200", "sweep.train.rule=[hebb, delta]"]
    assert (
        "largest size 0.375"
        in Figure(associator, associator.result("central-tendency", *settings), "network").words
    )


def test_overflow_at_the_last_epoch_is_not_replaced_by_an_earlier_value(associator):
    settings = ["precision=f32", "sweep.train.epochs=[2, 3, 100]", "train.lrate=1e18"]
    figure = Figure(associator, associator.result("hebb-correlation", *settings), "train/tss", "-x", "epochs")
    assert len(figure.lines(BLUE)[0]) == 2


def test_divergence_is_marked_at_an_epoch_that_the_condition_has(associator):
    settings = ["replicas=1", "train.lrate=9", "test.clean.every=1000", "sweep.train.epochs=[1, 500]"]
    result = associator.result("central-tendency", *settings)
    figure = Figure(associator, result, "test/clean", "-x", "epoch", "--at", "epochs=500")
    assert "diverged" in figure.texts and "500" in figure.texts


def test_rounding_noise_in_a_theory_is_not_drawn(associator):
    settings = ["replicas=1", "precision=f64", "train.noise=0", "train.epochs=400"]
    figure = Figure(associator, associator.result("central-tendency", *settings), "train/tss")
    line = figure.lines(BLUE)[0]
    dashes = figure.all("polyline", **{"stroke-width": "10"})
    points = np.array([p.split(",") for dash in dashes for p in dash.get("points").split()], float)
    points = points[points[:, 0] <= line[-1, 0]]
    assert len(points) > 20 and np.abs(np.interp(points[:, 0], *line.T) - points[:, 1]).max() < 40


def test_a_report_of_many_phases_is_small(associator):
    result = associator.result(
        associator.write("a.toml", "patterns.a.pairs = 'a 1 1 | 1'\n" + "[[train]]\n" * 1000)
    )
    associator("plot", result, "-o", "a.html")
    report = (associator.folder / "a.html").read_text()
    assert len(report) < 1e6 and "1,000 phases are too many to mark" in report


def test_traces_are_shown_over_epochs(associator):
    result = associator.result("blocking")
    table = (
        associator("show", result, "traces", "--all").stdout.split("traces by epoch\n")[1].split("\n\n")[0]
    )
    with h5py.File(result) as file:
        expected = np.column_stack([file["traces/epoch"], file["traces/weight"][0]])
    np.testing.assert_allclose(np.loadtxt(table.splitlines()[1:]), expected, rtol=1e-4)
