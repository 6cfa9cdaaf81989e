"""Pairs of scripts: one with a bug that a run without faults does not show, and one with the fix."""

from typing import NamedTuple

from tests.cli.support import RESOURCES
from workbench.plugins import KINDS

BALANCED = r"{balanced: {open: 'reserved (\S+)', close: 'released (\S+)'}}"
ONE_JOB = "[run: sbatch -L qpu:1 job.sh, until: {job: 1, state: COMPLETED, within: 120}]"
TWO_JOBS = "[run: sbatch -L qpu:1 job.sh, run: sbatch -L qpu:1 job.sh, until_idle: true]"
HELPERS = """\
local function reserved(key) slurm.log_info("reserved %s", key) end
local function released(key) slurm.log_info("released %s", key) end
local function read(path)
    local file = io.open(path)
    if not file then return nil end
    local text = file:read("*a")
    file:close()
    return text
end
local function write(path, text)
    local file = assert(io.open(path, "w"))
    file:write(text)
    file:close()
end
"""


def project(lua, faults="[]", max_faults=1, steps=ONE_JOB, always=BALANCED, kind="hres", takes=3):
    """Return the files of a project. `twin` replaces FIXED in `lua`. Undefined hooks succeed."""
    declaration = next(plugin.declaration for plugin in KINDS if plugin.declaration.kind == kind)
    rest = "".join(
        f"{hook.name} = {hook.name} or function() return slurm.SUCCESS end\n"
        for hook in declaration.hooks
        if hook.required
    )
    conf = {"burst_buffer": "BurstBufferType=burst_buffer/lua\n", "job_submit": "JobSubmitPlugins=lua\n"}
    files = {
        declaration.script: HELPERS + lua + "\n" + rest,
        "slurm.conf": conf.get(kind, "")
        + "NodeName=n[1-2] CPUs=2\nPartitionName=main Nodes=ALL Default=YES\n",
        "job.sh": "#!/bin/sh\n#BB_LUA\nsleep 20\n",
        "twin.scenario.yaml": (
            f"stubs: {{commands: [{{match: '^vendorctl ', stdout: r-1, takes: {takes}}}]}}\n"
            f"always: [{always}]\n"
            f"explore: {{faults: {faults}, max_faults: {max_faults}}}\n"
            f"steps: {steps}\n"
        ),
    }
    return files | ({"resources.yaml": RESOURCES} if kind == "hres" else {})


def twin(files, fixed):
    """Return the buggy or the fixed version of a project."""
    return {name: text.replace("FIXED", str(fixed).lower()) for name, text in files.items()}


class Pair(NamedTuple):
    """A project with a buggy and a fixed version, and the failure that the explorer must find."""

    files: dict[str, str]
    rule: str
    faults: list[str]  # The fewest faults that expose the bug.


