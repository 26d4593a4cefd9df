-- Publishes a live event, which is not stored, with its place among those that are.
-- request:  run, step, attempt, token
-- payloads: the event

if held_attempt() then
  local place = redis.call('LLEN', key('journal', request.run))
  redis.call('PUBLISH', key('live', request.run), place .. ' ' .. now .. ' ' .. payload(1))
end
return reply({})
