"""burst_buffer.conf, directives, pools and the two commands."""

import pytest

from tests.cluster.scenario_steps import (
    case,
    cases,
    copy,
    count,
    fails,
    has,
    lacks,
    run,
    shows,
    sleep,
    still,
    until,
)
from tests.plugins.burst_buffer.project import SUBMIT, buffer_is, burst_has, run_project

LOG_SIZE = "does.setup = function(_, _, _, pool, size) T(pool, size) end "
INVALID = "Burst Buffer request invalid"


def pools(*entries):
    return f"does.pools = function() return 0, '{{\"pools\": [{', '.join(entries)}]}}' end "


def submit_with_capacity(capacity, options=""):
    return run(f"sbatch {options} --bb='#BB_LUA pool=fast capacity={capacity}' --wrap 'sleep 20'")


@pytest.mark.parametrize(
    ("lines", "logged"),
    [
        ("#BB_LUA capacity=1 pool=a", "a 1"),
        ("#BB_LUA capacity=2kb pool=a", "a 2000"),
        ("#BB_LUA capacity=2MiB pool=a", "a 2097152"),
        ("#BB_LUA capacity=2g pool=a", "a 2147483648"),
        ("#BB_LUA capacity=7X pool=a", "a 7"),
        ("#BB_LUA capacity=1.5K pool=a", "a 1"),
        ("#BB_LUA capacity=101 pool=b", "b 200"),
        ("#BB_LUA capacity=1 pool=b\n\n# note\n#BB_LUA pool=a capacity=5", "a 105"),
        ("#BB_LUA capacity=1\\\n#BB_LUA0 \\\n#BB_LUA   pool=a", "a 10"),
        ("#BB_LUA pool=a\n#bb_lua capacity=1", "(null) 0"),
    ],
)
def test_slurm_reads_the_pool_and_capacity_from_the_directives(lines, logged):
    script = LOG_SIZE + pools(
        '{"id": "a", "quantity": 9000000000}', '{"id": "b", "quantity": 9, "granularity": 100}'
    )
    run_project(script, [SUBMIT, sleep(4), has(f"T {logged};")], directives=lines)


@cases(
    case(
        "the text of --bb is inserted after the first line",
        "does.job_process = function(script) T(script, contents(script)) end",
        run("sbatch --bb='#BB_LUA one' job.sh"),
        has("T /state/hash.1/job.1/script #!/bin/sh|#BB_LUA one|#BB_LUA two|sleep 20|;"),
        directives="#BB_LUA two",
        conf="StateSaveLocation=/state",
    ),
    case(
        "srun needs a directive, and waits for its stage-in",
        "does.job_process = function(script) T(contents(script)) end",
        fails("srun --bb=nothing true", INVALID),
        run("srun --bb='#BB_LUA x\n# note' true"),
        sleep(1),
        has("T #!/bin/bash|#BB_LUA x|# note", "T data_in 1;", "T pre_run 1;", "T job_teardown 1 false;"),
    ),
    case(
        "patterns are expanded for only some hooks",
        """does.data_in = function(_, script) T(contents(script)) end
        does.pre_run = function(_, script) T(contents(script)) end""",
        run("sbatch -J name job.sh"),
        until("RUNNING"),
        has(r"T #!/bin/sh|#BB_LUA 1 alice name /etc/slurm % \\%j|", "T #!/bin/sh|# note|#BB_LUA %j"),
        directives="# note\n#BB_LUA %j %u %x %d %% %q lost\\\\%j",
    ),
    case(
        "each task of an array has a buffer",
        "does.data_in = function(_, script) T(contents(script)) end",
        run("sbatch -a 11-12 job.sh"),
        until("COMPLETED"),
        sleep(5),
        has("#BB_LUA 1 11 1|"),
        has("#BB_LUA 1 12 2|"),
        count("T job_process", 2),
        count("T job_teardown", 2),
        directives="#BB_LUA %A %a %b",
    ),
    case(
        "a user in DenyUsers gets a message",
        "",
        fails("sbatch job.sh", "User found in DenyUsers", "Burst Buffer permission denied", user="bob"),
        run("sbatch --parsable job.sh", stdout="1"),
        settings="DenyUsers=1001",
    ),
    case(
        "job_process rejects the job with its response, and uses up a job id",
        'does.job_process = function(_, uid) return uid == "1001" and 256 or 0, "not you" end',
        fails("sbatch job.sh", "burst_buffer/lua: not you", INVALID, user="bob"),
        run("sbatch --parsable job.sh", stdout="2", stderr_lacks=["not you"]),
        lacks("T job_teardown"),
    ),
    case(
        "a broken edit fails the next call with the load error",
        "",
        copy("edit.lua", "burst_buffer.lua"),
        fails("sbatch job.sh", "burst_buffer/lua: /etc/slurm/burst_buffer.lua: ", "<eof>", INVALID),
        files={"edit.lua": "if"},
    ),
    case(
        "burst_buffer_lua.conf is read if burst_buffer.conf is missing",
        "",
        has("error: burst_buffer/lua: OtherTimeout", "error: burst_buffer/lua: DefaultPool", "EmulateCray"),
        burst_has(
            "  Flags=TeardownFailure\n",
            "OtherTimeout=2073600\n  AllowUsers=alice,bob\n",
            "DefaultPool=(null)",
        ),
        settings=None,
        files={
            "burst_buffer_lua.conf": "OtherTimeout=9999999\nDefaultPool=x\n"
            "Flags=EmulateCray,TeardownFailure\nAllowUsers=alice,bob\nGranularity=1G\n"
        },
    ),
    case("a file that does not parse is fatal", "", has("fatal: "), fails("squeue"), settings="Colour=red"),
)
def test_submission(script, steps, options):
    run_project(script, steps, **options)


