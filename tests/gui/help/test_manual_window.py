import re

from PySide6.QtWidgets import QApplication

from workbench.gui.help.manual_window import ManualWindow
from workbench.gui.help.page_text import readable_markdown
from workbench.plugins import KINDS
from workbench.util.bundled import MANUAL


def open_help(user):
    user.press("F1")
    manual = user.window.findChild(ManualWindow)
    user.wait(lambda: QApplication.activeWindow() is manual)
    return manual


def test_f1_shows_the_reference_of_the_hook_or_file_at_the_cursor(user):
    user.press("Ctrl+Shift+O")
    user.enter("hres_node_job_prolog")
    manual = open_help(user)
    assert manual.page == "reference/plugins/hres.md"
    assert manual.text.textCursor().block().text() == "hres_node_job_prolog(prep, job)"
    assert manual.text.viewport().rect().contains(manual.text.cursorRect())
    user.press("Esc")
    user.activate_window()
    user.press("Ctrl+P")
    user.enter("resources.yaml")
    assert open_help(user).text.textCursor().block().text() == "resources.yaml"


def test_the_manual_can_be_searched_and_its_links_followed(user):
    user.press("Ctrl+Home")
    manual = open_help(user)
    assert manual.page == "README.md"
    link = manual.text.document().find("Installation")
    link.setPosition(link.selectionStart() + 3)
    user.click(manual.text.viewport(), manual.text.cursorRect(link).center())
    assert manual.page == "getting-started/install.md"
    user.press("Alt+Left")
    assert manual.page == "README.md"
    user.press("Ctrl+F")
    user.enter("no_files_left")
    assert manual.text.textCursor().selectedText() == "no_files_left"


def test_every_hook_has_an_entry_on_the_page_that_f1_opens():
    for declaration in (kind.declaration for kind in KINDS):
        page = (MANUAL / f"reference/plugins/{declaration.kind.replace('_', '-')}.md").read_text()
        headings = re.findall(r"^### (\w+)\(", readable_markdown(page), re.MULTILINE)
        assert headings == [hook.name for hook in declaration.hooks]
