-- Creating, ending, reopening and removing runs.

local end_run_if_idle -- Declared early, because ending a run may end its parent.

local function apply_outline(run, outline)
  run.size, run.total, run.result = outline.size, outline.total, outline.result
  run.notifies, run.hasCleanUps = outline.notifies, outline.hasCleanUps
end

-- An outline lists the first steps only if they are few.
local function queue_first_steps(run, outline)
  if not outline.roots then return follow_up_with(run, {kind = 'resume'}) end
  for _, root in ipairs(outline.roots) do make_ready(run, root, now) end
end

-- If the run has an `error`, no step is queued, and the caller must end the run.
local function create_run(run, outline, input, last_success)
  apply_outline(run, outline)
  run.revision, run.createdAt, run.done, run.active = 0, now, 0, 0
  loaded_runs[run.id] = run
  enter_phase(run, 'queued')
  put_field(run, 'input', input)
  if last_success then put_field(run, 'last', last_success) end
  redis.call('ZADD', key('runs'), now, run.id)
  add_to_journal(run, {kind = 'planned', version = run.version})
  run.deadline = run.deadline or outline.deadline
  list_as_live(run)
  if run.tick and not run.backfill then count_time(now - run.tick, 'ticks ' .. run.schedule) end
  if not (run.error or run.isHeld) then queue_first_steps(run, outline) end
end

local function reopen_run(run)
  run.finishedAt, run.failedStep, run.error, run.cancel, run.isAbandoned = nil, nil, nil, nil, nil
  enter_phase(run, 'active')
  list_as_live(run)
  redis.call('ZREM', key('ended'), run.id)
  add_to_journal(run, {kind = 'resumed'})
end

local function notify_parent(child)
  local parent = child.parent and load_run(child.parent)
  if not parent or has_ended(parent) then return end
  -- Otherwise SQL could get the parent's cancel, and keep a copy in which the child is still going.
  if child.checkpoint then mark_urgent(child) end
  local todo = load_todo(parent, child.parentStep)
  pass_on_usage(parent, todo, child)
  pass_on_output(parent, todo, child)
  store_todo(parent, child.parentStep, todo)
  if todo.wait then wake_if_children_ended(parent, load_node(parent, child.parentStep), todo) end
  end_run_if_idle(parent)
end

local function end_run(run, outcome)
  take_room(3)
  run.finishedAt, run.active = now, 0
  enter_phase(run, 'ended', outcome)
  add_to_journal(run, {
    kind = outcome, step = run.failedStep, error = run.error,
    createdAt = run.createdAt, done = run.done, total = run.total,
    modelCalls = run.modelCalls, inputTokens = run.inputTokens, outputTokens = run.outputTokens,
  })
  list_as_ended(run)
  count(1, 'runs ' .. run.workflow .. ' ' .. outcome)
  redis.call('PUBLISH', key('run', run.id), outcome)
  notify_parent(run)
end

-- Called after every transition. A run ends when no step is ready, running, waiting or in a back-off.
function end_run_if_idle(run)
  mark_changed(run)
  if run.active > 0 or run.followUps or run.reviews or run.isHeld then return end
  if has_ended(run) or awaits_calls(run) then return end
  if run.done == run.size and (not run.cancel or run.cancel.mayFinish) then
    run.cancel = nil
    end_run(run, 'done')
  elseif run.outcome == 'cancelled' then
    end_run(run, 'cancelled')
  else
    enter_phase(run, 'closing', 'failed')
    follow_up_with(run, {kind = 'fail'})
  end
end

-- Deletes a run's own keys.
local function remove_run(id)
  local run = load_run(id)
  if run then release_plan(run.plan) end
  loaded_runs[id] = nil
  release_values(id)
  redis.call('UNLINK', run_key('run', id), run_key('journal', id), run_key('changes', id))
  redis.call('ZREM', key('runs'), id)
end
