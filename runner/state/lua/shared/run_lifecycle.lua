-- Creating, ending, reopening and removing runs.

local end_run_if_idle -- Declared early, because ending a run may end its parent.

local function apply_outline(run, outline)
  run.size, run.total, run.result = outline.size, outline.total, outline.result
  run.notifies, run.hasCleanUps = outline.notifies, outline.hasCleanUps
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
  run.priority, run.deadline = run.priority or outline.priority, run.deadline or outline.deadline
  list_as_live(run)
  if run.tick and not run.backfill then count_time(now - run.tick, 'ticks ' .. run.schedule) end
  if not (run.error or run.hold) then pass_hold(run, outline) end
end

local function reopen_run(run)
  run.finishedAt, run.failedStep, run.error, run.cancel, run.isAbandoned = nil, nil, nil, nil, nil
  run.resumes = (run.resumes or 0) + 1
  enter_phase(run, 'active')
  list_as_live(run)
  redis.call('ZREM', key('ended'), run.id)
  add_to_journal(run, {kind = 'resumed'})
  if needs_turn(run) then ask_for_turn(run) end
end

local function move_to_plan(run, plan, version)
  if plan ~= run.plan then
    use_plan(plan, 1)
    release_plan(run.plan)
  end
  run.plan, run.version = plan, version
end

local function reopen_to_undo(run)
  reopen_run(run)
  begin_cancel(run)
  run.cancel.isOwn = true
end

-- False if a run is the item of a block, and Redis lacks a run above it.
local function has_all_above(run)
  local parent = run.place and load_run(run.parent)
  return not run.place or (parent ~= nil and has_all_above(parent))
end

local function note_effect_of_child(parent, todo, child)
  if todo.child == child.id and type(parent.undoing) ~= 'string' then note_effect(parent, child.parentStep, todo) end
end

-- Reopens a run to go on with its steps. If it is a failed item of a block, the block goes on too.
local function resume_run(run)
  local had_undone, parent = run.hasUndone, run.parent and load_run(run.parent)
  run.hasUndone = nil
  reopen_run(run)
  if not parent or parent.cancel or parent.hasUndone then return end
  local node, item = load_node(parent, run.parentStep), load_todo(parent, run.parentStep)
  if had_undone then
    note_effect_of_child(parent, item, run)
    store_todo(parent, run.parentStep, item)
    mark_urgent(parent)
  end
  if not run.place then return end
  local block = load_todo(parent, node.parent)
  if item.child ~= run.id or item.status ~= 'failed' or item.wait or item.tolerated then return end
  if not (waits_for(block, 'items') and node.index < block.items.cursor)
    and not (block.reason == 'items_failed' and not block.tolerated) then return end
  if has_ended(parent) then resume_run(parent) end
  reopen_item(parent, node, item)
  mark_urgent(parent)
end

local function notify_parent(child)
  local parent = child.parent and load_run(child.parent)
  if not parent or has_ended(parent) then return end
  -- Otherwise SQL could get the parent's cancel, and keep a copy in which the child is still going.
  if child.checkpoint then mark_urgent(child) end
  local todo = load_todo(parent, child.parentStep)
  pass_on_usage(parent, todo, child)
  pass_on_output(parent, todo, child)
  if child.effects then note_effect_of_child(parent, todo, child) end
  store_todo(parent, child.parentStep, todo)
  local waiting = child.parentStep .. (parent.undoing == child.parentStep and '.undo' or '')
  todo = load_todo(parent, waiting)
  if todo.wait then wake_if_children_ended(parent, load_node(parent, waiting), todo) end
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
  if run.turn then end_turn(run) end
  count(1, 'runs ' .. run.workflow .. ' ' .. outcome)
  redis.call('PUBLISH', key('run', run.id), outcome)
  notify_parent(run)
end

-- Called after every transition. A run ends when no step is ready, running, waiting or in a back-off.
function end_run_if_idle(run)
  mark_changed(run)
  if run.active > 0 or run.followUps or run.hold or has_ended(run) or awaits_calls(run) then return end
  local is_done = run.done == run.size and not run.hasUndone and (not run.cancel or run.cancel.mayFinish)
  if run.undoing and not is_done and undo_next(run) then return end
  run.undoing = nil
  if run.reviews then return end
  if is_done then
    run.cancel = nil
    end_run(run, 'done')
  elseif run.outcome == 'cancelled' then
    end_run(run, run.failedStep and 'failed' or 'cancelled')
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
