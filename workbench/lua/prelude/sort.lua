-- A deterministic table.sort. For a long list, Lua 5.3 and 5.4 choose some pivots from the clock, which
-- changes the order of equal elements and the number of comparisons. This is the same quicksort, but its
-- pivot is always the middle element.
local core = ...

local function partition(list, low, high, pivot, compare)
    local up, down = low, high - 1
    while true do
        up = up + 1
        while compare(list[up], pivot) do
            if up == high - 1 then
                core.fail("invalid order function for sorting")
            end
            up = up + 1
        end
        down = down - 1
        while compare(pivot, list[down]) do
            if down < up then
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

local function quicksort(list, low, high, compare)
    while low < high do
        if compare(list[high], list[low]) then
            list[low], list[high] = list[high], list[low]
        end
        if high - low == 1 then
            return
        end
        local middle = math.floor((low + high) / 2)
        if compare(list[middle], list[low]) then
            list[middle], list[low] = list[low], list[middle]
        elseif compare(list[high], list[middle]) then
            list[middle], list[high] = list[high], list[middle]
        end
        if high - low == 2 then
            return
        end
        local pivot = list[middle]
        list[middle], list[high - 1] = list[high - 1], pivot
        middle = partition(list, low, high, pivot, compare)
        if middle - low < high - middle then
            quicksort(list, low, middle - 1, compare)
            low = middle + 1
        else
            quicksort(list, middle + 1, high, compare)
            high = middle - 1
        end
    end
end

local function less(a, b)
    if not debug.getmetatable(a) and not debug.getmetatable(b) then
        table.sort({ b, a }) -- This raises Lua's own error if the values cannot be compared.
    end
    return a < b
end

return function(list, compare)
    quicksort(list, 1, #list, compare or less)
end
