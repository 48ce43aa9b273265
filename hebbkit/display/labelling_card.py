"""One image in the labelling widget, with a button for each class."""

from collections.abc import Callable

import ipywidgets

from hebbkit.display.folder_report import as_text, picture, printable
from hebbkit.display.labelling_session import LabellingSession

MOST_BUTTONS = 10  # further classes are in a menu

Choose = Callable[[int, str | None], None]  # takes an image and its new label


class Card(ipywidgets.VBox):
    """A card never shows another image, so a late click cannot label the wrong one."""

    def __init__(self, session: LabellingSession, image: int, choose: Choose) -> None:
        self.session = session
        self.image = image
        self.choose = choose
        self.classes = session.classes
        self._look = {"layout": ipywidgets.Layout(width="auto"), "style": ipywidgets.ButtonStyle()}
        self.caption = ipywidgets.HTML()
        self.buttons = {name: self._button(name, name) for name in self._offered()}
        self.take_back = self._button("\N{MULTIPLICATION SIGN} take back", None)
        self.menu = self._menu()
        choices = ipywidgets.Box([*self.buttons.values(), self.menu, self.take_back])
        choices.add_class("hebbkit-choices")
        self._picture = ipywidgets.HTML(picture(session.folder.images[image]))
        super().__init__([self._picture, self.caption, choices])
        self.add_class("hebbkit-card")

    def _offered(self) -> list[str]:
        """In the same order on every card. Of many classes, the image's own and the likeliest."""
        label = self.session.folder.labels[self.image]
        by_chance = [label, *self.session.likeliest(self.image), *self.classes]
        offered = list(dict.fromkeys(filter(None, by_chance)))[:MOST_BUTTONS]
        return [name for name in self.classes if name in offered]

    def _button(self, text: str, label: str | None) -> ipywidgets.Button:
        button = ipywidgets.Button(description=printable(text), tooltip=printable(text), **self._look)
        button.on_click(lambda _: self.choose(self.image, label))
        return button

    def _menu(self) -> ipywidgets.Dropdown:
        others = [(printable(name), name) for name in self.classes if name not in self.buttons]
        menu = ipywidgets.Dropdown(options=[("another class", ""), *others], layout={"width": "100%"})
        menu.layout.display = None if others else "none"
        menu.observe(self._choose_from_menu, "value")
        return menu

    def _choose_from_menu(self, change: dict) -> None:
        if change["new"]:
            self.menu.value = ""
            self.choose(self.image, change["new"])

    def update(self, doubts: dict[int, str]) -> None:
        label = self.session.folder.labels[self.image]
        guess = doubts.get(self.image)
        if label is None:
            guess = next(iter(self.session.likeliest(self.image)), None)
        styles = {guess: "info", label: "success"}
        for name, button in self.buttons.items():
            button.button_style = styles.get(name, "")
        self.take_back.disabled = label is None
        lines = [self.session.folder.files[self.image], self._state(label, guess)]
        self.caption.value = "".join(f"<div>{as_text(line)}</div>" for line in lines)

    def _state(self, label: str | None, guess: str | None) -> str:
        if label is None:
            return f"no label; guess: {guess}" if guess else "no label"
        if guess:
            return f"{label}, or is it {guess}?"
        return f"\N{CHECK MARK} {label}" + (" (checked)" if self.session.is_checked(self.image) else "")


def discard(widget: ipywidgets.Widget) -> None:
    """Close a widget and its parts, which the kernel and the browser would otherwise keep for ever."""
    for child in getattr(widget, "children", ()):
        discard(child)
    for part in ("layout", "style"):
        if hasattr(widget, part):
            getattr(widget, part).close()
    widget.close()
