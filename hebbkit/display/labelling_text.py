"""What the labelling widget says, as HTML."""

from collections import Counter

from hebbkit.base.errors import HebbkitError
from hebbkit.display.folder_report import as_text
from hebbkit.display.label_store import LabelStore
from hebbkit.display.labelling_session import LabellingSession

SUGGESTED = "Suggested"
DOUBTFUL = "Look wrong"
LABELLED = "Labelled"

_HINTS = {
    SUGGESTED: "Click each image's class, or skip it. The model's guess has a dashed edge.",
    DOUBTFUL: "Click the green label to confirm it, or another class to correct it.",
    LABELLED: "These are your labels, class by class. Click another class to correct one.",
}
_EMPTY_HINTS = {
    SUGGESTED: "Every image has a label.",
    DOUBTFUL: "No label looks wrong.",
    LABELLED: "No image has a label yet.",
}
_ONE_LINE = "white-space:nowrap;overflow-x:auto"  # so that the buttons below it never move


def _accuracy(session: LabellingSession) -> str:
    if not session.can_guess:
        return "The model starts guessing when two classes have a label."
    if session.model.accuracy_ is None:
        return "There are too few labels to estimate the accuracy."
    return f"Estimated accuracy: <strong>{session.model.accuracy_:.0%}</strong>."


def status(session: LabellingSession) -> str:
    labels = session.folder.labels
    counts = Counter(filter(None, labels))
    progress = f"<strong>{counts.total():,}</strong> of {len(labels):,} images are labelled."
    doubts = len(session.doubts())
    warning = f"Labels that look wrong: <strong>{doubts:,}</strong>." if doubts else ""
    classes = ", ".join(f"{as_text(name)} ({counts[name]:,})" for name in session.classes)
    lines = [f"{progress} {_accuracy(session)} {warning}", f"Classes: {classes or 'none yet'}"]
    return "".join(f'<div style="{_ONE_LINE}">{line}</div>' for line in lines)


def hint(view: str, session: LabellingSession, has_images: bool) -> str:
    if not has_images:
        return _EMPTY_HINTS[view]
    if not session.classes:
        return "To begin, type the name of a class that you see below, and press Enter."
    return _HINTS[view]


def place(store: LabelStore) -> str:
    path, is_copy = store.place()
    saved = f"Each click is saved at once in <code>{as_text(str(path))}</code>."
    if not is_copy:
        return saved
    original = as_text(store.source.name if store.source else "the folder")
    return (
        f"{saved} That is a copy of your labels, as {original} cannot safely be changed. "
        "This notebook finds the copy by itself, but <code>fit(folder)</code> and the sweep do not."
    )


def problem(error: Exception, is_done: bool) -> str:
    start = "This page is out of date" if is_done else "That was not done"
    reason = str(error) if isinstance(error, HebbkitError) else f"{type(error).__name__}: {error}"
    style = "color:var(--jp-error-color1)"
    return f'<div role="alert" style="{style}"><strong>{start}:</strong> {as_text(reason)}</div>'
