-- Helpers that the three scripts share. They work in Lua 5.1 and later.
local fields = {}

-- Returns a value as text on one line. Strings are quoted.
function fields.show(value)
    if type(value) == "table" then
        local parts = {}
        for key, item in pairs(value) do parts[#parts + 1] = tostring(key) .. ":" .. fields.show(item) end
        table.sort(parts)
        return "{" .. table.concat(parts, ",") .. "}"
    elseif type(value) == "string" then
        if value:find("[\n\t]") then value = value:gsub("\n", "<nl>"):gsub("\t", "<tab>") end
        return '"' .. value .. '"'
    end
    return tostring(value)
end

-- Returns the current time and each named field that is not nil, as NAME=VALUE separated by tabs.
function fields.dump(record, names)
    local parts = {"NOW=" .. os.time()}
    for name in names:gmatch("%S+") do
        local value = record[name]
        if value ~= nil then parts[#parts + 1] = name .. "=" .. fields.show(value) end
    end
    return table.concat(parts, "\t")
end

-- Performs an assignment that is written as FIELD=EXPRESSION, and returns the field's name.
function fields.assign(record, assignment)
    local name, expression = assignment:match("^([%w_-]+)=(.*)")
    record[name] = (loadstring or load)("return " .. expression)()
    return name
end

return fields
