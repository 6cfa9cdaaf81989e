-- The luaposix functions for pipes and processes.
--
-- A Lua function cannot return twice, as fork does. The child is therefore simulated by compiling the rest of
-- the block that called fork again from its source, with copies of its variables. The child runs first, until
-- it calls exec or exits.
local core = ...
local python = core.python
local common, arguments = core.import("stdlib/common"), core.import("stdlib/posix_arguments")
local unpack = table.unpack or unpack
local UNFINISHED_CHILD = "a forked child that does not call exec or _exit within the block that calls fork"
local process = { STDIN_FILENO = 0, STDOUT_FILENO = 1, STDERR_FILENO = 2, WNOHANG = 1 }
local define, define_in_lua = arguments.definer(process), arguments.definer(process, arguments.checked_in_lua)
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
    common.report("a call of fork that is not on its own line")
    return nil, "fork: Resource temporarily unavailable", 11
  end
  local pid, exited = run_child(body, true)
  if not exited then
    common.report(UNFINISHED_CHILD)
  end
  return pid
end

for _, name in ipairs({ "exec", "execp" }) do
  define(name, "string # table", function(path, words)
    local texts = {}
    for index = 1, #words do
      if type(words[index]) ~= "string" and type(words[index]) ~= "number" then
        common.unsupported("posix." .. name .. " with a " .. type(words[index]) .. " value in its list")()
      end
      texts[index] = words[index] .. ""
    end
    if not child then
      common.report("an exec that would replace the daemon itself")
      return nil, path .. ": Operation not permitted", 1
    elseif name == "exec" and not string.find(path, "/") then
      common.report("posix.exec of a name without a folder, which the real function does not look up in PATH")
    end
    end_child("process.exec", path, unpack(texts))
  end)
end

define("_exit", "int", function(status)
  if child then
    exit_child(status)
  end
  python("os.exit", status)
end)

for name, signature in pairs({ pipe = "", dup2 = "int int", close = "int", read = "int int" }) do
  define(name, signature, function(...)
    return python("process." .. name, ...)
  end)
end

define("write", core.version == 54 and "int data ?any ?any" or "int data", function(fd, data, count, offset)
  if count ~= nil or offset ~= nil then
    common.unsupported("posix.write with a count or an offset")()
  elseif data == "" and core.version == 54 then
    return 0
  end
  return python("process.write", fd, data)
end)

define("wait", "?int ?int", function(pid, options)
  if options and (options < 0 or options > 3) then
    common.report("options of posix.wait other than WNOHANG and WUNTRACED")
  end
  return python("process.wait", pid or -1, (options or 0) % 2 == 0)
end)

define("kill", "int ?int", function(pid, signal)
  return python("process.kill", pid, signal or 15)
end)

define("rpoll", "int int", function(fd, timeout)
  return python("process.poll", timeout, fd, "IN") == "" and 0 or 1
end)

define("poll", "descriptors ?int", function(watched, timeout)
  local fds, requests, ready = {}, {}, 0
  for fd in pairs(watched) do
    fds[#fds + 1] = fd
  end
  table.sort(fds)
  for index, fd in ipairs(fds) do
    local events = watched[fd].events
    requests[2 * index - 1], requests[2 * index] = fd, (events.IN and "IN " or "") .. (events.OUT and "OUT" or "")
  end
  local results = { python("process.poll", timeout or -1, unpack(requests)) }
  if table.concat(results) == "" then
    return 0 -- As in luaposix, each `revents` keeps its earlier value.
  end
  for index, events in ipairs(results) do
    local revents = {}
    for _, name in ipairs({ "IN", "PRI", "OUT", "ERR", "HUP", "NVAL" }) do
      revents[name] = string.find(events, name) ~= nil
    end
    watched[fds[index]].revents = revents
    ready = ready + (events == "" and 0 or 1)
  end
  return ready
end)

local function is_command(task)
  for index = 1, math.max(#task, 1) do
    if type(task[index]) ~= "string" and not (core.version == 54 and type(task[index]) == "number") then
      return false
    end
  end
  return true
end

-- Starts a task in a child process. A task is a list of words, or a function that receives the other arguments.
local function start(task, prepare, ...)
  if type(task) == "table" and not is_command(task) then
    common.unsupported("a command for posix.spawn or posix.popen that is not a list of strings")()
  end
  local values = core.pack(...)
  local pid, exited = run_child(function()
    prepare()
    if type(task) == "function" then
      process._exit(task(unpack(values, 1, values.n)) or 0)
    end
    process.execp(task[1], { unpack(task, 2) })
  end)
  if not exited then
    common.report("a Lua error in a child process, after which the real child continues to run the script")
  end
  return pid
end

define_in_lua("spawn", "table|function ...", function(task, ...)
  local _, how, status = process.wait(start(task, function() end, ...))
  return status, how
end)

define_in_lua("popen", "table|function string ?function", function(task, mode, make_pipe)
  if make_pipe then
    common.unsupported("posix.popen with its own function for opening the pipe")()
  elseif mode ~= "r" and mode ~= "w" then
    core.fail("invalid mode")
  end
  local parent_fd, child_fd = process.pipe()
  local stream = process.STDOUT_FILENO
  if mode == "w" then
    parent_fd, child_fd, stream = child_fd, parent_fd, process.STDIN_FILENO
  end
  local pid = start(task, function()
    process.dup2(child_fd, stream)
    process.close(parent_fd)
    process.close(child_fd)
  end, child_fd, 1 - stream, stream)
  process.close(child_fd)
  return { pids = { pid }, fd = parent_fd }
end)

define_in_lua("pclose", "table ...", function(opened)
  process.close(opened.fd)
  local _, how, status = process.wait(opened.pids[1])
  return how, status
end)

return process
