-- The beginning and the end of a run, and what they mean for the run that started it.

local settle -- The end of a run may end the one above it.

local function take_outline(run, outline)
  run.size, run.total, run.result = outline.size, outline.total, outline.result
  run.notifies, run.tidies = outline.notifies, outline.tidies
end

-- One that comes with an error has no step made ready, and is for the caller to end.
local function create_run(run, outline, input)
  take_outline(run, outline)
  run.status, run.revision, run.createdAt, run.done, run.active = 'pending', 0, now, 0, 0
  redis.call('HSET', key('run', run.id), 'input', input)
  redis.call('ZADD', key('runs'), now, run.id)
  record(run, {kind = 'planned', version = run.version})
  count_as_going(run)
  if run.tick and not run.backfill then count_time(now - run.tick, 'ticks ' .. run.schedule) end
  run.deadline = run.deadline or outline.deadline
  if run.deadline then redis.call('ZADD', key('deadlines'), now + run.deadline, run.id) end
  for _, root in ipairs(run.error and {} or outline.roots) do
    make_ready(run, root.id, root.queue, now)
  end
  save_run(run)
end

-- The runs that one step has delegated to (any step, if none is named) and that have not ended.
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

-- The parent gets a copy of the result, so the child can be archived like any other run.
local function hear_from(parent, todo, child)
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

-- A sub-workflow may end several times, and each time adds only what it has spent since.
local function hear_from_workflow(parent, todo, child)
  local spent, heard = {}, child.heard or {}
  count_usage(spent, child)
  for name, total in pairs(spent) do spent[name], heard[name] = total - (heard[name] or 0), total end
  count_usage(parent, spent)
  count_usage(todo, spent)
  child.heard = heard
  save_run(child)
  if child.done == child.size and todo.child == child.id then
    local output = redis.call('HGET', key('run', child.id), 'output:' .. child.result) or 'null'
    if child.status == 'done' and not is_settled(todo) then
      redis.call('HSET', key('run', parent.id), 'answer:' .. child.id, output)
    elseif todo.status ~= 'done' or todo.reason == 'skipped' then
      store_late_result(parent, child.parentStep, todo, output)
    end
  end
  store_todo(parent, child.parentStep, todo)
end

local function tell_parent(run)
  local parent = run.parent and load_run(run.parent)
  if not parent or has_ended(parent) then return end
  local todo, is_awaited = load_todo(parent, run.parentStep), false
  if run.depth then
    hear_from_workflow(parent, todo, run)
    is_awaited = todo.waitingFor == 'child' and todo.child == run.id
  else
    hear_from(parent, todo, run)
    is_awaited = todo.waitingFor == 'delegates' and #live_children(parent, run.parentStep) == 0
  end
  if is_awaited then wake(parent, load_node(parent, run.parentStep), todo) end
  settle(parent)
end

local function cancel_delegates(run)
  for _, child in ipairs(live_children(run)) do
    begin_cancel(child)
    save_run(child)
  end
end

local function end_run(run, status)
  run.status, run.finishedAt, run.active = status, now, 0
  record(run, {
    kind = status, step = run.failedStep, error = run.error,
    createdAt = run.createdAt, done = run.done, total = run.total,
    modelCalls = run.modelCalls, inputTokens = run.inputTokens, outputTokens = run.outputTokens,
  })
  save_run(run)
  redis.call('ZADD', key('ended'), now, run.id)
  count_as_ended(run)
  count(1, 'runs ' .. run.workflow .. ' ' .. status)
  redis.call('PUBLISH', key('run', run.id), status)
  cancel_delegates(run)
  tell_parent(run)
end

local function note_first_failure(run)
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

-- Saves a run after a transition, and ends it if no step is ready, running, waiting or in a
-- back-off.
function settle(run)
  local is_held_up = run.cancelFrom or has_ended(run) or awaits_calls(run)
  if run.mayTidy and not is_held_up then tidy(run) end
  if run.active > 0 or is_held_up then
    save_run(run)
  elseif run.done == run.size and (run.mayFinish or not run.cancelled) then
    run.cancelled = nil
    end_run(run, 'done')
  elseif run.cancelled or run.refused then
    end_run(run, 'cancelled')
  else
    note_first_failure(run)
    end_run(run, 'failed')
  end
end
