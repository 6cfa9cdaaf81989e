from workbench.util import text


def test_the_closest_match_ignores_case_and_respects_the_cutoff():
    assert text.closest_match("maxtim", ["MaxNodes", "MaxTime"]) == "MaxTime"
    assert text.closest_match("part", ["partition"]) == "partition"
    assert text.closest_match("part", ["partition"], text.STRICT_CUTOFF) is None


def test_a_word_without_a_close_match_gets_the_list_of_choices():
    assert text.suggest_choice("slep", ["run", "sleep"]) == "Did you mean `sleep`?"
    assert text.suggest_choice("x", ["run", "sleep"]) == "Use one of: run, sleep."


def test_invalid_bytes_and_control_characters_are_escaped_separately():
    assert text.escape_invalid_utf8(b"\xff\x1b") == "\\xff\x1b"
    assert text.escape_controls("\udcff\x1b\n") == "\\xff\\x1b\n"
