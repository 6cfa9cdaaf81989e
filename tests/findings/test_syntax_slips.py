import pytest

from workbench.engine.loading.loader import open_path
from workbench.findings.lua_versions import LUA_VERSIONS, syntax_fix
from workbench.util.problems import BadInput


@pytest.mark.parametrize("lua", LUA_VERSIONS)
@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("if a != 1 then end", "`~=`"),
        ("# check that a != 1", "`--`"),
        ("#comment", "`--`"),
        ("local b = 1 # the count", "`--`"),
        ("local t = {\n  # one more key\n}", "`--`"),
        ("// a comment", "`--`"),
        ("{% if gpus %}", "template tag"),
        ("{{ ansible_managed }}", "template tag"),
        ("local b = <%= @limit %>", "template tag"),
        ("if a && a then end", "`and`"),
        ("if !a then end", "`not`"),
        ("a += 1", "x = x + 1"),
        ("if a = 1 then end", "`==`"),
        ('print("!= {%", #a -- && \n end', "Correct the syntax"),
        ('if a == "!=" print(#a) end -- a && b', "Correct the syntax"),
    ],
)
def test_a_common_slip_is_named(line, fix, lua):
    assert fix in syntax_fix(f"local a = [[\r\n!=]]\r\n{line}\n".encode(), lua)


def test_a_script_that_cannot_be_opened_gets_the_same_fix(tmp_path):
    (tmp_path / "a.lua").write_text("if a != 1 then end")
    with pytest.raises(BadInput, match="~="):
        open_path(tmp_path / "a.lua")
