-- Records a person's answer to a step that waits for approval. An approval step ends with the
-- answer. An agent step goes on if it is approved, and its run is cancelled if not.
-- request:  run, step, approved, note, attempt (the one whose question was shown, if known)
-- payloads: the output of an approval step
-- answer:   decided (false if that step was not waiting for approval, or its timeout has passed, or
--           the answer may be to another question)

local run = load_run(request.run)
local todo = run and load_todo(run, request.step)
if not run or run.cancelFrom or todo.waitingFor ~= 'approval' then
  return reply({decided = false})
end

local node = load_node(run, request.step)
if todo.expiresAt and todo.expiresAt <= now then -- No worker has expired it yet.
  expire(run, node, todo)
  save_or_end_run(run)
  return reply({decided = false})
end

if request.attempt ~= #todo.attempts and (request.attempt or todo.superseded) then
  return reply({decided = false})
end

todo.unanswered, todo.superseded = nil, nil
add_to_journal(run, {
  kind = 'decided', step = request.step, approved = request.approved, note = request.note,
})
if node.approval and request.approved then
  end_waiting(run, node, todo)
  complete(run, node, todo, payload(1))
elseif node.approval then
  refuse(run, node, todo, 'refused', payload(1))
elseif request.approved then
  todo.approval = {generation = todo.generation or 0, note = request.note}
  wake(run, node, todo)
else
  store_todo(run, node.id, todo)
  begin_cancel(run)
end
save_or_end_run(run)
return reply({decided = true})
