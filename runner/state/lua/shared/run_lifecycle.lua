-- Creating and ending runs, and passing a child run's result to its parent.

local save_or_end_run -- Declared early, because ending a run may end its parent.

local function apply_outline(run, outline)
  run.size, run.total, run.result = outline.size, outline.total, outline.result
  run.notifies, run.tidies = outline.notifies, outline.tidies
end

-- If the run has an `error`, no step is queued, and the caller must end the run.
local function create_run(run, outline, input)
  apply_outline(run, outline)
  run.status, run.revision, run.createdAt, run.done, run.active = 'pending', 0, now, 0, 0
  redis.call('HSET', key('run', run.id), 'input', input)
  redis.call('ZADD', key('runs'), now, run.id)
  add_to_journal(run, {kind = 'planned', version = run.version})
  list_as_live(run)
  if run.tick and not run.backfill then count_time(now - run.tick, 'ticks ' .. run.schedule) end
  run.deadline = run.deadline or outline.deadline
  if run.deadline then redis.call('ZADD', key('deadlines'), now + run.deadline, run.id) end
  for _, root in ipairs(run.error and {} or outline.roots) do
    make_ready(run, root.id, root.queue, now)
  end
  save_run(run)
end

-- The unfinished runs that a step has delegated to. With no `step`, those of all steps.
local function live_children(run, step)
  local live = {}
  for _, id in ipairs(run.children or {}) do
    local child = load_run(id)
    if child and not has_ended(child) and child.parentStep == (step or child.parentStep) then
      table.insert(live, child)
    end
  end
  return live
end

-- The parent gets a copy of the result, so that the child can be archived like any other run.
local function copy_delegate_result(parent, todo, child)
  local hash = key('run', parent.id)
  local reason = child.failedStep and load_todo(child, child.failedStep).reason
  local outcome = cjson.encode({status = child.status, error = child.error, reason = reason})
  if redis.call('HSETNX', hash, 'outcome:' .. child.id, outcome) == 1 then
    local output = redis.call('HGET', key('run', child.id), 'output:' .. child.result)
    redis.call('HSET', hash, 'answer:' .. child.id, output or 'null')
    count_usage(parent, child)
    count_usage(todo, child)
    store_todo(parent, child.parentStep, todo)
  end
end

-- A sub-workflow that is retried ends several times. Each time, only its new usage is added.
local function copy_sub_workflow_result(parent, todo, child)
  local spent, counted = {}, child.heard or {}
  count_usage(spent, child)
  for name, total in pairs(spent) do
    spent[name], counted[name] = total - (counted[name] or 0), total
  end
  count_usage(parent, spent)
  count_usage(todo, spent)
  child.heard = counted
  save_run(child)
  if child.done == child.size and todo.child == child.id then
    local output = redis.call('HGET', key('run', child.id), 'output:' .. child.result) or 'null'
    if child.status == 'done' and not counts_as_done(todo) then
      redis.call('HSET', key('run', parent.id), 'answer:' .. child.id, output)
    elseif todo.status ~= 'done' or todo.reason == 'skipped' then
      store_late_result(parent, child.parentStep, todo, output)
    end
  end
  store_todo(parent, child.parentStep, todo)
end

local function notify_parent(run)
  local parent = run.parent and load_run(run.parent)
  if not parent or has_ended(parent) then return end
  local todo = load_todo(parent, run.parentStep)
  local should_wake
  if run.depth then
    copy_sub_workflow_result(parent, todo, run)
    should_wake = todo.waitingFor == 'child' and todo.child == run.id
  else
    copy_delegate_result(parent, todo, run)
    should_wake = todo.waitingFor == 'delegates' and #live_children(parent, run.parentStep) == 0
  end
  if should_wake then wake(parent, load_node(parent, run.parentStep), todo) end
  save_or_end_run(parent)
end

local function cancel_delegates(run)
  for _, child in ipairs(live_children(run)) do
    begin_cancel(child)
    save_run(child)
  end
end

local function end_run(run, status)
  run.status, run.finishedAt, run.active = status, now, 0
  add_to_journal(run, {
    kind = status, step = run.failedStep, error = run.error,
    createdAt = run.createdAt, done = run.done, total = run.total,
    modelCalls = run.modelCalls, inputTokens = run.inputTokens, outputTokens = run.outputTokens,
  })
  save_run(run)
  redis.call('ZADD', key('ended'), now, run.id)
  list_as_ended(run)
  count(1, 'runs ' .. run.workflow .. ' ' .. status)
  redis.call('PUBLISH', key('run', run.id), status)
  cancel_delegates(run)
  notify_parent(run)
end

local function record_first_failure(run)
  local step = load_outline(run.plan).first
  while step do
    local todo = load_todo(run, step)
    if todo.status == 'failed' and not todo.tolerated then
      run.failedStep, run.error = step, todo.error
      return
    end
    step = load_node(run, step).next
  end
end

-- Saves a run after a transition. Ends it if no step is ready, running, waiting or in a back-off.
function save_or_end_run(run)
  local is_blocked = run.cancelFrom or has_ended(run) or awaits_calls(run)
  if run.mayTidy and not is_blocked then start_clean_ups(run) end
  if run.active > 0 or is_blocked then
    save_run(run)
  elseif run.done == run.size and (run.mayFinish or not run.cancelled) then
    run.cancelled = nil
    end_run(run, 'done')
  elseif run.cancelled or run.refused then
    end_run(run, 'cancelled')
  else
    record_first_failure(run)
    end_run(run, 'failed')
  end
end
