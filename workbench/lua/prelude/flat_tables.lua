-- Builds a hook's table argument from the flat list that runtime/flat_tables.py describes.
local core = ...
local tracked = core.import("prelude/tracked_tables")
local new_record = tracked.new_record
local flat_tables = {}

-- Returns the table that starts at a position of the list, and the position after it.
local function build(items, position, call)
    local data, path, table_count = {}, items[position], items[position + 2]
    local next_position = position + 3 + 2 * items[position + 1]
    for index = position + 3, next_position - 1, 2 do
        data[items[index]] = items[index + 1]
    end
    for _ = 1, table_count do
        local key = items[next_position]
        data[key], next_position = build(items, next_position + 1, call)
    end
    return path and new_record(data, path, call) or data, next_position
end

local function unpack_items(text)
    local items, count, position = {}, 0, 1
    while position <= #text do
        local kind, length, start = string.match(text, "^(.)(%d+):()", position)
        position, count = start + tonumber(length), count + 1
        local item = string.sub(text, start, position - 1)
        items[count] = kind == "s" and item or kind == "n" and tonumber(item) or item == "True"
    end
    return items
end

local last_lazy_text

-- The field `lazy_key`, if there is one, is built from the packed list `lazy_text` when it is first needed.
-- Without `lazy_text`, the list is the same as the last time.
function flat_tables.build(items, call, lazy_key, lazy_text)
    local record = build(items, 1, call)
    if lazy_key then
        lazy_text = lazy_text or last_lazy_text
        last_lazy_text = lazy_text
        tracked.add_lazy_field(record, lazy_key, function()
            return (build(unpack_items(lazy_text), 1, call))
        end)
    end
    return record
end

return flat_tables
