-- The changes to a todo that several scripts share.

local function make_ready(run, step, queue, due)
  redis.call('ZADD', key('ready', queue), due, run.id .. '/' .. step)
  run.active = run.active + 1
  if due <= now then want_wake_ups(queue, 1) end
end

local function unqueue(run, node)
  local reference = run.id .. '/' .. node.id
  run.active = run.active - redis.call('ZREM', key('ready', node.queue), reference)
  if node.tool then
    local name = parked_name(node.queue, reference)
    run.active = run.active - redis.call('ZREM', key('blocked', node.tool), name)
  end
end

local function is_queued(run, node)
  local reference = run.id .. '/' .. node.id
  return redis.call('ZSCORE', key('ready', node.queue), reference)
    or (node.tool and redis.call('ZSCORE', key('blocked', node.tool), parked_name(node.queue, reference)))
end

-- True if the todo is done, or has failed and its `onError` lets the run go on.
local function counts_as_done(todo)
  return todo.status == 'done' or todo.tolerated
end

local function todo_has_ended(todo)
  return todo.status == 'done' or todo.status == 'cancelled'
    or (todo.status == 'failed' and not todo.nextAttemptAt)
end

-- Discards a todo's result. Its next call is a new one, with a new idempotency key.
local function discard_result(todo)
  todo.generation = (todo.generation or 0) + 1
  todo.child, todo.rounds, todo.tolerated, todo.forced = nil, nil, nil, nil
end

-- Cancels the todo's sub-workflow, and returns whether that has yet to end. The parent run neither
-- ends nor starts a clean-up while its `leaving` set lists such a run.
local function cancel_child(todo)
  local child = todo.child and load_run(todo.child)
  if not child or has_ended(child) then return false end
  if not child.cancelled then
    begin_cancel(child)
    child.mayFinish = child.awaited
    save_run(child)
  end
  redis.call('SADD', key('leaving', child.parent), child.id)
  return true
end

-- Stores a todo with a new status, and adds that to the journal. `attempt` is the one that has just
-- begun or ended, if any.
local function set_status(run, node, todo, status, reason, attempt)
  todo.status, todo.reason = status, reason
  if node.parent then
    journal_failing_item(run, node, todo)
  elseif (run.tidies or run.troubled) and todo_has_ended(todo) then
    run.troubled = run.troubled or not counts_as_done(todo) or nil
    run.mayTidy = run.troubled
  end
  store_todo(run, node.id, todo)
  if node.parent and not todo.told then return end
  add_to_journal(run, {
    kind = 'todo', step = node.id, status = status, reason = reason, error = todo.error,
    retries = todo.retries, crashes = todo.crashes, nextAttemptAt = todo.nextAttemptAt,
    tool = attempt and node.tool, attempt = attempt and #todo.attempts,
    worker = attempt and attempt.worker, outcome = attempt and attempt.outcome,
    question = todo.question, expiresAt = todo.expiresAt, parent = node.parent,
    wakeAt = todo.wakeAt, child = todo.child,
    done = run.done, total = run.total,
  })
end

local function split_reference(reference)
  return string.match(reference, '^([^/]*)/(.*)$')
end

local function claimed_by(token)
  return redis.call('HGET', key('claims', worker_of(token)), token)
end

local function drop_lease(token)
  redis.call('ZREM', key('leases'), token)
  redis.call('HDEL', key('claims', worker_of(token)), token)
end

