setmetatable(_G, {__index = function(_, name) error("undeclared " .. name) end})
