-- Brings an archived run back, exactly as it ended. Left alone, it is archived again.
-- Its hash and its journal may be vast, so the caller has written them beforehand, under `draft`.
-- request: run, hold, plan, draft, fields and entries (how many of each)
-- answer:  result: restored, no_plan or not_held

local hash, journal = key('draft', request.draft, 'run'), key('draft', request.draft, 'journal')
local is_whole = redis.call('HLEN', hash) == request.fields and redis.call('LLEN', journal) == request.entries
if not (is_whole and is_held(request.run)) then
  redis.call('UNLINK', hash, journal)
  return reply({result = 'not_held'})
end
if not load_outline(request.plan) then return reply({result = 'no_plan'}) end

redis.call('DEL', key('hold', request.run))
use_plan(request.plan, 1)
for draft, name in pairs({[hash] = 'run', [journal] = 'journal'}) do
  redis.call('PERSIST', draft)
  redis.call('RENAME', draft, key(name, request.run))
end

local run = load_run(request.run)
if run.plan ~= request.plan then -- It ended under a release that named its plan otherwise.
  run.plan = request.plan
  redis.call('HSET', key('run', run.id), 'run', cjson.encode(run))
end
redis.call('ZADD', key('runs'), run.createdAt, run.id)
redis.call('ZADD', key('ended'), now, run.id)
if run.key then redis.call('HSETNX', key('keys'), run.workflow .. '/' .. run.key, run.id) end
return reply({result = 'restored'})
