-- Records a person's answer to a step that waits for approval. An approval step ends with the
-- answer. An agent step goes on if it is approved, and its run is cancelled if not.
-- request:  run, step, approved, note, by (who answers), attempt (the one whose question was shown,
--           if known), version (the one whose approvers were checked, if any were)
-- payloads: the output of an approval step
-- answer:   attempt (the one that was answered); nothing if that step was not waiting for approval,
--           or its timeout has passed, or the answer may be to another question

local run = load_run(request.run)
local todo = run and load_todo(run, request.step)
if not run or is_fenced(run, request.step) or not waits_for(todo, 'approval') then
  return reply({})
end

allow_writes_when_full()
local node = load_node(run, request.step)
if todo.wait.due and todo.wait.due <= now then -- No worker has expired it yet.
  expire(run, node, todo)
  end_run_if_idle(run)
  return reply({})
end

if (request.version or run.version) ~= run.version then return reply({}) end
if request.attempt ~= #todo.attempts and (request.attempt or todo.superseded) then
  return reply({})
end

local asking = todo.attempts[#todo.attempts]
todo.unanswered, todo.superseded, asking.isAnswered = nil, nil, true
asking.answer = {by = request.by, approved = request.approved, note = request.note, at = now}
add_to_journal(run, {
  kind = 'decided', step = request.step, approved = request.approved, note = request.note, by = request.by,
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
end_run_if_idle(run)
return reply({attempt = #todo.attempts})
