-- Notes that a worker is watching the schedules.
-- request: gap (after which, with no such note, the watch counts as broken)
-- answer:  now, and since (when the unbroken watch began)

redis.call('SET', key('watch'), string.format('%d', now), 'NX')
redis.call('PEXPIRE', key('watch'), request.gap)
return reply({now = now, since = tonumber(redis.call('GET', key('watch')))})
