-- Creates the run of a step's sub-workflow, unless the step has one.
-- request:  run, step, attempt, token, child (an id for it), plan, workflow, version,
--           scheduledFor and time (the same, in milliseconds), inputScope
-- payloads: its input, then the last success if its plan reads that
-- answer:   result: started, no_plan or rejected

local run, todo = current_attempt()
if not run then return reply({result = 'rejected'}) end
if todo.child then return reply({result = 'started'}) end
local outline = load_outline(request.plan)
if not outline then return reply({result = 'no_plan'}) end

use_plan(request.plan, 1)
local child = {
  id = request.child, workflow = request.workflow, version = request.version, plan = request.plan,
  parent = run.id, parentStep = request.step, depth = (run.depth or 0) + 1,
  pins = run.pins, scheduledFor = request.scheduledFor, time = request.time,
  inputScope = request.inputScope, tryOut = run.tryOut,
  awaited = precedes_clean_up(run, load_node(run, request.step)) or nil,
}
create_run(child, outline, payload(1))
if payload(2) then redis.call('HSET', key('run', child.id), 'last', payload(2)) end
todo.child = child.id
store_todo(run, request.step, todo)
save_run(run)
return reply({result = 'started'})
