-- Tells of some of the runs that have passed their deadlines, each once.
-- request: batch
-- answer:  overdue (how many)

local overdue = redis.call('ZRANGEBYSCORE', key('deadlines'), '-inf', now, 'LIMIT', 0, request.batch)
for _, id in ipairs(overdue) do
  pass_deadline(load_run(id) or {id = id})
end
return reply({overdue = #overdue})
