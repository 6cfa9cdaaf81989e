from itertools import product
from typing import get_args, get_type_hints

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTreeView

from workbench.gui.theme import DARK, LIGHT, colors, current_theme, icon
from workbench.reports.palette import family_hue
from workbench.slurm.declarations import Hook

BACKGROUNDS = ("window", "base", "stripe", "hover", "selection")
TINTS = ("error_tint", "warning_tint", "accent_tint")
TEXT_ROLES = ("text", "muted", "accent", "error", "warning", "success", "changed")
SYNTAX = ("text", "muted", "changed", "keyword", "string", "number", "comment", "function", "builtin")
EDITOR_BACKGROUNDS = ("base", "stripe", "selection", "current_line", "caller_line", "match", "error_tint")
STATUSES = ("status_running", "status_paused", "status_history", "status_failed")

both_themes = pytest.mark.parametrize("roles", [LIGHT, DARK], ids=["light", "dark"])


def luminance(name):
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in QColor(name).getRgbF()[:3]]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


def contrast(one, other):
    darker, lighter = sorted((luminance(one), luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def low_contrast_pairs(roles, pairs, minimum):
    ratios = {pair: contrast(*(getattr(roles, role, role) for role in pair)) for pair in pairs}
    return {pair: round(ratio, 2) for pair, ratio in ratios.items() if ratio < minimum}


def test_contrast_is_measured_as_wcag_does():
    assert contrast("#000000", "#ffffff") == pytest.approx(21)
    assert contrast("#767676", "#ffffff") == pytest.approx(4.54, abs=0.01)


@both_themes
def test_text_contrast_meets_wcag_aa(roles):
    pairs = [
        *product(TEXT_ROLES, BACKGROUNDS + TINTS),
        *product(SYNTAX, EDITOR_BACKGROUNDS),
        *product(["on_status"], STATUSES),
        ("on_accent", "accent"),
        *product([hue.stroke for hue in roles.hues.values()], BACKGROUNDS),
        *product(["text"], [hue.fill for hue in roles.hues.values()]),
    ]
    assert low_contrast_pairs(roles, pairs, 4.5) == {}


@both_themes
def test_marks_and_the_focus_ring_meet_wcag_aa(roles):
    pairs = [*product(("outline", "breakpoint", "accent"), ("window", "base")), *roles.hues.values()]
    assert low_contrast_pairs(roles, pairs, 3) == {}


@both_themes
def test_each_hook_family_has_a_hue_of_its_own_and_none_is_red(roles):
    families = get_args(get_type_hints(Hook)["family"])
    hues = {roles.hues[family_hue(family)] for family in families} - {roles.hues["red"], roles.hues["grey"]}
    assert len(hues) == len(families)


def test_widgets_and_icons_follow_the_chosen_theme(qtbot):
    view = QTreeView()
    qtbot.addWidget(view)
    for choice, roles in (("dark", DARK), ("light", LIGHT)):
        current_theme().choose(choice)
        assert view.grab().toImage().pixelColor(40, 40).name() == roles.base
        assert (
            icon("circle-large-filled", "error").pixmap(32).toImage().pixelColor(16, 16).name() == roles.error
        )


def test_the_system_theme_is_followed_unless_a_theme_was_chosen(qapp, monkeypatch):
    hints = qapp.styleHints()
    current_theme().choose("system")
    monkeypatch.setattr(hints, "colorScheme", lambda: Qt.ColorScheme.Dark)
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert colors() is DARK
    current_theme().choose("light")
    hints.colorSchemeChanged.emit(Qt.ColorScheme.Dark)
    assert colors() is LIGHT
