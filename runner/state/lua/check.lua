-- Compares Redis with SQL, and lets the other scripts run if nothing is lost.
-- request: counter (SQL's), server (names this server process, if it has just been met)
-- answer:  result: whole, behind or restoring

if redis.call('EXISTS', key('restorer')) == 1 then return reply({result = 'restoring'}) end
if (tonumber(redis.call('HGET', key('checkpoint'), 'read')) or -1) < request.counter then
  redis.call('DEL', key('checked'))
  return reply({result = 'behind'})
end
if redis.call('GET', key('checked')) ~= request.server then
  allow_writes_when_full()
  redis.call('SET', key('checked'), request.server)
end
return reply({result = 'whole'})
