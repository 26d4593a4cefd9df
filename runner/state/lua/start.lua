-- Creates runs of one version, and makes their first steps ready. A run with a key is held instead,
-- until confirm_saved.lua hears that SQL has it. A server that is full refuses this script.
-- request:  plan, workflow, version, ids, header (more of it, with an error if the run cannot
--           start), turns (one for each run, if it has `concurrency`), silence, entry (for the
--           audit log);
--           for keyed runs also keys and locks, one of each for a run
-- payloads: an input for each run, then the last success if the plan reads it
-- answer:   result: started, no_plan or lock_lost; isUnattended (no worker is there to save them);
--           unsaved (how many runs have changes that SQL lacks)

local names = {}
for position, given in ipairs(request.keys or {}) do
  names[position] = request.workflow .. '/' .. given
  if not has_name_lock(names[position], request.locks[position]) then return reply({result = 'lock_lost'}) end
end
local outline = load_outline(request.plan)
if not outline then return reply({result = 'no_plan'}) end

use_plan(request.plan, #request.ids)
for position, name in ipairs(names) do
  redis.call('DEL', key('lock', name))
  redis.call('HSET', key('keys'), name, request.ids[position])
end

for position, id in ipairs(request.ids) do
  local run = {
    id = id, workflow = request.workflow, version = request.version, key = request.keys and request.keys[position],
    plan = request.plan, hold = request.keys and not request.header.error and 'saving' or nil,
    turn = request.turns and request.turns[position],
  }
  for field, value in pairs(request.header) do run[field] = value end
  create_run(run, outline, payload(position), payload(#request.ids + 1))
  if request.entry then put_field(run, 'entry', request.entry) end
  if run.error then end_run(run, 'failed') end
end
local workers = redis.call('ZCOUNT', key('workers'), now - request.silence, '+inf')
return reply({result = 'started', isUnattended = workers == 0, unsaved = redis.call('ZCARD', key('unsaved'))})