PAIRS = {
    "marker-keyed-by-job-id": Pair(
        project(
            """
            local function marker(job) return "/tmp/done-" .. (FIXED and job.sluid or job.job_id) end
            function hres_controller_job_prerun(_, job) reserved(job.sluid) end
            function hres_controller_job_epilog(_, job)
                if not read(marker(job)) then released(job.sluid) end
                write(marker(job), "")
            end""",
            "[cancel, requeue]",
        ),
        "unbalanced",
        ["requeue"],
    ),
    "cancel-between-look-and-reservation": Pair(
        project(
            """
            function hres_controller_job_async_prerun(_, job)
                os.execute("vendorctl reserve")
                if FIXED then reserved(job.sluid) end
                if read("/tmp/ended") then return released(job.sluid) end
                if not FIXED then reserved(job.sluid) end
            end
            function hres_controller_job_epilog(_, job) write("/tmp/ended", "") released(job.sluid) end""",
            "[cancel]",
        ),
        "unbalanced",
        ["cancel"],
    ),
    "released-only-at-a-clean-stop": Pair(
        project(
            """
            function hres_create_context()
                if FIXED then released("link") end
                linked = false
            end
            function hres_controller_job_prerun() reserved("link") linked = true end
            function hres_destroy_context() if linked then released("link") end end
            function hres_controller_job_epilog() if linked then released("link") end linked = false end""",
            "[restart, crash]",
        ),
        "unbalanced",
        ["crash"],
    ),
    "released-on-the-node": Pair(
        project(
            """
            function hres_node_job_prolog(_, job) os.execute("vendorctl attach") reserved(job.sluid) end
            function hres_node_job_epilog(_, job) released(job.sluid) end
            function hres_controller_job_epilog(_, job) if FIXED then released(job.sluid) end end""",
            "[cancel, requeue, node-down]",
        ),
        "unbalanced",
        ["node-down"],
    ),
    "answer-not-checked": Pair(
        project(
            """
            function hres_controller_job_async_prerun()
                local answer = io.popen("vendorctl reserve"):read("*l")
                if FIXED and not answer then return slurm.ERROR end
                return slurm.SUCCESS, answer:upper()
            end""",
            "[command-fails]",
            max_faults=4,
        ),
        "lua-error",
        ["command-fails"],
    ),
    "timeout-skips-the-note": Pair(
        project(
            """
            function hres_node_job_prolog(_, job)
                local began = os.time()
                reserved(job.sluid)
                os.execute("vendorctl attach")
                if os.time() - began > 60 and not FIXED then return slurm.ERROR end
                write("/tmp/" .. job.sluid, "")
            end
            function hres_node_job_epilog(_, job)
                if read("/tmp/" .. job.sluid) then released(job.sluid) end
            end""",
            "[command-slow]",
        ),
        "unbalanced",
        ["command-slow"],
    ),
    "one-retry": Pair(
        project(
            """
            function hres_controller_job_prerun(_, job) reserved(job.sluid) end
            function hres_controller_job_epilog(_, job)
                for _ = 1, FIXED and 3 or 2 do
                    if os.execute("vendorctl release") then return released(job.sluid) end
                end
            end""",
            "[cancel, requeue, restart, command-fails, command-slow]",
            max_faults=2,
        ),
        "unbalanced",
        ["command-fails", "command-fails"],
    ),
    "payload-and-global-both-lost": Pair(
        project(
            """
            local tokens = {}
            function hres_controller_job_prerun(_, job) tokens[job.job_id] = job.sluid reserved(job.sluid) end
            function hres_node_job_epilog(_, job) released(job.sluid) end
            function hres_controller_job_epilog(_, job)
                if FIXED or tokens[job.job_id] then released(job.sluid) end
            end""",
            "[cancel, requeue, restart, node-down, command-fails, command-slow]",
            max_faults=2,
        ),
        "unbalanced",
        ["restart", "node-down"],
    ),
    "prologs-meet-in-another-order": Pair(
        project(
            """
            function hres_node_job_prolog(_, job) slurm.log_info("prolog %d", job.job_id) end
            function hres_controller_job_epilog(_, job)
                if job.job_id == 1 then write("/tmp/first", "done") end
                if job.job_id == 2 and not FIXED then slurm.log_info("%s", read("/tmp/first"):upper()) end
            end""",
            steps=TWO_JOBS,
        ),
        "lua-error",
        [],
    ),
    "look-then-take": Pair(
        project(
            """
            function hres_controller_job_async_prerun(_, job)
                local slot = FIXED and job.job_id or read("/tmp/slot-1") and 2 or 1
                write("/tmp/slot-" .. slot, "taken")
                reserved(slot)
                return slurm.SUCCESS, tostring(slot)
            end
            function hres_controller_job_epilog(_, _, prep) released(prep.payload) end""",
            steps=TWO_JOBS,
        ),
        "unbalanced",
        [],
    ),
    "lock-outlives-a-crash": Pair(
        project(
            """
            function hres_create_context() if FIXED then os.remove("/tmp/lock") end end
            function hres_controller_job_async_prerun()
                while read("/tmp/lock") do os.execute("sleep 1000") end
                write("/tmp/lock", "")
                os.execute("vendorctl reserve")
                os.remove("/tmp/lock")
            end""",
            "[cancel, crash]",
        ),
        "hang",
        ["crash"],
    ),
    "stale-note-refuses-for-ever": Pair(
        project(
            """
            function hres_controller_job_async_prerun(_, job)
                if read("/tmp/busy") then return slurm.ERROR end
                write("/tmp/busy", "")
                local ok = os.execute("vendorctl reserve")
                if ok or FIXED then os.remove("/tmp/busy") end
                return ok and slurm.SUCCESS or slurm.ERROR
            end""",
            "[command-fails]",
            max_faults=2,
        ),
        "requeue-loop",
        ["command-fails"],
    ),
    "count-rewritten-in-place": Pair(
        project(
            """
            function hres_controller_job_prerun()
                local count = tonumber(read("/tmp/count") or 0) + 1
                write(FIXED and "/tmp/new" or "/tmp/count", count)
                if FIXED then os.rename("/tmp/new", "/tmp/count") end
            end""",
            "[crash]",
            max_faults=2,
        ),
        "lua-error",
        ["crash"],
    ),
    "second-job-frees-the-first's": Pair(
        project(
            """
            local last = {}
            function hres_controller_job_prerun(_, job) reserved(job.sluid) table.insert(last, job.sluid) end
            function hres_controller_job_epilog(_, job)
                released(FIXED and job.sluid or job.job_id == 1 and last[1] or last[#last])
            end""",
            "[cancel, requeue]",
            steps=TWO_JOBS,
        ),
        "unbalanced",
        ["requeue"],
    ),
    "buffer-freed-in-data-out": Pair(
        project(
            """
            function slurm_bb_pools() return slurm.SUCCESS end
            function slurm_bb_setup(id) write("/tmp/bb-" .. id, "") os.execute("vendorctl stage") return 0 end
            function slurm_bb_data_out(id) os.remove("/tmp/bb-" .. id) return 0 end
            function slurm_bb_job_teardown(id) if FIXED then os.remove("/tmp/bb-" .. id) end return 0 end""",
            "[cancel]",
            steps="[run: sbatch job.sh, until_idle: true]",
            always="no_files_left: [/tmp/bb-*]",
            kind="burst_buffer",
        ),
        "file-left",
        ["cancel"],
    ),
    "submit-quota-in-a-global": Pair(
        project(
            """
            function slurm_job_submit()
                count = (FIXED and tonumber(read("/tmp/count") or 0) or count or 0) + 1
                write("/tmp/count", count)
                return count > 1 and slurm.ERROR or slurm.SUCCESS
            end""",
            "[restart]",
            steps="[run: sbatch job.sh, sleep: 5, {run: sbatch job.sh, exit: 1}]",
            always="end_state: 'jobs[2] == nil'",
            kind="job_submit",
        ),
        "end-state",
        ["restart"],
    ),
}
