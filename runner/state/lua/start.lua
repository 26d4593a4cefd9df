-- Creates runs of one version, and makes their first steps ready.
-- request:  plan, workflow, version, ids, header (more of it, with an error if the run cannot
--           start); for one keyed run also key and lock
-- payloads: an input for each run, then the last success if the plan reads it
-- answer:   result: started, no_plan or lock_lost

local name = request.key and request.workflow .. '/' .. request.key
if name and not has_name_lock(name) then return reply({result = 'lock_lost'}) end
local outline = load_outline(request.plan)
if not outline then return reply({result = 'no_plan'}) end

if name then
  redis.call('DEL', key('hold', name))
  redis.call('HSET', key('keys'), name, request.ids[1])
end

use_plan(request.plan, #request.ids)
for position, id in ipairs(request.ids) do
  local run = {
    id = id, workflow = request.workflow, version = request.version, key = request.key,
    plan = request.plan,
  }
  for field, value in pairs(request.header) do run[field] = value end
  create_run(run, outline, payload(position))
  local last = payload(#request.ids + 1)
  if last then redis.call('HSET', key('run', id), 'last', last) end
  if run.error then end_run(run, 'failed') end
end
return reply({result = 'started'})
