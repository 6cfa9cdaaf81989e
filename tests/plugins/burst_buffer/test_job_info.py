"""Compares job_info in each hook with a recording from a real Slurm."""

import re
from pathlib import Path

from tests.cluster.scenario_steps import sleep
from tests.plugins.burst_buffer.project import SUBMIT, run_project
from tests.support import log_of


def test_each_field_is_as_recorded():
    lines = Path(__file__).with_name("job_info.tsv").read_text().splitlines()[1:]
    (_, *functions), *rows = (line.split("\t") for line in lines)
    script = f"""for name in ("{" ".join(functions)}"):gmatch("%S+") do
        does[name] = function(...)
            for field in ("{" ".join(row[0] for row in rows)}"):gmatch("%S+") do
                T("field", field, select(-1, ...)[field])
            end
        end
    end"""
    seen = {}
    for line in log_of(run_project(script, [SUBMIT, sleep(30)], directives="#BB_LUA")):
        if found := re.search(r"T field (\w+) (.*);", line):
            seen.setdefault(found[1], []).append(re.sub(r"^[16]\d{9}$", "TIME", found[2]))
    assert seen == {field: values for field, *values in rows}
