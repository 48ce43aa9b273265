import numpy as np
import pytest
from PIL import Image
from samples import make_images

from hebbkit.data.folders import read_folder
from hebbkit.display.label_store import LabelStore
from hebbkit.display.labelling_card import MOST_BUTTONS
from hebbkit.display.labelling_session import LabellingSession
from hebbkit.display.labelling_text import DOUBTFUL, LABELLED
from hebbkit.display.labelling_widget import PAGE, Labeller

IMAGES = PAGE + 3


class Model:
    """It guesses the first class, and doubts every label "wrong"."""

    def relabel(self, labels):
        self.labels = labels
        self.classes_ = np.array(sorted(set(filter(None, labels))))
        self.label_distributions_ = np.ones((len(labels), len(self.classes_)))
        if len(self.classes_) < 2:
            self.label_distributions_ = None
        self.accuracy_ = sum(map(bool, labels)) / 100
        self.doubts_ = {n: self.classes_[0] for n, label in enumerate(labels) if label == "wrong"}

    def suggest(self, count):
        return np.flatnonzero([label is None for label in self.labels])[:count]


def as_fit_reads(*where):
    folder = read_folder(*where)
    return {file: label for file, label in zip(folder.files, folder.labels) if label}


@pytest.fixture
def root(tmp_path):
    for n, image in enumerate(make_images(IMAGES, 0)[0]):
        Image.fromarray(image).save(tmp_path / f"{n:02}.png")
    return tmp_path


def start(root, *classes):
    widget = Labeller(LabellingSession(Model(), read_folder(root), LabelStore(root)))
    for name in classes:
        widget.name.value = name
    return widget


def click(widget, card, name):
    widget.page.children[card].buttons[name].click()


def shown(widget):
    return [card.image for card in widget.page.children]


def test_clicks_are_saved_and_learned_and_survive_a_restart(root):
    widget = start(root, "cat", "dog")
    assert not (root / "labels.csv").exists()
    click(widget, 0, "cat")
    click(widget, 1, "dog")
    assert "2%" in widget.status.value and shown(widget) == list(range(PAGE))
    assert as_fit_reads(root) == {"00.png": "cat", "01.png": "dog"}
    again = start(root)
    assert shown(again)[0] == 2 and list(again.page.children[0].buttons) == ["cat", "dog"]
    again.view.value = LABELLED
    again.page.children[0].take_back.click()
    assert as_fit_reads(root) == {"01.png": "dog"} and "cat" in again.page.children[0].buttons


def test_undo_goes_back_click_by_click_and_shows_the_image(root):
    widget = start(root, "cat", "dog")
    click(widget, 0, "cat")
    click(widget, 0, "dog")
    widget.next.click()
    widget.undo.click()
    assert as_fit_reads(root) == {"00.png": "cat"} and shown(widget)[0] == 0
    widget.undo.click()
    assert as_fit_reads(root) == {} and widget.undo.disabled


def test_skipped_images_come_back_last(root):
    widget = start(root)
    widget.next.click()
    assert shown(widget) == list(range(PAGE, IMAGES))
    widget.next.click()
    assert shown(widget) == list(range(PAGE))


def test_a_confirmed_or_corrected_label_is_not_doubted_again(root):
    (root / "labels.csv").write_text("file,label\n00.png,cat\n01.png,wrong\n02.png,wrong\n03.png,wrong\n")
    widget = start(root)
    widget.view.value = DOUBTFUL
    assert shown(widget) == [1, 2, 3]
    click(widget, 0, "wrong")
    click(widget, 1, "cat")
    assert list(as_fit_reads(root).values()) == ["cat", "wrong", "cat", "wrong"]
    assert start(root).session.doubts() == {3: "cat"}


@pytest.mark.parametrize("name", ["NA", "unlabelled", " ", "CAT"])
def test_a_name_that_cannot_be_a_new_class_is_refused(root, name):
    widget = start(root, "cat", name)
    assert widget.session.classes == ["cat"] and "not done" in widget.message.value


def test_names_stay_text(root):
    (root / "00.png").rename(root / "0<b>.png")
    widget = start(root, "<b>$a$", "<b>$a$")
    page = widget.status.value + widget.message.value
    click(widget, 0, "<b>$a$")
    page += "".join(card.caption.value for card in widget.page.children)
    assert "<b>" not in page and "$a$" not in page and "0&lt;b&gt;.png" in page


def test_classes_without_a_button_are_in_a_menu(root):
    widget = start(root, *"abcdefghijkl")
    card = widget.page.children[0]
    card.menu.value = "l"
    assert len(card.buttons) == MOST_BUTTONS and as_fit_reads(root) == {"00.png": "l"}


def test_an_error_is_shown_and_the_click_is_kept(root, monkeypatch):
    widget = start(root, "cat")
    monkeypatch.setattr(Model, "relabel", lambda *_: 1 / 0)
    click(widget, 0, "cat")
    assert "ZeroDivisionError" in widget.message.value and as_fit_reads(root) == {"00.png": "cat"}
