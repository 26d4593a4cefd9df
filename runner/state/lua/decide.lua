-- A person's answer to a step that waits for approval. It goes on, or its run is to be cancelled.
-- request: run, step, approved, note
-- answer:  decided (false if that step was not waiting for approval)

local run = load_run(request.run)
local todo = run and load_todo(run, request.step)
if not run or run.cancelFrom or todo.waitingFor ~= 'approval' then
  return reply({decided = false})
end

record(run, {kind = 'decided', step = request.step, approved = request.approved, note = request.note})
if request.approved then
  todo.approval = {generation = todo.generation or 0, note = request.note}
  wake(run, load_node(run, request.step), todo)
else
  begin_cancel(run)
end
save_run(run)
return reply({decided = true})
