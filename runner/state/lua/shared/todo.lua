-- The moves of a todo that more than one transition makes.

local function make_ready(run, step, queue, due)
  redis.call('ZADD', key('ready', queue), due, run.id .. '/' .. step)
  run.active = run.active + 1
  if due <= now then want_wake_ups(queue, 1) end
end

local function unqueue(run, node)
  run.active = run.active - redis.call('ZREM', key('ready', node.queue), run.id .. '/' .. node.id)
end

-- Stores a todo in its new state, with the journal entry that tells of it.
-- `attempt` is the one that has just begun or ended, if any.
local function move(run, node, todo, status, reason, attempt)
  todo.status, todo.reason = status, reason
  if node.parent then tell_if_troubled(run, node, todo) end
  store_todo(run, node.id, todo)
  if node.parent and not todo.told then return end
  record(run, {
    kind = 'todo', step = node.id, status = status, reason = reason, error = todo.error,
    retries = todo.retries, crashes = todo.crashes, nextAttemptAt = todo.nextAttemptAt,
    tool = attempt and node.tool, attempt = attempt and #todo.attempts,
    worker = attempt and attempt.worker, outcome = attempt and attempt.outcome,
    question = todo.question, expiresAt = todo.expiresAt, parent = node.parent,
    done = run.done, total = run.total,
  })
end

local function worker_of(token)
  return string.match(token, '^(.*):')
end

local function drop_lease(token)
  redis.call('ZREM', key('leases'), token)
  redis.call('HDEL', key('claims', worker_of(token)), token)
end

local function end_attempt(run, todo, outcome)
  local attempt = todo.attempts[#todo.attempts]
  attempt.outcome, attempt.finishedAt = outcome, now
  drop_lease(attempt.token)
  run.active = run.active - 1
  return attempt
end

-- A step that waits, for a person, its items or other runs, is in progress but has no lease.
local function begin_waiting(run, node, todo, cause, question, attempt)
  todo.waitingFor, todo.question = cause, question
  run.active, run.waiting = run.active + 1, (run.waiting or 0) + 1
  local reference = run.id .. '/' .. node.id
  if cause == 'approval' then
    run.asking = (run.asking or 0) + 1
    redis.call('ZADD', key('approvals'), now, reference)
    tell_watchers(run, 'approval', {step = node.id, question = question})
  end
  if todo.expiresAt then redis.call('ZADD', key('expiries'), todo.expiresAt, reference) end
  move(run, node, todo, 'in_progress', 'waiting', attempt)
end

local function end_waiting(run, node, todo)
  if todo.waitingFor == 'approval' then run.asking = math.max((run.asking or 0) - 1, 0) end
  todo.waitingFor, todo.question, todo.expiresAt = nil, nil, nil
  run.active, run.waiting = run.active - 1, run.waiting - 1
  redis.call('ZREM', key('approvals'), run.id .. '/' .. node.id)
  redis.call('ZREM', key('expiries'), run.id .. '/' .. node.id)
end

local function wake(run, node, todo)
  end_waiting(run, node, todo)
  make_ready(run, node.id, node.queue, now)
  move(run, node, todo, 'pending', 'woken')
end

-- Takes a step away from its worker, its wait or its queue. Returns the attempt that this ended.
local function withdraw(run, node, todo)
  todo.nextAttemptAt = nil
  if todo.waitingFor then
    end_waiting(run, node, todo)
  elseif todo.status == 'in_progress' then
    local attempt = end_attempt(run, todo, 'cancelled')
    redis.call('PUBLISH', key('worker', attempt.worker), attempt.token)
    return attempt
  end
  unqueue(run, node)
  return nil
end

-- Tells the dependents of a done step. One that is done already (skipped ahead of time, or kept
-- from another version) passes the word on, so that the order of the rest still holds.
local function release_dependents(run, node)
  local passed = {node}
  while #passed > 0 do
    for _, step in ipairs(table.remove(passed).dependents) do
      local dependent, todo = load_node(run, step), load_todo(run, step)
      todo.met = todo.met + 1
      store_todo(run, step, todo)
      if todo.met == dependent.needs then
        if todo.status == 'done' then
          table.insert(passed, dependent)
        elseif todo.status ~= 'cancelled' then -- After a refusal, it waits for `retry`.
          make_ready(run, step, dependent.queue, now)
        end
      end
    end
  end
end

local function complete(run, node, todo, output, reason, attempt)
  redis.call('HSET', key('run', run.id), 'output:' .. node.id, output)
  run.done, todo.error = run.done + (node.parent and 0 or 1), nil
  move(run, node, todo, 'done', reason, attempt)
  if node.parent then return end
  if todo.met == node.needs and not has_ended(run) then release_dependents(run, node) end
end

-- Counts an attempt that died with its process, and runs the step again if the budget allows.
local function count_crash(run, node, todo, attempt, cause)
  todo.crashes = todo.crashes + 1
  if todo.crashes - (todo.crashesForgiven or 0) < request.crashBudget then
    todo.error = cause
    make_ready(run, node.id, node.queue, attempt.startedAt)
    move(run, node, todo, 'pending', 'worker_lost', attempt)
  else
    todo.error = cause .. '; that is ' .. request.crashBudget
      .. ' crashes, the most that BRIEFRUN_CRASH_BUDGET allows'
    move(run, node, todo, 'failed', 'crash_budget', attempt)
  end
end
