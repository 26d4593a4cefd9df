-- Counters for metrics. Each is raised by the script that does what it counts, so a lost worker
-- neither drops nor doubles a count. A field is a name and its labels, separated by spaces. See
-- counters.py.

local BOUNDS = {10, 100, 500, 1000, 5000, 30000, 60000, 300000, 1800000, 3600000}
local counted, timed = {}, {}

local function count(amount, field)
  if amount > 0 then counted[field] = (counted[field] or 0) + amount end
end

-- Adds a time in milliseconds to a histogram: to the count of its bucket, and to the sum.
local function count_time(time, series)
  local bucket, histogram = 1, timed[series] or {sum = 0}
  while BOUNDS[bucket] and time > BOUNDS[bucket] do bucket = bucket + 1 end
  bucket = BOUNDS[bucket] or 'inf'
  timed[series], histogram[bucket] = histogram, (histogram[bucket] or 0) + 1
  histogram.sum = histogram.sum + math.max(time, 0)
end

local function store_counts()
  for series, histogram in pairs(timed) do
    for part, amount in pairs(histogram) do count(amount, series .. ' ' .. part) end
  end
  for field, amount in pairs(counted) do redis.call('HINCRBY', key('counters'), field, amount) end
end
