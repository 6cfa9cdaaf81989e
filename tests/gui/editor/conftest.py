import pytest

from tests.gui.editor.desk import Desk


@pytest.fixture
def editor(qtbot, tmp_path):
    editor = Desk(qtbot, tmp_path)
    yield editor
    editor.tabs.close()
