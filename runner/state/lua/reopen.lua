-- Restarts an ended run, with the todos that retrying.py worked out from its snapshot.
-- request:  run, revision (of that snapshot), plan, version, done, dropOutputs,
--           changed (steps to add to the journal), ready, pins
-- payloads: events of its subtasks (a JSON list), then the fields and values to write
-- answer:   result: reopened, no_plan, or changed (since the snapshot)

local run = load_run(request.run)
if not run or run.revision ~= request.revision then return reply({result = 'changed'}) end
local outline = load_outline(request.plan)
if not outline then return reply({result = 'no_plan'}) end

reopen_run(run)
add_to_journal(run, {kind = 'resumed'})
if request.plan ~= run.plan then
  use_plan(request.plan, 1)
  release_plan(run.plan)
  run.plan = request.plan
end
if request.version ~= run.version then
  run.version = request.version
  apply_outline(run, outline)
  add_to_journal(run, {kind = 'planned', version = run.version, again = true})
end

run.done, run.pins, run.troubled = request.done, request.pins, nil
add_events(run, payload(1))
write_pairs(key('run', run.id), 2, #ARGV - 2)
for _, step in ipairs(request.dropOutputs) do
  redis.call('HDEL', key('run', run.id), 'output:' .. step)
end
for _, step in ipairs(request.ready) do
  make_ready(run, step, load_node(run, step).queue, now)
end
for _, step in ipairs(request.changed) do
  local todo = load_todo(run, step)
  if todo.status == 'failed' and not todo.tolerated then todo.nextAttemptAt = now end
  set_status(run, load_node(run, step), todo, todo.status, todo.reason)
end
save_or_end_run(run)
return reply({result = 'reopened'})
