-- Restores an archived run exactly as it ended. If nothing changes it, it is archived again. Its
-- hash and journal may be very large, so the caller has already written them to staging keys.
-- request: run, lock, plan, staging (names those keys), fields and entries (how many of each)
-- answer:  result: restored, no_plan or lock_lost

local hash, journal = key('draft', request.staging, 'run'), key('draft', request.staging, 'journal')
local is_whole = redis.call('HLEN', hash) == request.fields and redis.call('LLEN', journal) == request.entries
if not (is_whole and has_name_lock(request.run)) then
  redis.call('UNLINK', hash, journal)
  return reply({result = 'lock_lost'})
end
if not load_outline(request.plan) then return reply({result = 'no_plan'}) end

redis.call('DEL', key('hold', request.run))
use_plan(request.plan, 1)
for staged, name in pairs({[hash] = 'run', [journal] = 'journal'}) do
  redis.call('PERSIST', staged)
  redis.call('RENAME', staged, key(name, request.run))
end

local run = load_run(request.run)
if run.plan ~= request.plan then -- An earlier release gave the same plan another id.
  run.plan = request.plan
  redis.call('HSET', key('run', run.id), 'run', cjson.encode(run))
end
redis.call('ZADD', key('runs'), run.createdAt, run.id)
redis.call('ZADD', key('ended'), now, run.id)
if run.key then redis.call('HSETNX', key('keys'), run.workflow .. '/' .. run.key, run.id) end
return reply({result = 'restored'})
