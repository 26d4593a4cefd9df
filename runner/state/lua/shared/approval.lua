-- Ending a wait that was refused or has timed out.

-- The step is cancelled rather than done, so that `retry` asks again. Other branches keep running.
local function refuse(run, node, todo, reason, output)
  end_waiting(run, node, todo)
  if node.tolerates then return complete(run, node, todo, output, reason) end
  redis.call('HSET', key('run', run.id), 'output:' .. node.id, output)
  set_status(run, node, todo, 'cancelled', reason)
  run.refused = true

  local passed, seen = {node}, {}
  while #passed > 0 do
    for _, step in ipairs(table.remove(passed).dependents) do
      if not seen[step] then
        seen[step] = true
        local dependent, waiting = load_node(run, step), load_todo(run, step)
        if waiting.status == 'pending' and not dependent.always then
          set_status(run, dependent, waiting, 'cancelled', 'cancelled')
        end
        table.insert(passed, dependent)
      end
    end
  end
end

local function expire(run, node, todo)
  if todo.waitingFor == 'child' then
    todo.childTimedOut, todo.expiresAt = true, nil
    if cancel_child(todo) then return store_todo(run, node.id, todo) end
    return wake(run, node, todo)
  end
  add_to_journal(run, {kind = 'decided', step = node.id, approved = false, expired = true})
  if not node.tolerates then
    queue_notice_cause(run, 'failed', {step = node.id, error = 'nobody answered in time'})
  end
  refuse(run, node, todo, 'expired', '{"approved":false,"note":null}')
end
