-- Wakes the steps that wait for some events, which SQL has. It is safe to do twice.
-- request: events (each with its topic and number)
-- answer:  woken (how many), more (there was no room for all)

allow_writes_when_full()
local woken = 0

local function call_listener(reference)
  local id, step = split_reference(reference)
  local run = load_run(id)
  if not run or is_fenced(run, step) then return end
  alert_listener(run, load_node(run, step), load_todo(run, step))
  mark_urgent(run)
  woken = woken + 1
end

for _, event in ipairs(request.events) do
  local listeners = key('listeners', event.topic)
  repeat
    local reference = redis.call('ZRANGEBYSCORE', listeners, '-inf', event.number - 1, 'LIMIT', 0, 1)[1]
    if reference and not take_room(2) then return reply({woken = woken, more = true}) end
    if reference then
      redis.call('ZREM', listeners, reference)
      call_listener(reference)
    end
  until not reference
end
return reply({woken = woken, more = false})
