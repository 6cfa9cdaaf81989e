-- The script's `print`, which writes to the stdout of the simulated process.
local core = ...

return function(...)
  local texts = { ... }
  for index = 1, select("#", ...) do
    texts[index] = core.tostring(texts[index])
  end
  core.python("io.write", 1, table.concat(texts, "\t") .. "\n")
end
