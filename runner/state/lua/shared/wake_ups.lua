-- Wake-ups are the Celery messages that call `advance(queue)`. The script that makes a step ready
-- pushes them, in the format that Celery's Redis transport reads.

local MOST_MESSAGES = 256
local wanted = {}

local function messages_key(queue)
  return key('celery', queue)
end

local function want_wake_ups(queue, count)
  wanted[queue] = (wanted[queue] or 0) + count
end

local function drop_wake_ups(queue)
  wanted[queue] = nil
  redis.call('DEL', messages_key(queue))
end

local function send_wake_ups(queue, count)
  local room = MOST_MESSAGES - redis.call('LLEN', messages_key(queue))
  for number = 1, math.min(count, room) do
    local id = table.concat({clock[1], clock[2], queue, number}, '-')
    redis.call('LPUSH', messages_key(queue), cjson.encode({
      body = '[["' .. queue .. '"], {}, null]',
      ['content-type'] = 'application/json',
      ['content-encoding'] = 'utf-8',
      headers = {lang = 'py', task = 'briefrun.advance', id = id},
      properties = {delivery_tag = id, delivery_info = {exchange = '', routing_key = queue}},
    }))
  end
end
