-- any state but done -> done, reason skipped. A failed run goes on; a cancelled one stays so.
-- request:  run, step
-- payloads: the output that its dependents see
-- answer:   result: skipped, missing, no_step, done (already), or cancelling

local run = load_run(request.run)
if not run then return reply({result = 'missing'}) end
if run.cancelFrom then return reply({result = 'cancelling'}) end
local node, todo = load_node(run, request.step), load_todo(run, request.step)
if not node then return reply({result = 'no_step'}) end
if todo.status == 'done' then return reply({result = 'done'}) end

if run.status == 'failed' then
  reopen_run(run)
  record(run, {kind = 'resumed'})
end
complete(run, node, todo, payload(1), 'skipped', withdraw(run, node, todo))
settle(run)
return reply({result = 'skipped'})
