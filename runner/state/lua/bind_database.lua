-- Ties this Redis to one database. Another may take over only while there is no run and no worker.
-- request: database (its identity), lease
-- answer:  paired

local paired = redis.call('GET', key('database'))
if paired == request.database then return reply({paired = true}) end

local has_workers = redis.call('ZCOUNT', key('workers'), now - request.lease, '+inf') > 0
if paired and (has_workers or redis.call('EXISTS', key('runs')) == 1) then
  return reply({paired = false})
end
allow_writes_when_full()
if paired then redis.call('DEL', key('checked'), key('checkpoint')) end
redis.call('SET', key('database'), request.database)
return reply({paired = true})
