-- Lists the runs that have changes which SQL lacks, in the order of their oldest such change.
-- request: age (of that change; without it, only the urgent runs), batch
-- answer:  now, ids, oldest (the time of the oldest such change of any run that is not urgent)

local oldest = redis.call('ZRANGEBYSCORE', key('unsaved'), 1, '+inf', 'WITHSCORES', 'LIMIT', 0, 1)[2]
local ids = redis.call('ZRANGEBYSCORE', key('unsaved'), '-inf', request.age and now - request.age or 0, 'LIMIT', 0, request.batch)
return reply({now = now, oldest = tonumber(oldest), ids = ids})
