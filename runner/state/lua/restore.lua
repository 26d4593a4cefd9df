-- Brings an archived run back, exactly as it ended. Left alone, it is archived again.
-- request:  run, hold, plan, fields (how many)
-- payloads: its fields and values, then its journal
-- answer:   result: restored, no_plan or not_held

if not is_held(request.run) then return reply({result = 'not_held'}) end
if not load_outline(request.plan) then return reply({result = 'no_plan'}) end

redis.call('DEL', key('hold', request.run))
use_plan(request.plan, 1)
write_pairs(key('run', request.run), 1, 2 * request.fields)
for position = 2 * request.fields + 1, #ARGV - 2 do
  redis.call('RPUSH', key('journal', request.run), payload(position))
end

local run = load_run(request.run)
redis.call('ZADD', key('runs'), run.createdAt, run.id)
redis.call('ZADD', key('ended'), now, run.id)
if run.key then redis.call('HSETNX', key('keys'), run.workflow .. '/' .. run.key, run.id) end
return reply({result = 'restored'})
