-- Picks ended runs for one archiver, and hides them from the others for a while.
-- request: age (since they ended), batch, hideFor
-- answer:  runs

local runs = redis.call('ZRANGEBYSCORE', key('ended'), '-inf', now - request.age, 'LIMIT', 0, request.batch)
for _, id in ipairs(runs) do
  redis.call('ZADD', key('ended'), now - request.age + request.hideFor, id)
end
return reply({runs = runs})
