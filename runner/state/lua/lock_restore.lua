-- Takes or renews the lock to restore Redis, and stops all other scripts. Or it ends the restore.
-- request: lock, lockFor, or else server and counter (the one that SQL now has)
-- answer:  locked

allow_writes_when_full()
if request.counter then
  redis.call('HSET', key('checkpoint'), 'read', request.counter, 'confirmed', request.counter, 'restored', request.counter)
  redis.call('SET', key('checked'), request.server)
  redis.call('DEL', key('restorer'))
  return reply({})
end

if (redis.call('GET', key('restorer')) or request.lock) ~= request.lock then return reply({locked = false}) end
redis.call('SET', key('restorer'), request.lock, 'PX', request.lockFor)
redis.call('DEL', key('checked'))
return reply({locked = true})
