-- Stores a plan. It expires unless a run comes to use it.
-- request:  plan
-- payloads: its fields and values

if not load_outline(request.plan) then
  write_pairs(key('plan', request.plan), 1, #ARGV - 2)
  redis.call('EXPIRE', key('plan', request.plan), 60)
end
return reply({})
