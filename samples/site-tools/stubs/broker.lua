-- A mock of brokerctl. This file is loaded once in a run, so its variables last.
local free, leased = { "b2", "b1" }, {}

return function(command)
  local verb, job = command.words[2], command.words[3]
  if verb == "release" then
    free[#free + 1], leased[job] = leased[job], nil
    return { takes = 1 }
  end
  leased[job] = leased[job] or table.remove(free)
  if not leased[job] then
    return { stderr = "brokerctl: no board is free\n", exit = 1 }
  end
  return { stdout = string.format('{"lease": "%s"}\n', leased[job]), takes = 6 }
end
