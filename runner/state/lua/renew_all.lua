-- Stands in for the heartbeat of a worker in which a tool holds the GIL: renews all its leases and
-- permits, and records that it is alive. A worker that has been removed stays removed.
-- request: worker, lease
-- answer:  nothing

allow_writes_when_full()
redis.call('ZADD', key('workers'), 'XX', now, request.worker)
renew(redis.call('HKEYS', key('claims', request.worker)))
for _, permit in ipairs(redis.call('HKEYS', key('held', request.worker))) do
  redis.call('ZADD', key('permit_leases'), 'XX', now + request.lease, permit)
end
return reply({})
