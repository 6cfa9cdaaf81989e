import pytest

from tests.gui.editor.desk import Desk


@pytest.fixture
def desk(qtbot, tmp_path):
    desk = Desk(qtbot, tmp_path)
    yield desk
    desk.tabs.close()