local function end_attempt(run, node, todo, outcome)
  local attempt = todo.attempts[#todo.attempts]
  attempt.outcome, attempt.finishedAt = outcome, now
  drop_lease(attempt.token)
  if node.id ~= '$output' then
    count_time(now - attempt.startedAt, 'attempts ' .. run.workflow .. ' ' .. (node.tool or '') .. ' ' .. outcome)
  end
  run.active = run.active - 1
  return attempt
end

-- Reports a question for this run and for all runs above it, so that their followers see it too.
local function report_question(run, step, question, attempt)
  queue_notice_cause(run, 'approval', {step = step, question = question, attempt = attempt})
  local above = run.depth and load_run(run.parent)
  while above and not has_ended(above) do
    add_to_journal(above, {
      kind = 'child_asks', asker = run.id, step = step, question = question, attempt = attempt,
    })
    queue_notice_cause(above, 'approval', {
      asker = run.id, step = step, question = question, attempt = attempt,
    })
    above = above.depth and load_run(above.parent)
  end
end

local function count_wait(run, cause, change)
  run.active, run.waiting = run.active + change, (run.waiting or 0) + change
  local counter = ({approval = 'asking', items = 'gathering'})[cause]
  if counter then run[counter] = math.max((run[counter] or 0) + change, 0) end
end

-- A step that waits for a person, a time, its items or other runs is in progress, but has no lease.
-- To wait for a time, it goes into its queue with that time as its score.
local function begin_waiting(run, node, todo, cause, question, attempt)
  todo.waitingFor, todo.question = cause, question
  count_wait(run, cause, 1)
  local reference = run.id .. '/' .. node.id
  if cause == 'approval' then
    redis.call('ZADD', key('approvals'), now, reference)
    local digest = redis.sha1hex(question)
    todo.superseded = todo.superseded or (todo.unanswered or digest) ~= digest or nil
    todo.unanswered = digest
    report_question(run, node.id, question, #todo.attempts)
  elseif cause == 'timer' then
    redis.call('ZADD', key('ready', node.queue), todo.wakeAt, reference)
    if todo.wakeAt <= now then want_wake_ups(node.queue, 1) end
  end
  if todo.expiresAt then redis.call('ZADD', key('expiries'), todo.expiresAt, reference) end
  set_status(run, node, todo, 'in_progress', 'waiting', attempt)
end

local function end_waiting(run, node, todo)
  local reference = run.id .. '/' .. node.id
  if todo.waitingFor == 'timer' then redis.call('ZREM', key('ready', node.queue), reference) end
  count_wait(run, todo.waitingFor, -1)
  todo.waitingFor, todo.question, todo.expiresAt, todo.wakeAt = nil, nil, nil, nil
  redis.call('ZREM', key('approvals'), reference)
  redis.call('ZREM', key('expiries'), reference)
end

local function wake(run, node, todo)
  end_waiting(run, node, todo)
  make_ready(run, node.id, node.queue, now)
  set_status(run, node, todo, 'pending', 'woken')
end

-- Takes a step away from its worker, its wait or its queue. Returns the attempt that it ended, if
-- any.
local function withdraw(run, node, todo)
  todo.nextAttemptAt = nil
  cancel_child(todo)
  if todo.waitingFor then
    end_waiting(run, node, todo)
  elseif todo.status == 'in_progress' then
    local attempt = end_attempt(run, node, todo, 'cancelled')
    redis.call('PUBLISH', key('worker', attempt.worker), attempt.token)
    return attempt
  end
  unqueue(run, node)
  return nil
end

-- Lets a slot go straight on to a step that its commit has released, without using the queue.
-- commit.lua sets `run` to allow that, and then finds the chosen `node` and `todo` here.
local reserved = {}

local function reserve_for_slot(run, node, todo)
  if reserved.run ~= run or node.queue ~= request.queue or limit_of(node.tool) then return false end
  reserved = {node = node, todo = todo}
  run.active = run.active + 1
  return true
end

-- True while a cancelled call, or a cancelled sub-workflow, has yet to end.
local function awaits_calls(run)
  return run.lingering or (run.pins and redis.call('EXISTS', key('leaving', run.id)) == 1)
end

-- Counts a done step towards the needs of its dependents, and queues those that are now ready. A
-- dependent may be done already, if it was skipped early or kept from another version. Its own
-- dependents are then released only now, so that the steps still run in order.
local function release_dependents(run, node)
  local passed = {node}
  while #passed > 0 do
    for _, step in ipairs(table.remove(passed).dependents) do
      local dependent, todo = load_node(run, step), load_todo(run, step)
      todo.met = todo.met + 1
      local is_free = todo.met == dependent.needs
      if is_free and counts_as_done(todo) then table.insert(passed, dependent) end
      -- A cancelled step, or a clean-up that has run ahead of its needs, waits for `retry`.
      local is_ready = is_free
        and not (counts_as_done(todo) or todo.status == 'cancelled' or todo.forced)
      if is_ready and dependent.always and awaits_calls(run) then
        is_ready, run.troubled, run.mayTidy = false, true, true -- See `start_clean_ups`.
      end
      if not (is_ready and reserve_for_slot(run, dependent, todo)) then
        store_todo(run, step, todo)
        if is_ready then make_ready(run, step, dependent.queue, now) end
      end
    end
  end
end

local function store_output(run, node, todo, output, status, reason, attempt)
  redis.call('HSET', key('run', run.id), 'output:' .. node.id, output)
  run.done = run.done + (node.parent and 0 or 1)
  set_status(run, node, todo, status, reason, attempt)
  if node.parent then return end
  if todo.met == node.needs and not has_ended(run) then release_dependents(run, node) end
end

local function complete(run, node, todo, output, reason, attempt)
  todo.error = nil
  if todo.child and reason ~= 'skipped' then
    redis.call('HDEL', key('run', run.id), 'answer:' .. todo.child)
  end
  store_output(run, node, todo, output, 'done', reason, attempt)
end

local function fail_for_good(run, node, todo, reason, attempt)
  cancel_child(todo)
  todo.tolerated = node.tolerates
  if node.tolerates then
    run.hasTolerated = true
    store_output(run, node, todo, 'null', 'failed', reason, attempt)
  else
    set_status(run, node, todo, 'failed', reason, attempt)
  end
end

-- Counts an attempt that died with its process, and runs the step again if the budget allows.
local function count_crash(run, node, todo, attempt, cause)
  todo.crashes = todo.crashes + 1
  if todo.crashes - (todo.crashesForgiven or 0) < request.crashBudget then
    todo.error = cause
    make_ready(run, node.id, node.queue, attempt.startedAt)
    set_status(run, node, todo, 'pending', 'worker_lost', attempt)
  else
    todo.error = cause .. '; that is ' .. request.crashBudget
      .. ' crashes, the most that BRIEFRUN_CRASH_BUDGET allows'
    fail_for_good(run, node, todo, 'crash_budget', attempt)
  end
end
