-- A todo's status, and its place in its queue.

-- A run that is held queues nothing. The follow-up `resume` does so later.
local function make_ready(run, node, due)
  if not run.hold then run.active = run.active + enqueue(run, node, due) end
end

local function unqueue(run, node, todo)
  run.active = run.active - dequeue(run, node)
  if node.tool then
    local name = parked_name(node.queue, reference_to(run, node.id))
    run.active = run.active - redis.call('ZREM', key('blocked', todo.limit or node.tool), name)
    if todo.limit then unpark(todo.limit) end -- It may have been the one that was let through.
  end
end

local function is_queued(run, node, todo)
  local reference = reference_to(run, node.id)
  return redis.call('ZSCORE', key('ready', node.queue), reference) or (node.tool
    and redis.call('ZSCORE', key('blocked', todo.limit or node.tool), parked_name(node.queue, reference)))
end

-- True if the todo is done, or has failed and its `onError` lets the run go on.
local function counts_as_done(todo)
  return todo.status == 'done' or todo.tolerated
end

local function todo_has_ended(todo)
  return todo.status == 'done' or todo.status == 'cancelled'
    or (todo.status == 'failed' and not todo.wait)
end

-- True if a worker has passed over it, as opposed to a person with `skip`.
local function was_not_needed(todo)
  local latest = todo.attempts and todo.attempts[#todo.attempts]
  return todo.reason == 'skipped' and latest ~= nil and latest.outcome == 'skipped'
end

local function waits_for(todo, kind)
  return todo.wait and todo.wait.kind == kind
end

-- Discards a todo's result. Its next call is a new one, with a new idempotency key.
local function discard_result(todo)
  todo.generation = (todo.generation or 0) + 1
  todo.child, todo.children, todo.rounds, todo.tolerated, todo.forced = nil, nil, nil, nil, nil
  todo.effect, todo.isUndone, todo.isRecovered, todo.revisit = nil, nil, nil, nil
end

-- Stores a todo with a new status, and adds that to the journal. `attempt` is the one that has just
-- begun or ended, if any.
local function set_status(run, node, todo, status, reason, attempt)
  todo.status, todo.reason = status, reason
  -- See sent_tasks.py. A step with an undo leaves its task alone, as the undo needs the result.
  if (status ~= 'done' or reason == 'skipped') and todo.attempts and not node.undo and todo_has_ended(todo) then
    for _, task in pairs(cjson.decode(get_field(run, 'sent:' .. node.id) or '{}')) do
      redis.call('SADD', key('unwanted_tasks', task.tool), task.id)
      redis.call('EXPIRE', key('unwanted_tasks', task.tool), 86400)
      put_field(run, 'sent:' .. node.id, nil)
    end
  end
  if node.parent then
    journal_failing_item(run, node, todo)
    if todo_has_ended(todo) then todo.isOpen = nil end
  elseif todo_has_ended(todo) and not node.undoes then
    if todo.failure then follow_up_with(run, {kind = 'failure', step = todo.failure.step}) end
    if not (counts_as_done(todo) and todo.met == node.needs) then ask_for_review(run, node.id) end
  end
  store_todo(run, node.id, todo)
  if attempt and attempt.isLook and status == 'in_progress' then return end -- It is no news.
  if not todo.isInJournal and (node.parent or node.undoes and status ~= 'failed') then return end
  local entry, wait = {
    kind = node.undoes and 'undo' or 'todo', step = node.id, status = status, reason = reason, error = todo.error,
    retries = todo.retries, crashes = todo.crashes, parent = node.parent, child = todo.child,
    tool = attempt and node.tool, attempt = attempt and #todo.attempts,
    worker = attempt and attempt.worker, outcome = attempt and attempt.outcome,
    rounds = todo.rounds and todo.rounds.done,
  }, todo.wait
  if status == 'done' then entry.done, entry.total = run.done, run.total end
  if wait then
    entry[status == 'failed' and 'nextAttemptAt' or wait.kind == 'time' and 'wakeAt' or 'expiresAt'] = wait.due
    entry.question = wait.kind == 'approval' and wait.key or nil
    entry.topic = wait.kind == 'event' and wait.key or nil
  end
  add_to_journal(run, entry)
end

local function end_attempt(run, node, todo, outcome)
  local attempt = todo.attempts[#todo.attempts]
  attempt.outcome, attempt.finishedAt = outcome, now
  drop_lease(attempt.token)
  if attempt.topic then redis.call('ZREM', key('listeners', attempt.topic), reference_to(run, node.id)) end
  if node.id ~= '$output' then
    count_time(now - attempt.startedAt, 'attempts ' .. run.workflow .. ' ' .. (node.tool or '') .. ' ' .. outcome)
  end
  run.active = run.active - 1
  return attempt
end
