"""The labelling widget of the your_images notebook."""

from collections.abc import Callable

import ipywidgets

from hebbkit.base.errors import HebbkitError
from hebbkit.display import labelling_text
from hebbkit.display.labelling_card import Card, discard
from hebbkit.display.labelling_session import LabellingSession
from hebbkit.display.labelling_text import DOUBTFUL, LABELLED, SUGGESTED
from hebbkit.own_images.advice import MOST_SUGGESTED

PAGE = 12  # images

_STYLE = """<style>
.hebbkit-page, .hebbkit-choices, .hebbkit-tools { flex-flow: row wrap; align-content: flex-start }
.hebbkit-card { width: 205px; margin: 3px; padding: 3px; border: 1px solid var(--jp-border-color2) }
.hebbkit-card img { display: block }
.hebbkit-card .widget-html-content { line-height: 1.4; min-width: 0; overflow-wrap: anywhere }
.hebbkit-card .widget-html-content div:last-child { height: 2.8em; overflow: hidden; font-weight: bold }
.hebbkit-card button { max-width: 95%; height: 24px; padding: 0 6px; line-height: 24px }
.hebbkit-card button.jupyter-button.mod-info {
  background: none; color: inherit; outline: 2px dashed var(--jp-brand-color1); outline-offset: -2px
}
.hebbkit-card .widget-dropdown { margin: 2px 0 }
.hebbkit-card button:disabled { visibility: hidden }
.hebbkit-text .widget-html-content { line-height: 1.5; overflow-wrap: anywhere }
</style>"""


def _text() -> ipywidgets.HTML:
    return ipywidgets.HTML().add_class("hebbkit-text")


class Labeller(ipywidgets.VBox):
    def __init__(self, session: LabellingSession) -> None:
        self.session = session
        self._seen: set[int] = set()  # the images on this view's pages so far
        self.view = ipywidgets.ToggleButtons(options=[SUGGESTED, DOUBTFUL, LABELLED])
        self.view.observe(lambda _: self._act(self._first_page), "value")
        self.name = ipywidgets.Text(placeholder="Name of a new class", continuous_update=False)
        self.name.observe(lambda _: self._act(self._add_class), "value")
        self.add = self._button("Add class", self._add_class)
        self.undo = self._button("Undo", self._undo)
        self.next = self._button("Next page", self._next_page)
        self.adopt = self._button("Make the copy this folder's labels.csv", session.store.adopt)
        self.status = _text()
        self.hint = _text()
        self.message = _text()
        self.place = _text()
        self.page = ipywidgets.Box().add_class("hebbkit-page")
        tools = ipywidgets.Box([self.name, self.add, self.undo, self.next]).add_class("hebbkit-tools")
        style = ipywidgets.HTML(_STYLE, layout={"display": "none"})
        top = [style, self.status, self.view, self.hint, tools, self.message]
        bottom = [self.message, self.next, self.place, self.adopt]  # a page can be taller than the screen
        super().__init__([*top, self.page, *bottom])
        session.refresh()
        self._first_page()
        self._update()

    def _button(self, text: str, action: Callable[[], None]) -> ipywidgets.Button:
        button = ipywidgets.Button(description=text, layout={"width": "fit-content"})
        button.on_click(lambda _: self._act(action))
        return button

    def _act(self, action: Callable[[], None]) -> None:
        """Do what a control asks, and show what goes wrong: JupyterLab would show nothing."""
        with self.session.lock:
            self.message.value = ""
            is_done = False
            try:
                action()
                is_done = True
                self.session.refresh()
                self._update()
            except Exception as error:
                self.message.value = labelling_text.problem(error, is_done)
                if not isinstance(error, HebbkitError):
                    raise  # its traceback goes to JupyterLab's log

    def _choose(self, image: int, name: str | None) -> None:
        confirms = name == self.session.folder.labels[image]
        checked = name is not None and (confirms or self.view.value == DOUBTFUL)
        self._act(lambda: self.session.label(image, name, checked))

    def _add_class(self) -> None:
        typed = self.name.value
        if typed:
            self.name.value = ""
            self.session.add_class(typed)

    def _undo(self) -> None:
        image = self.session.undo()
        if image not in self._shown():
            self._show([image, *self._shown()[: PAGE - 1]])

    def _shown(self) -> list[int]:
        return [card.image for card in self.page.children]

    def _candidates(self) -> list[int]:
        if self.view.value == DOUBTFUL:
            return list(self.session.doubts())
        if self.view.value == LABELLED:
            return self.session.labelled()
        skipped = [image for image in self._seen if self.session.folder.labels[image] is None]
        return self.session.model.suggest(min(len(skipped) + PAGE, MOST_SUGGESTED)).tolist()

    def _first_page(self) -> None:
        self._seen.clear()
        self._next_page()

    def _next_page(self) -> None:
        """Images that were passed over come back only after all the others."""
        self.session.refresh()
        candidates = self._candidates()
        if self._seen.issuperset(candidates):
            self._seen.clear()
        images = [image for image in candidates if image not in self._seen][:PAGE]
        self._seen.update(images)
        self._show(images)

    def _show(self, images: list[int]) -> None:
        old = self.page.children
        self.page.children = [Card(self.session, image, self._choose) for image in images]
        for card in old:
            discard(card)

    def _update(self) -> None:
        session = self.session
        if any(card.classes != session.classes for card in self.page.children):
            self._show(self._shown())
        doubts = session.doubts()
        for card in self.page.children:
            card.update(doubts)
        self.undo.disabled = not session.can_undo
        self.status.value = labelling_text.status(session)
        self.hint.value = labelling_text.hint(self.view.value, session, bool(self.page.children))
        self.place.value = labelling_text.place(session.store)
        self.adopt.layout.display = None if session.store.can_adopt() else "none"

    def __repr__(self) -> str:
        return "Run this notebook in JupyterLab to label images here."
