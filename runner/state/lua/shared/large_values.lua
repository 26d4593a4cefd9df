-- Counting the fields that refer to each large value. See large_values.py.

local function is_reference(text)
  return text and string.byte(text) == 1
end

local function value_key(reference)
  return key('value', string.sub(reference, 2))
end

local function length_of(text)
  return is_reference(text) and tonumber(string.match(text, '%d+$')) or #text
end

-- A failover may have lost some pieces since they were stored.
for position = 3, #ARGV do
  local text = ARGV[position]
  if string.byte(text) == 1 then
    local pieces = tonumber(string.match(text, ':(%d+):'))
    if redis.call('HLEN', prefix .. 'value:' .. string.sub(text, 2)) < pieces then return {err = 'INCOMPLETE'} end
  end
end

local function hold_value(id, field, reference)
  redis.call('HSET', run_key('values', id), field, reference)
  redis.call('HINCRBY', value_key(reference), 'uses', 1)
  redis.call('PERSIST', value_key(reference))
end

-- Holds the large values among the payloads from `first` to `last`, which are fields and values.
local function hold_values(id, first, last)
  for position = first, last, 2 do
    if is_reference(payload(position + 1)) then hold_value(id, payload(position), payload(position + 1)) end
  end
end

-- True if no field uses it any more.
local function release_value(reference)
  return redis.call('HINCRBY', value_key(reference), 'uses', -1) <= 0
end

-- The value stays for a moment, for those who have just read its reference.
local function release_field(id, field)
  local reference = redis.call('HGET', run_key('values', id), field)
  if not reference then return end
  redis.call('HDEL', run_key('values', id), field)
  if release_value(reference) then redis.call('EXPIRE', value_key(reference), 5) end
end

local function release_values(id)
  for _, reference in ipairs(redis.call('HVALS', run_key('values', id))) do
    if release_value(reference) then redis.call('UNLINK', value_key(reference)) end
  end
  redis.call('UNLINK', run_key('values', id))
end
