-- Queues a notice cause for a batch of the runs that have missed their deadlines, once for each.
-- request: batch
-- answer:  overdue (how many)

local overdue = redis.call('ZRANGEBYSCORE', key('deadlines'), '-inf', now, 'LIMIT', 0, request.batch)
for _, id in ipairs(overdue) do
  redis.call('ZREM', key('deadlines'), id)
  if load_run(id) then end_deadline(load_run(id), true) end
end
return reply({overdue = #overdue})
