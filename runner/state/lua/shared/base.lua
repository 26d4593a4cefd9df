-- Helpers for every script. A script may call any function in this folder, and scripts.py joins
-- them.
--
-- ARGV holds the key prefix, a JSON request, and then payloads. Payloads (inputs, outputs, reports)
-- are never decoded here, because cjson would round large integers and turn [] into {}. Redis does
-- not roll back a script that fails, so each script does its checks before its writes.

local request = cjson.decode(ARGV[2])
local clock = redis.call('TIME')
local now = request.simulatedNow or clock[1] * 1000 + math.floor(clock[2] / 1000)

local prefix = ARGV[1] .. ':'

-- No script runs on a Redis that may have lost writes, except for the process that checks it, or
-- that has the lock to restore it. See recovery.py.
if request.restorer then
  if redis.call('GET', prefix .. 'restorer') ~= request.restorer then return {err = 'UNCHECKED'} end
elseif not request.isChecking and redis.call('EXISTS', prefix .. 'checked') == 0 then
  return {err = 'UNCHECKED'}
end

local function key(kind, name)
  return name and prefix .. kind .. ':' .. name or prefix .. kind
end

-- The keys of one run share a hash tag.
local function run_key(kind, id)
  return prefix .. kind .. ':{' .. id .. '}'
end

local function payload(position)
  return ARGV[2 + position]
end

-- A server that is out of memory refuses a script at its first write, unless that write is a
-- deletion. Scripts that help the runs to end and leave call this first, so that they still run.
local function allow_writes_when_full()
  redis.call('DEL', key('nothing'))
end

local function read_json(hash, field)
  local text = redis.call('HGET', hash, field)
  return text and cjson.decode(text) or nil
end

-- Gives a command the values from `first` to `last`. Lua can pass only so many at once.
local function call_with_all(command, name, values, first, last)
  for from = first, last, 1000 do
    redis.call(command, name, unpack(values, from, math.min(from + 999, last)))
  end
end

-- Adds one value or two to the list of that name.
local function append(lists, name, first, second)
  local list = lists[name] or {}
  local length = #list
  lists[name], list[length + 1], list[length + 2] = list, first, second
end

local function call_with_payloads(command, name, first, last)
  call_with_all(command, name, ARGV, 2 + first, 2 + last)
end

-- How many more todos this script may visit. Redis serves nobody else while a script runs.
local room = request.room or 200

-- Uses up room for some work. False if there was none left, and the work must wait.
local function take_room(amount)
  room = room - amount
  return room + amount > 0
end
