-- Calls that are under way when their step is cancelled or skipped, and that a clean-up or an undo
-- follows.
--
-- The step ends at once, but the call is "awaited": its token keeps its lease until the worker says
-- how the call ended, or is lost. Until then no clean-up starts, and the run does not end.
-- What the call returned is stored. If that leaves a cancelled step with nothing to do but work out
-- its output, the step is queued once more for that.
-- finished_calls.py shows a clean-up the results of a step that still has no output.

local function precedes_clean_up(run, node)
  if run.effects then return not node.undoes end
  if run.cancel and run.cancel.stopsAll then return false end
  return run.awaited or (run.hasCleanUps and not node.unawaited)
end

local function await_call(run, step, token, expires_at)
  register_worker(token)
  grant_lease(token, reference_to(run, step), expires_at)
  redis.call('SADD', key('awaited_calls'), token)
  run.awaitedCalls = run.awaitedCalls or {}
  run.awaitedCalls[token] = step
end

-- Like `withdraw`, but it leaves an awaited call its lease.
local function withdraw_or_await(run, node, todo)
  if not precedes_clean_up(run, node) then return withdraw(run, node, todo) end
  -- The sub-workflow of a cancelled item may yet give a result.
  if node.parent and todo.child and run.cancel then ask_for_review(run, node.id) end
  if todo.status ~= 'in_progress' or todo.wait then return withdraw(run, node, todo) end
  local token = todo.attempts[#todo.attempts].token
  local expires_at = lease_expiry(token)
  cancel_children(todo)
  local attempt = end_attempt(run, node, todo, 'cancelled')
  await_call(run, node.id, token, expires_at)
  redis.call('PUBLISH', key('worker', attempt.worker), 'finish ' .. token)
  return attempt
end

local function has_awaited_call(token)
  return redis.call('SISMEMBER', key('awaited_calls'), token) == 1
end

local function stop_awaiting(run, token)
  drop_lease(token)
  redis.call('SREM', key('awaited_calls'), token)
  run.awaitedCalls[token] = nil
  if not next(run.awaitedCalls) then run.awaitedCalls = nil end
end

-- The run, todo and attempt of a token whose call is awaited.
-- A call may end after its run is fenced but before the cancel reaches its step. The step is then
-- cancelled here, so that the result is not lost.
local function awaited_attempt(token)
  local id, step = split_reference(claimed_by(token) or '/')
  local run = load_run(id)
  if not run then return nil end
  local node, todo = load_node(run, step), load_todo(run, step)
  if not has_awaited_call(token) then
    if not (is_fenced(run, step) and precedes_clean_up(run, node)) then return nil end
    set_status(run, node, todo, 'cancelled', 'cancelled', withdraw_or_await(run, node, todo))
  end
  return run, todo, todo.attempts[#todo.attempts]
end

-- True if a worker can work out the step's output from results that are already stored.
local function needs_no_call(run, node, todo)
  if not node.parent and todo.met < node.needs then return false end
  if node.each then
    local items = todo.items
    return items and items.done == items.total and items.bytes <= items.mostBytes
  elseif todo.child and not (todo.rounds and todo.rounds.isBetween) then
    return redis.call('HEXISTS', hash_of(run), 'answer:' .. todo.child) == 1
  end
  return node.computed
end

local function may_finish_without_call(run, node, todo)
  return run.cancel and todo.status == 'cancelled' and precedes_clean_up(run, node)
    and needs_no_call(run, node, todo)
end
