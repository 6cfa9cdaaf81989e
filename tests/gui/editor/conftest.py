import pytest

from tests.gui.editor.editor_driver import EditorDriver


@pytest.fixture
def editor(qtbot, tmp_path):
    editor = EditorDriver(qtbot, tmp_path)
    yield editor
    editor.tabs.close()