@cases(
    case(
        "a job that waits for space blocks later jobs, but one that can never fit does not",
        "",
        *map(submit_with_capacity, ("11K", "6K", "6K", "1K")),
        until("RUNNING", job=2),
        *(still("PENDING", "BurstBufferResources", job) for job in (1, 3, 4)),
        until("RUNNING", job=4),
        has("T job_teardown 2 false;", "T setup 3;"),
        lacks("T setup 1;"),
    ),
    case(
        "a held or deferred job does not stage in, and staging in needs no free node",
        "",
        run("sbatch -N 2 --exclusive --wrap 'sleep 100'"),
        submit_with_capacity("1K", "-H"),
        submit_with_capacity("1K", "--begin=now+600"),
        submit_with_capacity("1K"),
        sleep(10),
        count("T setup", 1),
        buffer_is("staged-in", 4),
        still("PENDING", "Resources", 4),
    ),
    case(
        "space that the script reports as used is not available",
        pools(
            '{"id": "fast", "quantity": 10, "granularity": 1024, "free": 3}',
            '{"id": "b", "quantity": 1000, "granularity": 0, "free": 1001}',
        ),
        SUBMIT,
        sleep(70),
        still("PENDING", "BurstBufferResources"),
        has("error: Underflow on pool="),
        burst_has(
            "  PoolName[0]=fast Granularity=1KiB TotalSpace=10KiB FreeSpace=3KiB UsedSpace=0\n"
            "  PoolName[1]=b Granularity=1 TotalSpace=1KB FreeSpace=1KB UsedSpace=0\n"
        ),
    ),
    case(
        "the configured pools are used while the script reports none",
        "does.pools = nil",
        SUBMIT,
        until("RUNNING"),
        burst_has("PoolName[0]=fast Granularity=1 TotalSpace=1MiB FreeSpace=1020KiB UsedSpace=4KiB"),
        settings="Pools=fast:1M",
    ),
    case(
        "a pool that is no longer listed is zeroed",
        "",
        has("error: Pool old is no longer reported by the system, setting size to zero"),
        burst_has("=old Granularity=1 TotalSpace=0 "),
        settings="Pools=old:1M",
    ),
    case(
        "an invalid response or a failure leaves the pools unchanged",
        """local good, turn = does.pools, math.floor(os.time() % 3600 / 30)
        does.pools = ({good, function() return 0, "{" end, function() return 0, '{"pools": []}' end,
            function() return 3 end})[turn + 1]""",
        sleep(95),
        count("error: _bb_get_pools: ", 2),
        has("error: Get pools returned error 3, cannot use pools unless get pools returns success"),
        SUBMIT,
        until("RUNNING", within=10),
    ),
    case(
        "real_size can only increase an allocation, even beyond the pool's size",
        'does.real_size = function(id) return 0, ({"10", 20001, "1e9"})[tonumber(id)] end',
        *[submit_with_capacity("2K")] * 3,
        until("RUNNING", job=3),
        has('error: slurm_bb_real_size return value="1e9" is invalid, discarding result'),
        burst_has("Pool=fast Size=20001 State=allocated UserID=alice(1000)", "UserID=alice(1000) Used=24097"),
        until("COMPLETED", job=3),
        sleep(5),
        burst_has("FreeSpace=10KiB UsedSpace=0"),
    ),
    case(
        "PrivateData hides the buffers of others",
        "",
        SUBMIT,
        until("RUNNING"),
        burst_has("JobID=1 "),
        burst_has("JobID=1 ", user="root"),
        run("scontrol show burst", user="bob", stdout_lacks=["JobID", "Per User"]),
        settings="Flags=PrivateData",
    ),
    case(
        "bbstat prints the response as it is",
        """does.get_status = function(uid, gid, code, word)
            if code then io.write("printed ") return code, uid .. gid .. word end
        end""",
        run("scontrol show bbstat", stdout=""),
        run("scontrol show bbstat 0 x", user="bob", stdout="printed 10011001x"),
        run("scontrol show bbstat 1 x", stdout="Error running slurm_bb_get_status"),
        has("burst_buffer.lua: lua: T get_status 1000;"),
    ),
    case(
        "assigning to job_info only shadows the field",
        """does.data_in = function(_, _, _, _, info) info.name = "mine" T(info.name) end
        does.test_data_in = function(_, _, _, _, info) T(info.name, info.state_reason) end""",
        SUBMIT,
        until("RUNNING"),
        has("T mine;", "T job.sh 74;"),
        shows("BurstBuffer=#BB_LUA pool=fast capacity=4K"),
    ),
)
def test_pools_and_commands(script, steps, options):
    run_project(script, steps, **options)
