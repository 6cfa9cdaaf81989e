"""The window's appearance: light and dark colour roles, the style sheet, fonts and icons."""

from workbench.gui.theme.application import Theme, ThemeChoice, current_theme
from workbench.gui.theme.color_roles import color, colors
from workbench.gui.theme.fonts import mono_font, small_font
from workbench.gui.theme.icons import icon
from workbench.reports.palette import DARK, LIGHT, Colors, Hue

__all__ = [
    "DARK",
    "LIGHT",
    "Colors",
    "Hue",
    "Theme",
    "ThemeChoice",
    "color",
    "colors",
    "current_theme",
    "icon",
    "mono_font",
    "small_font",
]
