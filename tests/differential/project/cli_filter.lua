-- Prints every option. The variable OPTION_WRITE=NAME=EXPRESSION first sets one option.
local fields = dofile("/etc/slurm/fields.lua")
local OPTIONS = [[
accel-bind account acctg-freq argv array async autocomplete batch bb bbf bcast bcast-exclude begin bell chdir
cluster cluster-constraint clusters comment compress consolidate-segments constraint container container-id
context contiguous core-spec cores-per-socket cpu-bind cpu-freq cpu_bind cpus-per-gpu cpus-per-task deadline
debugger-test delay-boot dependency disable-status distribution environment epilog error exact exclude
exclusive export export-file external external-launcher extra extra-node-info get-user-env gid gpu-bind
gpu-freq gpus gpus-per-node gpus-per-socket gpus-per-task gres gres-flags help het-group hint hold ignore-pbs
ignore-signals immediate input interactive job-name jobid kill-command kill-on-bad-exit kill-on-invalid-dep
label licenses mail-type mail-user mcs-label mem mem-bind mem-per-cpu mem-per-gpu mem-update mincpus mpi
msg-timeout multi-prog network nice no-allocate no-bell no-kill no-requeue no-shell nodefile nodelist nodes
ntasks ntasks-per-core ntasks-per-gpu ntasks-per-node ntasks-per-socket ntasks-per-tres oom-kill-step
open-mode output overcommit overlap oversubscribe pack-group parsable partition prefer preserve-env priority
profile prolog propagate pty qos quiet quit-on-interrupt reboot relative requeue reservation resources
resv-ports runtime segment send-libs signal slurmd-debug sockets-per-node spread-job spread-segments stepmgr
switches task-epilog task-prolog tasks-per-node test-only thread-spec threads threads-per-core time time-min
tmp treewidth tres-bind tres-per-task type uid unbuffered usage use-min-nodes verbose version wait
wait-all-nodes wait-for-children wckey whole wrap]]

local quiet, defaults_calls = false, 0

local function report(label, text)
    if not quiet then
        print("@@" .. label .. " " .. text)
        io.stdout:flush()
    end
end

function slurm_cli_setup_defaults(options)
    defaults_calls = defaults_calls + 1
    return slurm.SUCCESS
end

function slurm_cli_pre_submit(options, offset)
    quiet = os.getenv("QUIET") or os.getenv("WRITE") or options["job-name"] == "target"
    if os.getenv("OPTION_WRITE") then fields.assign(options, os.getenv("OPTION_WRITE")) end
    if not quiet then
        report("cli", fields.dump(options, OPTIONS) .. "\toffset=" .. fields.show(offset)
            .. "\tdefaults_calls=" .. defaults_calls .. "\tjson=" .. slurm.json_cli_options(options))
    end
    return slurm.SUCCESS
end

function slurm_cli_post_submit(offset, job_id, step_id)
    report("post", fields.dump({offset = offset, step = step_id}, "offset step"))
    return slurm.SUCCESS
end
