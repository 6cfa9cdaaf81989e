-- A plugin for lua-language-server, written by `slurm-workbench new --editor-files`.
-- The server does not apply a global function's declared type to the parameters of its definition. This plugin
-- adds a `---@type` comment to each hook in the text that the server reads. It does not change any file.

local folder = debug.getinfo(1, "S").source:match("^@(.*)/")
local hooks = {}
for path in require("bee.filesystem").pairs(folder) do
  if path:string():find("%.d%.lua$") then
    for line in io.lines(path:string()) do
      local name = line:match("^%-%-%-@alias hook%.([%w_]+)")
      if name then hooks[name] = true end
    end
  end
end

function OnSetText(_, text)
  if text:find("^%-%-%-@meta") then return nil end
  local insertions, previous = {}, ""
  for start, line in text:gmatch("()([^\r\n]+)") do
    local name = line:match("^%s*function%s+([%w_]+)%s*%(") or line:match("^%s*([%w_]+)%s*=%s*function%s*%(")
    if hooks[name] and not previous:find("^%s*%-%-%-%s*@") then
      insertions[#insertions + 1] = { start = start, finish = start - 1, text = "---@type hook." .. name .. "\n" }
    end
    previous = line
  end
  return insertions
end
