from pathlib import Path

from workbench.gui.state.preferences import Preferences

SHARED, FIRST, SECOND = map(Path, ("/shared", "/first", "/second"))


def test_two_windows_keep_each_others_settings(qapp, tmp_path):
    earlier = Preferences(tmp_path)
    earlier.project(SHARED).watches = ["old"]
    earlier.save()
    first, second = Preferences(tmp_path), Preferences(tmp_path)
    first.values.theme, second.values.font_zoom = "dark", 2
    first.project(SHARED).watches, second.project(SHARED).scenario = [], "a.scenario.yaml"
    for window, path in ((first, FIRST), (second, SECOND)):
        window.project(path).watches = [path.name]
        window.add_recent(path)
    for window in (first, second, first, second):
        window.save()

    later = Preferences(tmp_path)
    assert (later.values.theme, later.values.font_zoom) == ("dark", 2)
    assert later.values.recent == ["/second", "/first"]
    assert [later.project(path).watches for path in (SHARED, FIRST, SECOND)] == [[], ["first"], ["second"]]
    assert later.project(SHARED).scenario == "a.scenario.yaml"
