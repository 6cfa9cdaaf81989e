"""Finding the programs that a shell text may run."""

import pytest

from workbench.host.shell.command_search import commands_in, starts_background_command


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("a | b && X=1 c # d", "a b c"),
        ("if a; then b; else c; fi; for i in x y; do d; done", "a b c d"),
        ('X=$(a "$(b)" `c`) d ${Y:-$(e)}', "d a b c e"),
        ("case $X in x | y) a ;; *) b ;; esac; f() { c; }", "a b c"),
        ("timeout -k 1 5s env X=1 /opt/a; ls | xargs -n1 b", "/opt/a ls b"),
        ("find . -exec a {} +; sh -c 'b; c'; trap d EXIT", "find a sh b c d"),
        ("""awk 'BEGIN { system("a") }'""", "awk BEGIN a"),
        ("sh <<END\na\nEND\nb", "sh b a"),
        ("cat <<END\n# written by $(a)\n# b\nEND", "cat a"),
        ("X='a; b'; eval $X", "a b"),
        ("time { a; }", "a"),
        ("fi; a ) b", "a b"),
    ],
)
def test_commands_are_found_at_any_depth(text, names):
    assert [command.name for command in commands_in(text)] == names.split()


def test_the_text_of_a_command_ends_before_its_first_substitution():
    assert next(commands_in("sudo tool --at $(date) now")).text == "tool --at $"


@pytest.mark.parametrize(
    "text",
    [
        "(a &)",
        "echo `a &`",
        "sudo sh -ec 'a &'",
        "eval 'a &'",
        "sh <<END\na &\nEND",
        "(setsid -f a)",
        "c='a &'; sh -c \"$c\"",
    ],
)
def test_a_background_command_is_found_in_nested_shell_code(text):
    assert starts_background_command(text, is_bash=False)


@pytest.mark.parametrize(
    "text",
    ["sed 's/ok/(&)/'", "grep -c 'a & b'", "cat <<END\na &\nEND", "bash -c 'a &>f'", "echo 'setsid -f a'"],
)
def test_quoted_text_is_not_taken_for_a_background_command(text):
    assert not starts_background_command(text, is_bash=False)
