-- The luaposix functions for pipes and processes.
--
-- A Lua function cannot return twice, as fork does. The child is therefore simulated by compiling the rest of
-- the block that called fork again from its source, with copies of its variables. The child runs first, until
-- it calls exec or exits.
local core = ...
local python = core.python
local common = core.import("stdlib/common")
local unpack = table.unpack or unpack
local UNFINISHED_CHILD = "a forked child that does not call exec or _exit within the block that calls fork"
local process = { STDIN_FILENO = 0, STDOUT_FILENO = 1, STDERR_FILENO = 2, WNOHANG = 1 }
local EXITED = {}
local child -- While a child's code runs, this is { awaits_fork, exited }.

local function end_child(call, ...)
  if not child.exited then
    child.exited = true
    python(call, ...)
  end
  error(EXITED)
end

local function exit_child(status)
  end_child("process.exit", status)
end

local function run_child(body, awaits_fork)
  local pid, parent = python("process.fork"), child
  child, common.exit_child = { awaits_fork = awaits_fork }, exit_child
  local ok = pcall(body)
  local exited = child.exited
  child, common.exit_child = parent, parent and exit_child
  if not exited then
    python("process.exit", ok and 0 or 1)
  end
  return pid, exited
end

-- Returns an environment with copies of the variables that are visible at a level of the caller's stack.
local function copy_variables(level, func)
  local values, declared = {}, {}
  for _, source in ipairs({ { debug.getupvalue, func }, { debug.getlocal, level + 1 } }) do
    for index = 1, math.huge do
      local name, value = source[1](source[2], index)
      if not name then
        break
      end
      values[name], declared[name] = value, true
    end
  end
  return setmetatable(values, {
    __index = function(_, name)
      return not declared[name] and core.globals[name] or nil
    end,
  })
end

-- Compiles the longest valid block of source that starts at the caller's current line.
local function compile_rest(caller, variables)
  local lines = {}
  local text = python("package.source", string.sub(caller.source, 2)) or ""
  for line in string.gmatch(text .. "\n", "(.-)\n") do
    lines[#lines + 1] = line
  end
  local last = caller.what == "main" and #lines or math.min(caller.lastlinedefined - 1, #lines)
  local first = caller.currentline
  for stop = last, first, -1 do
    local source = string.rep("\n", first - 1) .. table.concat(lines, "\n", first, stop)
    if core.load(source) then
      return core.compile(source, "=" .. caller.short_src, "t", variables)
    end
  end
end

function process.fork()
  if child and child.awaits_fork then
    child.awaits_fork = false
    return 0
  end
  local caller = debug.getinfo(2, "Slf")
  local body = caller and caller.currentline > 0 and compile_rest(caller, copy_variables(2, caller.func))
  if not body then
    python("posix.unsupported", "a call of fork that is not on its own line")
    return nil, "fork: Resource temporarily unavailable", 11
  end
  local pid, exited = run_child(body, true)
  if not exited then
    python("posix.unsupported", UNFINISHED_CHILD)
  end
  return pid
end

function process.exec(...)
  local path, words = core.check_string(1, "exec", ...), select(2, ...)
  if type(words) ~= "table" then
    words = { select(2, ...) }
  end
  for index = 1, #words do
    core.check_string(2, "exec", path, words[index])
  end
  if not child then
    python("posix.unsupported", "an exec that would replace the daemon itself")
    return nil, path .. ": Operation not permitted", 1
  end
  local texts = {}
  for index = 1, #words do
    texts[index] = words[index] .. ""
  end
  end_child("process.exec", path, unpack(texts))
end

process.execp = process.exec

function process._exit(...)
  local status = core.check_integer(1, "_exit", ...)
  if child then
    exit_child(status)
  end
  python("os.exit", status)
end

function process.pipe()
  return python("process.pipe")
end

function process.dup2(...)
  return python("process.dup2", core.check_integer(1, "dup2", ...), core.check_integer(2, "dup2", ...))
end

function process.close(...)
  return python("process.close", core.check_integer(1, "close", ...))
end

function process.read(...)
  return python("process.read", core.check_integer(1, "read", ...), core.check_integer(2, "read", ...))
end

function process.write(...)
  return python("process.write", core.check_integer(1, "write", ...), core.check_string(2, "write", ...))
end

function process.wait(...)
  local pid = common.optional_integer(1, "wait", -1, ...)
  local options = common.optional_integer(2, "wait", 0, ...)
  return python("process.wait", pid, options % 2 == 0)
end

function process.kill(...)
  local pid = core.check_integer(1, "kill", ...)
  return python("process.kill", pid, common.optional_integer(2, "kill", 15, ...))
end

function process.rpoll(...)
  local fd, timeout = core.check_integer(1, "rpoll", ...), core.check_integer(2, "rpoll", ...)
  return python("process.poll", timeout, fd) == "" and 0 or 1
end

function process.poll(...)
  local watched, fds, ready = core.check_type(1, "poll", "table", ...), {}, 0
  for fd in pairs(watched) do
    fds[#fds + 1] = core.check_integer(1, "poll", fd)
  end
  table.sort(fds)
  local timeout = common.optional_integer(2, "poll", -1, ...)
  for index, events in ipairs({ python("process.poll", timeout, unpack(fds)) }) do
    local revents = {}
    for _, name in ipairs({ "IN", "PRI", "OUT", "ERR", "HUP", "NVAL" }) do
      revents[name] = string.find(events, name) ~= nil
    end
    watched[fds[index]].revents = revents
    ready = ready + (events == "" and 0 or 1)
  end
  return ready
end

-- Starts a task in a child process. A task is a list of arguments or a function.
local function start(task, prepare)
  return (run_child(function()
    prepare()
    if type(task) == "function" then
      exit_child(tonumber((task())) or 0)
    end
    process.exec(unpack(task))
  end))
end

local function check_task(name, ...)
  if type((...)) ~= "table" and type((...)) ~= "function" then
    core.type_error(1, name, "table or function", ...)
  end
  return (...)
end

function process.spawn(...)
  local _, how, status = process.wait(start(check_task("spawn", ...), function() end))
  return status, how
end

function process.popen(...)
  local task = check_task("popen", ...)
  local writes = common.option(2, "popen", nil, { r = true, w = true }, ...) == "w"
  local parent_fd, child_fd = process.pipe()
  if writes then
    parent_fd, child_fd = child_fd, parent_fd
  end
  local pid = start(task, function()
    process.dup2(child_fd, writes and 0 or 1)
    process.close(parent_fd)
    process.close(child_fd)
  end)
  process.close(child_fd)
  return { pids = { pid }, fd = parent_fd }
end

function process.pclose(...)
  local opened = core.check_type(1, "pclose", "table", ...)
  process.close(opened.fd)
  return select(2, process.wait(opened.pids[1]))
end

return process
