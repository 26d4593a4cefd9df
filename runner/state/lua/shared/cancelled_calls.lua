-- Calls that are under way when their step is cancelled or skipped, and that a clean-up follows.
--
-- The step ends at once, but the call is "awaited": its token keeps its lease until the worker says
-- how the call ended, or is lost. Until then no clean-up starts, and the run does not end.
-- What the call returned is stored. If that leaves a cancelled step with nothing to do but work out
-- its output, the step is queued once more for that.
-- finished_calls.py shows a clean-up the results of a step that still has no output.

local function precedes_clean_up(run, node)
  if run.cancelAll then return false end
  return run.awaited or (run.tidies and not node.unawaited)
end

-- Like `withdraw`, but it leaves an awaited call its lease.
local function withdraw_or_await(run, node, todo)
  if not precedes_clean_up(run, node) then return withdraw(run, node, todo) end
  if node.parent and todo.child and run.cancelFrom then
    run.cancelledItems = run.cancelledItems or {}
    run.cancelledItems[node.id] = true
  end
  if todo.status ~= 'in_progress' or todo.waitingFor then return withdraw(run, node, todo) end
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

local function has_awaited_call(token)
  return redis.call('SISMEMBER', key('lingering'), token) == 1
end

local function stop_awaiting(run, token)
  drop_lease(token)
  redis.call('SREM', key('lingering'), token)
  run.lingering[token] = nil
  if not next(run.lingering) then run.lingering = nil end
end

-- The run, todo and attempt of a token whose call is awaited.
-- A call may end after its run is fenced but before cancel.lua reaches its step. The step is then
-- cancelled here, so that the result is not lost.
local function awaited_attempt(token)
  local id, step = split_reference(claimed_by(token) or '/')
  local run = load_run(id)
  if not run then return nil end
  local node, todo = load_node(run, step), load_todo(run, step)
  if not has_awaited_call(token) then
    if not (is_fenced(run, step) and precedes_clean_up(run, node)) then return nil end
    set_status(run, node, todo, 'cancelled', 'cancelled', withdraw_or_await(run, node, todo))
    save_run(run)
  end
  return run, todo, todo.attempts[#todo.attempts]
end

-- Stores the result of a call that finished although its step did not end with it.
local function store_late_result(run, step, todo, output)
  redis.call('HSET', key('run', run.id), 'late:' .. step .. ':' .. (todo.generation or 0), output)
end

-- True if a worker can work out the step's output from results that are already stored.
local function needs_no_call(run, node, todo)
  if not node.parent and todo.met < node.needs then return false end
  if node.each then
    local items = todo.items
    return items and items.done == items.total and items.bytes <= items.mostBytes
  elseif todo.child and not (todo.rounds and todo.rounds.isBetween) then
    return redis.call('HEXISTS', key('run', run.id), 'answer:' .. todo.child) == 1
  end
  return node.computed
end

-- Queues a cancelled step or item again if it needs no further call. Returns whether it did.
local function finish_without_call(run, node, todo)
  local may_finish = run.cancelled and todo.status == 'cancelled' and precedes_clean_up(run, node)
  if not (may_finish and needs_no_call(run, node, todo)) then return false end
  make_ready(run, node.id, node.queue, now)
  set_status(run, node, todo, 'pending', 'woken')
  return true
end
