-- A call that a cancel meets in mid-flight, and that a clean-up must not overtake.
--
-- Its step is cancelled at once, but its token keeps its lease until the worker says how the call
-- ended, or is lost. Until then the run neither cleans up nor ends.

local function is_awaited(run, node)
  if run.cancelAll or node.always then return false end
  return run.awaited or (run.tidies and not node.unawaited)
end

-- As `withdraw`, for a cancel.
local function withdraw_or_await(run, node, todo)
  if todo.status ~= 'in_progress' or todo.waitingFor or not is_awaited(run, node) then
    return withdraw(run, node, todo)
  end
  local token = todo.attempts[#todo.attempts].token
  local due = redis.call('ZSCORE', key('leases'), token)
  cancel_child(todo)
  local attempt = end_attempt(run, node, todo, 'cancelled')
  redis.call('ZADD', key('leases'), due, token)
  redis.call('HSET', key('claims', attempt.worker), token, run.id .. '/' .. node.id)
  redis.call('SADD', key('lingering'), token)
  run.lingering = run.lingering or {}
  run.lingering[token] = true
  redis.call('PUBLISH', key('worker', attempt.worker), 'finish ' .. token)
  return attempt
end

local function is_lingering(token)
  return redis.call('SISMEMBER', key('lingering'), token) == 1
end

local function stop_awaiting(run, token)
  drop_lease(token)
  redis.call('SREM', key('lingering'), token)
  run.lingering[token] = nil
  if not next(run.lingering) then run.lingering = nil end
end
