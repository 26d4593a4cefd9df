-- Counters for metrics. Each is raised by the script that does what it counts, so a lost worker
-- neither drops nor doubles a count. A field is a name and its labels, separated by spaces. See
-- counters.py.

local BOUNDS = {10, 100, 500, 1000, 5000, 30000, 60000, 300000, 1800000, 3600000}

local function count(amount, field)
  if amount > 0 then redis.call('HINCRBY', key('counters'), field, amount) end
end

-- Adds a time in milliseconds to a histogram: to the count of its bucket, and to the sum.
local function count_time(time, series)
  local bucket = 'inf'
  for _, bound in ipairs(BOUNDS) do
    if time <= bound then
      bucket = bound
      break
    end
  end
  count(1, series .. ' ' .. bucket)
  count(time, series .. ' sum')
end
