-- Helpers for every script. A script may call any function in this folder, and scripts.py joins
-- them.
--
-- ARGV holds the key prefix, a JSON request, and then payloads. Payloads (inputs, outputs, reports)
-- are never decoded here, because cjson would round large integers and turn [] into {}. Redis does
-- not roll back a script that fails, so each script does its checks before its writes.

local request = cjson.decode(ARGV[2])
local clock = redis.call('TIME')
local now = clock[1] * 1000 + math.floor(clock[2] / 1000)

local prefix = ARGV[1] .. ':'

local function key(kind, name, part)
  if part then return prefix .. kind .. ':' .. name .. ':' .. part end
  return name and prefix .. kind .. ':' .. name or prefix .. kind
end

local function payload(position)
  return ARGV[2 + position]
end

-- A server that is out of memory refuses a script at its first write, unless that write is a
-- deletion. Scripts that help to free memory call this first, so that they still run.
local function allow_writes_when_full()
  redis.call('DEL', key('nothing'))
end

local function read_json(hash, field)
  local text = redis.call('HGET', hash, field)
  return text and cjson.decode(text) or nil
end

-- Writes the payloads from `first` to `last` into a hash, as pairs of field and value.
local function write_pairs(hash, first, last)
  for position = first, last, 2 do
    redis.call('HSET', hash, payload(position), payload(position + 1))
  end
end
