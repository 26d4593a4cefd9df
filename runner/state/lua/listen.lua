-- Has a step woken by any event on a topic that its run has not taken. The worker then looks in SQL
-- for one that has come already, so an event cannot fall between the two.
-- request: run, step, attempt, token, writes, topic, taker (names this taking)
-- answer:  accepted; after (the number of the last event that the run took on that topic); taken (the
--          number of the event that an earlier attempt took for this taker)

local run, todo, attempt = current_attempt()
local owner = run and owner_of(run)
if not owner then return reply({accepted = false}) end

allow_writes_when_full()
local taken = get_field(owner, 'took:' .. request.taker)
attempt.writes, attempt.topic = request.writes + 1, request.topic
attempt.after = tonumber(get_field(owner, 'topic:' .. request.topic)) or 0
store_todo(run, request.step, todo)
redis.call('ZADD', key('listeners', attempt.topic), attempt.after, reference_to(run, request.step))
return reply({accepted = true, after = attempt.after, taken = taken and cjson.decode(taken).number or nil})
