-- The end of an approval step's wait when it is not approved, and of any wait that times out.

-- The step is cancelled, not done, so that `retry` asks again. Other branches go on to their ends.
local function refuse(run, node, todo, reason, output)
  end_waiting(run, node, todo)
  if node.tolerates then return complete(run, node, todo, output, reason) end
  redis.call('HSET', key('run', run.id), 'output:' .. node.id, output)
  move(run, node, todo, 'cancelled', reason)
  run.refused = true

  local passed, seen = {node}, {}
  while #passed > 0 do
    for _, step in ipairs(table.remove(passed).dependents) do
      if not seen[step] then
        seen[step] = true
        local dependent, waiting = load_node(run, step), load_todo(run, step)
        if waiting.status == 'pending' and not dependent.always then
          move(run, dependent, waiting, 'cancelled', 'cancelled')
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
  record(run, {kind = 'decided', step = node.id, approved = false, expired = true})
  if not node.tolerates then
    tell_watchers(run, 'failed', {step = node.id, error = 'nobody answered in time'})
  end
  refuse(run, node, todo, 'expired', '{"approved":false,"note":null}')
end
