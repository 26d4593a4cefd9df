-- Brings an archived run back as it ended. If nothing changes it, it leaves again. The caller has
-- staged its hash and journal.
-- request:  run, lock, plan, staged (for each of the two, its name and its length)
-- payloads: the fields that hold references to large values, and those references
-- answer:   result: restored, no_plan or lock_lost

local staged = {run = key('staged', request.staged.run[1]), journal = key('staged', request.staged.journal[1])}
local is_whole = redis.call('HLEN', staged.run) == request.staged.run[2]
  and redis.call('LLEN', staged.journal) == request.staged.journal[2]
if not (is_whole and has_name_lock(request.run, request.lock)) then
  redis.call('UNLINK', staged.run, staged.journal)
  return reply({result = 'lock_lost'})
end
if not load_outline(request.plan) then return reply({result = 'no_plan'}) end

redis.call('DEL', key('lock', request.run))
use_plan(request.plan, 1)
for kind, name in pairs(staged) do
  redis.call('PERSIST', name)
  redis.call('RENAME', name, run_key(kind, request.run))
end

local run = load_run(request.run)
run.plan = request.plan -- An earlier release may have given the same plan another id.
run.saved, run.lastChange, run.isUnsaved = {revision = run.revision, isArchived = true}, nil, nil
run.hasLargeValues, run.wasEvicted = payload(1) and true, true
hold_values(run.id, 1, #ARGV - 2)
store_header(run)
redis.call('ZADD', key('runs'), run.createdAt, run.id)
redis.call('ZADD', key('ended'), now, run.id)
if run.key then redis.call('HSETNX', key('keys'), run.workflow .. '/' .. run.key, run.id) end
-- A skip needs to know which steps were given up, and a run of format 1 does not say.
if run.hasCleanUps and run.outcome == 'failed' then follow_up_with(run, {kind = 'resume'}) end
return reply({result = 'restored'})
