-- A todo has at most one wait, `{kind, key, due}`. snapshot.py lists the kinds.
--
-- A todo that is in progress and waits has no lease, and its run counts it in `waits`. A back-off and
-- the wait for a permit are different: the todo stays failed or pending, and counts as queued.

-- Reports a question for this run and for all runs above it, so that their followers see it too.
local function report_question(run, step, question, attempt)
  queue_notice_cause(run, 'approval', {step = step, question = question, attempt = attempt})
  local above = run.parent and load_run(run.parent)
  while above and not has_ended(above) do
    add_to_journal(above, {
      kind = 'child_asks', asker = run.id, step = step, question = question, attempt = attempt,
    })
    queue_notice_cause(above, 'approval', {
      asker = run.id, step = step, question = question, attempt = attempt,
    })
    above = above.parent and load_run(above.parent)
  end
end

local function count_wait(run, kind, change)
  local waits = run.waits or {}
  local total = (waits[kind] or 0) + change
  waits[kind] = total > 0 and total or nil
  run.active, run.waits = run.active + change, next(waits) and waits or nil
end

-- To wait for a time, a step goes into its queue with that time as its score.
local function list_wait(run, node, wait, since)
  local reference = reference_to(run, node.id)
  if wait.kind == 'approval' then redis.call('ZADD', key('approvals'), since, reference) end
  if wait.kind == 'event' then redis.call('ZADD', key('listeners', wait.key), wait.after, reference) end
  if wait.kind == 'time' then
    set_timer(node.queue, reference, wait.due)
  elseif wait.due then
    redis.call('ZADD', key('expiries'), wait.due, reference)
  end
end

local function begin_waiting(run, node, todo, wait, attempt)
  todo.wait = wait
  count_wait(run, wait.kind, 1)
  list_wait(run, node, wait, now)
  if wait.kind == 'approval' then
    local digest = redis.sha1hex(wait.key)
    todo.superseded = todo.superseded or (todo.unanswered or digest) ~= digest or nil
    todo.unanswered = digest
    report_question(run, node.id, wait.key, #todo.attempts)
  end
  set_status(run, node, todo, 'in_progress', 'waiting', attempt)
end

local function end_waiting(run, node, todo)
  local reference = reference_to(run, node.id)
  if todo.wait.kind == 'time' then dequeue(run, node) end
  if todo.wait.kind == 'event' then redis.call('ZREM', key('listeners', todo.wait.key), reference) end
  count_wait(run, todo.wait.kind, -1)
  todo.wait = nil
  redis.call('ZREM', key('approvals'), reference)
  redis.call('ZREM', key('expiries'), reference)
end

local function wake(run, node, todo)
  end_waiting(run, node, todo)
  make_ready(run, node, now)
  set_status(run, node, todo, 'pending', 'woken')
end

local function wake_if_children_ended(run, node, todo)
  if waits_for(todo, 'child') and #live_children(todo) == 0 then wake(run, node, todo) end
end

-- Has a step that waits for an event, or is about to, look for one again.
local function alert_listener(run, node, todo)
  if waits_for(todo, 'event') then return wake(run, node, todo) end
  todo.attempts[#todo.attempts].isAlerted = true
  store_todo(run, node.id, todo)
end

-- Takes a step away from its worker, its wait or its queue. Returns the attempt that it ended, if
-- any.
local function withdraw(run, node, todo)
  cancel_children(todo)
  if todo.status == 'in_progress' and todo.wait then
    end_waiting(run, node, todo)
  elseif todo.status == 'in_progress' then
    local attempt = end_attempt(run, node, todo, 'cancelled')
    redis.call('PUBLISH', key('worker', attempt.worker), attempt.token)
    return attempt
  end
  todo.wait = nil
  unqueue(run, node, todo)
  return nil
end
