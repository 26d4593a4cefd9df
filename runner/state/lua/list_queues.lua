-- Counts the waiting steps in each queue that a run has used or that the caller names.
-- request: queues
-- answer:  queues, by name: ready, later (in a back-off or asleep), and waited (the oldest's time)

local queues = {}
for _, names in ipairs({request.queues, redis.call('SMEMBERS', key('queues'))}) do
  for _, name in ipairs(names) do
    local ready = redis.call('ZCOUNT', key('ready', name), '-inf', now)
    local later = redis.call('ZCARD', key('ready', name)) - ready
    queues[name] = {ready = ready, later = later, waited = ready > 0 and -due_in(name) or 0}
  end
end
return reply({queues = queues})
