-- Ending a wait that was refused or has timed out.

-- The step is cancelled rather than done, so that `retry` asks again. Other branches keep running.
local function refuse(run, node, todo, reason, output)
  end_waiting(run, node, todo)
  if node.tolerates then return complete(run, node, todo, output, reason) end
  put_field(run, 'output:' .. node.id, output)
  set_status(run, node, todo, 'cancelled', reason)
  enter_phase(run, run.phase, 'cancelled')
  want_undo(run)
  follow_up_with(run, {kind = 'refuse', step = node.id})
end

local function cancel_after_refusal(run, node, todo)
  if todo.followsRefusal then return end
  todo.followsRefusal = true
  if todo.status == 'pending' and not node.always then
    set_status(run, node, todo, 'cancelled', 'cancelled')
  else
    store_todo(run, node.id, todo)
  end
  follow_up_with(run, {kind = 'refuse', step = node.id})
end

local function expire(run, node, todo)
  if todo.wait.kind == 'event' then return wake(run, node, todo) end
  if todo.wait.kind == 'child' then
    todo.childTimedOut, todo.wait.due = true, nil
    if cancel_children(todo) then return store_todo(run, node.id, todo) end
    return wake(run, node, todo)
  end
  add_to_journal(run, {kind = 'decided', step = node.id, approved = false, expired = true})
  if not node.tolerates then
    queue_notice_cause(run, 'failed', {step = node.id, error = 'nobody answered in time'})
  end
  refuse(run, node, todo, 'expired', '{"approved":false,"note":null}')
end
