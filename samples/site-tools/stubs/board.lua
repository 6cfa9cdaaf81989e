-- A mock of the vendor's board.so.
local posix = require("posix")

local board = {}

function board.attach(lease)
  posix.sleep(2)
  return "/dev/fpga-" .. lease
end

return board
