-- luaposix's pipes and processes.
--
-- Nothing here can return twice, as fork does. So the child is the rest of the block that called fork,
-- compiled again from its source, with copies of its variables. It runs first, until it execs or exits.
local core = ...
local python = core.python
local results = core.import("machine/results")
local unpack = table.unpack or unpack

local children = { STDIN_FILENO = 0, STDOUT_FILENO = 1, STDERR_FILENO = 2, WNOHANG = 1 }
local GONE = {}
local child -- While a child's code runs: { awaits_fork, gone }.

local function leave(call, ...)
  if not child.gone then
    child.gone = true
    python(call, ...)
  end
  error(GONE)
end

local function exit_child(status)
  leave("child.exit", status)
end

local function run_child(body, awaits_fork)
  local pid, parent = python("child.fork"), child
  child, results.exit_child = { awaits_fork = awaits_fork }, exit_child
  local ok = pcall(body)
  local gone = child.gone
  child, results.exit_child = parent, parent and exit_child
  if not gone then
    python("child.exit", ok and 0 or 1)
  end
  return pid, gone
end

-- The variables that the function at that level of the caller's stack can see.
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

function children.fork()
  if child and child.awaits_fork then
    child.awaits_fork = false
    return 0
  end
  local caller = debug.getinfo(2, "Slf")
  local body = caller and caller.currentline > 0 and compile_rest(caller, copy_variables(2, caller.func))
  if not body then
    python("posix.lacks", "a fork that is not on a line of its own")
    return nil, "fork: Resource temporarily unavailable", 11
  end
  local pid, gone = run_child(body, true)
  if not gone then
    python("posix.lacks", "a forked child that does not end in exec or _exit, within the block that forks")
  end
  return pid
end

function children.exec(...)
  local path, words = core.check_string(1, "exec", ...), select(2, ...)
  if type(words) ~= "table" then
    words = { select(2, ...) }
  end
  for index = 1, #words do
    core.check_string(2, "exec", path, words[index])
  end
  if not child then
    python("posix.lacks", "an exec that would replace the daemon itself")
    return nil, path .. ": Operation not permitted", 1
  end
  local texts = {}
  for index = 1, #words do
    texts[index] = words[index] .. ""
  end
  leave("child.exec", path, unpack(texts))
end

children.execp = children.exec

function children._exit(...)
  local status = core.check_integer(1, "_exit", ...)
  if child then
    exit_child(status)
  end
  python("os.exit", status)
end

function children.pipe()
  return python("child.pipe")
end

function children.dup2(...)
  return python("child.dup2", core.check_integer(1, "dup2", ...), core.check_integer(2, "dup2", ...))
end

function children.close(...)
  return python("child.close", core.check_integer(1, "close", ...))
end

function children.read(...)
  return python("child.read", core.check_integer(1, "read", ...), core.check_integer(2, "read", ...))
end

function children.write(...)
  return python("child.write", core.check_integer(1, "write", ...), core.check_string(2, "write", ...))
end

function children.wait(...)
  local pid = results.optional_integer(1, "wait", -1, ...)
  local options = results.optional_integer(2, "wait", 0, ...)
  return python("child.wait", pid, options % 2 == 0)
end

function children.kill(...)
  local pid = core.check_integer(1, "kill", ...)
  return python("child.kill", pid, results.optional_integer(2, "kill", 15, ...))
end

function children.rpoll(...)
  local fd, timeout = core.check_integer(1, "rpoll", ...), core.check_integer(2, "rpoll", ...)
  return python("child.poll", timeout, fd) == "" and 0 or 1
end

function children.poll(...)
  local watched, fds, ready = core.check_type(1, "poll", "table", ...), {}, 0
  for fd in pairs(watched) do
    fds[#fds + 1] = core.check_integer(1, "poll", fd)
  end
  table.sort(fds)
  local timeout = results.optional_integer(2, "poll", -1, ...)
  for index, events in ipairs({ python("child.poll", timeout, unpack(fds)) }) do
    local happened = {}
    for _, name in ipairs({ "IN", "PRI", "OUT", "ERR", "HUP", "NVAL" }) do
      happened[name] = string.find(events, name) ~= nil
    end
    watched[fds[index]].revents = happened
    ready = ready + (events == "" and 0 or 1)
  end
  return ready
end

-- A task is a shell line, a list of words or a function.
local function start(task, prepare)
  return (run_child(function()
    prepare()
    if type(task) == "function" then
      exit_child(tonumber((task())) or 0)
    elseif type(task) == "string" then
      children.exec("sh", "-c", task)
    end
    children.exec(unpack(task))
  end))
end

function children.spawn(task)
  local _, how, status = children.wait(start(task, function() end))
  return status, how
end

function children.popen(...)
  local writes = results.option(2, "popen", nil, { r = true, w = true }, ...) == "w"
  local ours, theirs = children.pipe()
  if writes then
    ours, theirs = theirs, ours
  end
  local pid = start((...), function()
    children.dup2(theirs, writes and 0 or 1)
    children.close(ours)
    children.close(theirs)
  end)
  children.close(theirs)
  return { pids = { pid }, fd = ours }
end

function children.pclose(...)
  local opened = core.check_type(1, "pclose", "table", ...)
  children.close(opened.fd)
  return select(2, children.wait(opened.pids[1]))
end

return children
