-- Gives an event to a step, unless another step of its run has taken one on that topic meanwhile.
-- request: run, step, attempt, token, writes, topic, taker, after (from listen.lua), number (the
--          event's), shown (the step, as people name it)
-- answer:  accepted, isTaken

local run, todo, attempt = current_attempt()
local owner = run and owner_of(run)
if not owner then return reply({accepted = false}) end

allow_writes_when_full()
attempt.writes = request.writes + 1
store_todo(run, request.step, todo)
if (tonumber(get_field(owner, 'topic:' .. request.topic)) or 0) == request.after then
  put_field(owner, 'topic:' .. request.topic, string.format('%d', request.number))
  put_field(owner, 'took:' .. request.taker, cjson.encode({number = request.number, step = request.shown}))
  owner.hasEvents = true
  if owner ~= run then mark_urgent(owner) end
end
return reply({accepted = true, isTaken = get_field(owner, 'took:' .. request.taker) ~= false})
