-- Stages a job's data through the flash pool:
--   #STAGE pool=flash capacity=600GB in=/projects/NAME/... out=/projects/NAME/...
-- Slurm loads this file again for each call, so the mover service keeps all the state.

local function quote(text) return "'" .. text:gsub("'", "'\\''") .. "'" end

-- Returns the output, or nil and the error. The shell prints the status, because Lua 5.1's close omits it.
local function mover(...)
    local words = { "moverctl" }
    for _, word in ipairs { ... } do words[#words + 1] = quote(word) end
    local pipe = assert(io.popen(table.concat(words, " ") .. " 2>&1; echo $?"))
    local output, status = pipe:read("*a"):match("^(.-)%s*(%d+)\n$")
    pipe:close()
    if status == "0" then return output end
    return nil, output
end

local function verdict(output, complaint)
    if output then return slurm.SUCCESS end
    return slurm.ERROR, complaint
end

local function folder(job_id) return "/flash/" .. job_id end

local function directive(job_info, key)
    return (job_info.burst_buffer .. "\n"):match("%s" .. key .. "=(%S+)")
end

local function copy(job_id, direction, uid, from, to)
    if not (from and to) then return slurm.SUCCESS end
    return verdict(mover("copy", job_id .. "-" .. direction, uid, from, to))
end

local function poll(job_id, direction, job_info)
    if not directive(job_info, direction) then return slurm.SUCCESS end
    local state, complaint = mover("state", job_id .. "-" .. direction)
    if state == "copying" then return slurm.SUCCESS, slurm.SLURM_BB_BUSY end
    return verdict(state, complaint)
end

function slurm_bb_pools()
    return slurm.SUCCESS, '{"pools": [{"id": "flash", "quantity": 1000, "granularity": 1000000000}]}'
end

function slurm_bb_job_process(job_script, uid, gid, job_info)
    for _, key in ipairs { "in", "out" } do
        local path = directive(job_info, key)
        if path and (not path:find("^/projects/") or path:find("..", 1, true)) then
            return slurm.ERROR, key .. "= must be a folder under /projects"
        end
    end
    return slurm.SUCCESS
end

function slurm_bb_setup(job_id, uid, gid, pool, bb_size, job_script, job_info)
    return verdict(mover("create", folder(job_id), uid, bb_size))
end

function slurm_bb_data_in(job_id, job_script, uid, gid, job_info)
    return copy(job_id, "in", uid, directive(job_info, "in"), folder(job_id))
end

function slurm_bb_test_data_in(job_id, job_script, uid, gid, job_info) return poll(job_id, "in", job_info) end

function slurm_bb_real_size(job_id, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_paths(job_id, job_script, path_file, uid, gid, job_info)
    local file = assert(io.open(path_file, "w"))
    file:write("SCRATCH=", folder(job_id), "\n")
    file:close()
    return slurm.SUCCESS
end

function slurm_bb_pre_run(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_post_run(job_id, job_script, uid, gid, job_info) return slurm.SUCCESS end

function slurm_bb_data_out(job_id, job_script, uid, gid, job_info)
    return copy(job_id, "out", uid, folder(job_id), directive(job_info, "out"))
end

function slurm_bb_test_data_out(job_id, job_script, uid, gid, job_info) return poll(job_id, "out", job_info) end

-- Also stops a copy that still runs. Slurm may call this twice, or for a folder that was never made.
function slurm_bb_job_teardown(job_id, job_script, hurry, uid, gid)
    return verdict(mover("destroy", folder(job_id)))
end

function slurm_bb_get_status(uid, gid, ...)
    local output, complaint = mover("status")
    return slurm.SUCCESS, (output or complaint) .. "\n"
end
