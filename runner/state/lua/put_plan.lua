-- Stores a plan. It expires after a minute unless a run uses it.
-- request:  plan, queues (those of its steps)
-- payloads: its fields and values
-- answer:   nothing

if not load_outline(request.plan) then
  allow_writes_when_full()
  call_with_payloads('HSET', key('plan', request.plan), 1, #ARGV - 2)
  redis.call('EXPIRE', key('plan', request.plan), 60)
  for _, queue in ipairs(request.queues) do redis.call('SADD', key('queues'), queue) end
end
return reply({})
