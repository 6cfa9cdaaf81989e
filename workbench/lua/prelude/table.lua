-- The script's table library. Lua's sort takes some pivots from the clock, which would change how often
-- a comparison runs; this is the same quicksort with the middle element as its pivot throughout.
local core = ...
local type = type

local library = {
  concat = table.concat, insert = table.insert, move = table.move, pack = table.pack, remove = table.remove,
  unpack = table.unpack, foreachi = table.foreachi, getn = table.getn, maxn = table.maxn, setn = table.setn,
}

local function partition(list, low, high, pivot, before)
  -- Lua 5.1 notices a comparison that is no order only past the ends.
  local old = core.version == 51
  local up, down, top = low, high - 1, old and high + 1 or high - 1
  while true do
    up = up + 1
    while before(list[up], pivot) do
      if up >= top then
        core.fail("invalid order function for sorting")
      end
      up = up + 1
    end
    down = down - 1
    while before(pivot, list[down]) do
      if down < (old and low or up) then
        core.fail("invalid order function for sorting")
      end
      down = down - 1
    end
    if down < up then
      list[high - 1], list[up] = list[up], list[high - 1]
      return up
    end
    list[up], list[down] = list[down], list[up]
  end
end

local function quicksort(list, low, high, before)
  while low < high do
    if before(list[high], list[low]) then
      list[low], list[high] = list[high], list[low]
    end
    if high - low == 1 then
      return
    end
    local middle = math.floor((low + high) / 2)
    if before(list[middle], list[low]) then
      list[middle], list[low] = list[low], list[middle]
    elseif before(list[high], list[middle]) then
      list[middle], list[high] = list[high], list[middle]
    end
    if high - low == 2 then
      return
    end
    local pivot = list[middle]
    list[middle], list[high - 1] = list[high - 1], pivot
    middle = partition(list, low, high, pivot, before)
    if middle - low < high - middle then
      quicksort(list, low, middle - 1, before)
      low = middle + 1
    else
      quicksort(list, middle + 1, high, before)
      high = middle - 1
    end
  end
end

local function less(a, b)
  if not debug.getmetatable(a) and not debug.getmetatable(b) then
    table.sort({ b, a }) -- Raises in Lua's own words if they cannot be compared.
  end
  return a < b
end

function library.sort(...)
  local list, before = ...
  if type(list) ~= "table" then
    core.type_error(1, "table.sort", "table", ...)
  elseif before == nil and (core.version == 51 or #list <= 100 or type(list[1]) ~= "table") then
    return table.sort(list)
  elseif before ~= nil and type(before) ~= "function" and (core.version == 51 or #list > 1) then
    core.type_error(2, "table.sort", "function", ...)
  end
  quicksort(list, 1, #list, before or less)
end

if core.version == 51 then
  function library.foreach(...)
    local entries = core.check_type(1, "table.foreach", "table", ...)
    local visit = core.check_type(2, "table.foreach", "function", ...)
    for key, value in core.library("pairs")(entries) do
      local result = visit(key, value)
      if result ~= nil then
        return result
      end
    end
  end
end

return library
