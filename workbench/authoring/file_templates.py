"""The first content of a file that the user creates in the window."""

import re

from workbench.project.scenario.file_names import is_scenario_file

# A top-level key that describes the site, with the indented lines below it.
_SITE_SETTING = re.compile(
    r"^(?!(?:title|steps|always|actions|explore):)\w+:.*\n(?:\n*[ \t-].*\n)*", re.MULTILINE
)
_SCENARIO = """\
# Press Ctrl+Space to list the keys that are allowed at the cursor.
title: One job runs to its end
{settings}steps:
  - run: sbatch --wrap "sleep 10"
  - until_idle: true
  - expect_no_findings: true
"""

MODULE_STUB = b"""\
-- A stub for the module. Add the functions that your script calls.
local M = {}

return M
"""

COMMAND_STUB = b"""\
-- This stub answers in place of a command. It is loaded once in each
-- run, so its variables keep their values from one command to the next.
-- The example lends two seats, with `checkout NAME` and `checkin NAME`.
-- Change it to behave like your command.
local SEATS = 2
local holders, in_use = {}, 0

-- `command` has the fields line, words, stdin, host and user.
-- The result can have stdout, stderr, exit and takes (in seconds).
return function(command)
  local action, holder = command.words[2], command.words[3] or ""
  if action == "checkout" and not holders[holder] then
    if in_use == SEATS then
      return { stderr = "no seat is free\\n", exit = 1 }
    end
    holders[holder], in_use = true, in_use + 1
    return { stdout = "seat-" .. holder .. "\\n", takes = 1 }
  elseif action == "checkin" and holders[holder] then
    holders[holder], in_use = nil, in_use - 1
  end
  return { exit = 0 }
end
"""


def initial_content(file: str, current_scenario: str = "") -> bytes:
    """Return a new file's content. A scenario gets the stubs, users and machine of the current one."""
    if is_scenario_file(file):
        return _SCENARIO.format(settings="".join(_SITE_SETTING.findall(current_scenario + "\n"))).encode()
    return b"#!/bin/bash\n" if file.endswith(".sh") else b""
