"""The tables and figures of the your_images notebook. Names from users are always shown as plain text."""

import base64
import html
from collections import Counter
from io import BytesIO

import numpy as np
import pandas as pd
from IPython.display import HTML, display
from PIL import Image
from scipy.stats import binomtest

from hebbkit.data.folders import Folder
from hebbkit.data.images.pixels import for_display
from hebbkit.own_images.classifier import HebbianClassifier

MOST_CLASSES = 20  # in the confusion matrix
SIGNIFICANCE = 0.05
_PICTURE = "width:128px;height:128px;image-rendering:pixelated"
_CARD = (
    "display:inline-block;vertical-align:top;width:128px;margin:4px;font-size:small;overflow-wrap:anywhere"
)


def printable(name: str) -> str:
    """A file's name can hold bytes that are not text."""
    return name.encode("utf-8", "replace").decode()


def _without_formulas(page: str) -> str:
    """Jupyter would typeset what stands between dollar signs, or between brackets with backslashes."""
    return page.replace("$", "<span>$</span>").replace("\\", "<span>\\</span>")


def as_text(name: str) -> str:
    """HTML that shows the name just as it is."""
    return _without_formulas(html.escape(printable(name)))


def _display(page: str) -> None:
    display(HTML(_without_formulas(printable(page))))


def show(table: pd.DataFrame) -> None:
    if len(table):
        with pd.option_context("display.max_colwidth", None):
            _display(table.to_html(index=False, border=0, float_format="{:.1f}".format))


def counts(folder: Folder) -> pd.DataFrame:
    found = Counter(folder.labels)
    rows = [(name, found[name]) for name in folder.classes] + [("(no label)", found[None])]
    return pd.DataFrame(rows, columns=["class", "images"])


def label_sources(folder: Folder) -> pd.DataFrame:
    return pd.DataFrame(folder.label_sources.items(), columns=["labels from", "images"])


def notes(folder: Folder) -> None:
    if folder.notes:
        items = "".join(f"<li>{html.escape(note)}</li>" for note in folder.notes)
        _display(f"<p><strong>Please check:</strong></p><ul>{items}</ul>")


def _verdict(ours: pd.Series, theirs: pd.Series) -> str:
    """McNemar's exact test, on the images that only one of two methods gets right."""
    wins = (ours & ~theirs).sum()
    losses = (theirs & ~ours).sum()
    if wins == losses or binomtest(wins, wins + losses).pvalue >= SIGNIFICANCE:
        return "not clearly different"
    return "better" if wins > losses else "worse"


def accuracies(guesses: pd.DataFrame) -> pd.DataFrame:
    """Each method's share of right guesses, and how it compares with the first method on the same images."""
    right = guesses.drop(columns="label").eq(guesses.label, axis=0)
    ours = right.iloc[:, 0]
    rows = []
    for name, hits in right.items():
        low, high = binomtest(hits.sum(), len(hits)).proportion_ci(method="wilson")
        rows.append(
            {
                "method": name,
                "accuracy (%)": 100 * hits.mean(),
                "95% interval": f"{100 * low:.0f} to {100 * high:.0f}",
                "mean of the classes (%)": 100 * hits.groupby(guesses.label).mean().mean(),
                f"{ours.name} is": "" if name == ours.name else _verdict(ours, hits),
            }
        )
    return pd.DataFrame(rows)


def confusion(guesses: pd.DataFrame) -> None:
    """The first method's counts, as a shaded table. Of many classes, those with the most errors."""
    truth = guesses.label
    guess = guesses.iloc[:, 1]
    is_wrong = truth != guess
    errors = Counter([*truth[is_wrong], *guess[is_wrong]])
    worst_first = sorted({*truth, *guess}, key=lambda name: (-errors[name], name))
    names = sorted(worst_first[:MOST_CLASSES])
    table = pd.crosstab(truth.to_numpy(), guess.to_numpy()).reindex(index=names, columns=names, fill_value=0)
    shares = table.div(truth.value_counts().reindex(names), axis=0).fillna(0)
    styled = table.rename_axis(index="label", columns="guess").style.set_uuid("confusion")
    styled = styled.background_gradient("Blues", axis=None, gmap=shares, vmin=0, vmax=1)
    _display(styled.format_index(escape="html").format_index(escape="html", axis=1).to_html())


def picture(image: np.ndarray) -> str:
    png = BytesIO()
    Image.fromarray(for_display(image)).save(png, "PNG")
    encoded = base64.b64encode(png.getvalue()).decode()
    return f'<img alt="" style="{_PICTURE}" src="data:image/png;base64,{encoded}">'


def pictures(images: np.ndarray, captions: pd.DataFrame) -> None:
    """Images as the model sees them, each above its row of `captions`."""
    cards = []
    for image, lines in zip(images, captions.astype(str).itertuples(index=False)):
        content = "<br>".join([picture(image), *map(html.escape, lines)])
        cards.append(f'<div style="{_CARD}">{content}</div>')
    _display("".join(cards))


def samples(folder: Folder) -> None:
    """The first image of each of the first classes."""
    classes = folder.classes[:MOST_CLASSES]
    pictures(folder.images[[folder.labels.index(name) for name in classes]], pd.DataFrame(classes))


def features(model: HebbianClassifier) -> None:
    """Which features the model chose, if it had a choice."""
    if len(model.classes_) > 1 and model.chosen_:
        _display(f"<p><strong>Features chosen:</strong> {html.escape(model.chosen_)}</p>")


def predictions(model: HebbianClassifier, folder: Folder) -> pd.DataFrame:
    """A row for each image. With fewer than two classes, the guesses are empty."""
    table = pd.DataFrame(
        {"file": folder.files, "label": [label or "" for label in folder.labels]}, dtype=object
    )
    table["predicted"] = ""
    table["confidence"] = ""
    if model.label_distributions_ is not None:
        table["predicted"] = model.classes_[model.label_distributions_.argmax(1)]
        table["confidence"] = model.label_distributions_.max(1).round(3)
    table["original_guess"] = table.predicted
    table["unfamiliar"] = np.where(model.unfamiliar_, "yes", "")
    return table
