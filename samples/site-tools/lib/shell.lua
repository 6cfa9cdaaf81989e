local shell = {}

local function quote(word)
  return "'" .. tostring(word):gsub("'", "'\\''") .. "'"
end

-- Runs `template` with each %s replaced by a quoted word. Returns its output, or nil if it failed.
function shell.run(template, ...)
  local words = { ... }
  for index, word in ipairs(words) do
    words[index] = quote(word)
  end
  -- On Lua 5.1, closing a pipe does not return the exit status.
  local pipe = assert(io.popen(template:format((table.unpack or unpack)(words)) .. " && echo -n ok"))
  local output = pipe:read("*a")
  pipe:close()
  return output:match("^(.-)\n?ok$")
end

return shell
