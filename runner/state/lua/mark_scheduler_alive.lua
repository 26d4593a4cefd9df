-- Records that some worker is checking the schedules, so that downtime can be detected.
-- request: gap (the milliseconds without such a call that count as downtime)
-- answer:  now, and since (the end of the latest downtime)

allow_writes_when_full()
redis.call('SET', key('watch'), string.format('%d', now), 'NX')
redis.call('PEXPIRE', key('watch'), request.gap)
return reply({now = now, since = tonumber(redis.call('GET', key('watch')))})
