-- Counters for metrics. Each is raised by the transition that it counts, so none is lost or doubled
-- with a worker. A field is a name and its labels, with spaces between. See counters.py.

local BOUNDS = {10, 100, 500, 1000, 5000, 30000, 60000, 300000, 1800000, 3600000}

local function count(amount, field)
  if amount > 0 then redis.call('HINCRBY', key('counters'), field, amount) end
end

-- Milliseconds, for a histogram: one more in its bucket, and so many more in its sum.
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
