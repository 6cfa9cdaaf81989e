-- load and loadstring. They accept only source text, because crafted bytecode can read and write any memory.
local core = ...
local loading = {}

local function compile(source, name, mode, environment)
    if string.byte(source) == 27 then
        return nil, "attempt to load a binary chunk (mode is 't')"
    elseif mode and not string.find(mode, "t", 1, true) then
        return nil, "attempt to load a text chunk (mode is '" .. mode .. "')"
    end
    local bytecode, message = core.python("compile", source, name)
    if not bytecode then
        return nil, message
    end
    core.chunk_added()
    core.prepare_for_weak_tables(bytecode)
    if core.version == 51 then
        return setfenv(loadstring(bytecode), environment)
    end
    return load(bytecode, "", "b", environment)
end

function loading.compile(source, name, mode, environment)
    return compile(source, name, mode, environment or core.default_environment or core.globals)
end

local function read_all(reader)
    local pieces = {}
    while true do
        local piece = reader()
        if piece == nil or piece == "" then
            return table.concat(pieces)
        elseif type(piece) ~= "string" and type(piece) ~= "number" then
            core.fail("reader function must return a string")
        end
        pieces[#pieces + 1] = piece
    end
end

local function optional_string(position, name, ...)
    return select(position, ...) ~= nil and core.check_string(position, name, ...) or nil
end

function loading.loadstring(...)
    local source = core.check_string(1, "loadstring", ...)
    return loading.compile(source, optional_string(2, "loadstring", ...) or source)
end

function loading.load(...)
    local source, name = ..., optional_string(2, "load", ...)
    if core.version > 51 and (type(source) == "string" or type(source) == "number") then
        source = source .. ""
        name = name or source
    else
        local ok, text = pcall(read_all, core.check_type(1, "load", "function", ...))
        if not ok then
            return nil, text
        end
        source, name = text, name or "=(load)"
    end
    if core.version == 51 then
        return loading.compile(source, name)
    elseif select("#", ...) < 4 then
        return loading.compile(source, name, optional_string(3, "load", ...))
    end
    return compile(source, name, optional_string(3, "load", ...), (select(4, ...)))
end

return loading
