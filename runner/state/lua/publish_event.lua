-- Publishes an event that is not stored. The journal's length goes with it, to put it in order.
-- request:  run, step, attempt, token
-- payloads: the event
-- answer:   nothing

if current_attempt() then
  local place = redis.call('LLEN', run_key('journal', request.run))
  redis.call('PUBLISH', key('live', request.run), place .. ' ' .. now .. ' ' .. payload(1))
end
return reply({})
