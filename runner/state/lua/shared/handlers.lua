-- What follows when a step with handlers, or with `onError: undo`, has failed for good.
--
-- A handler is a step whose `onFailure` names another. If that one is done, the handler is released
-- like any step, and a worker skips it. If it fails, the handler starts at once with a `failure`.

local function is_being_handled(run, node)
  for _, id in ipairs(node.handlers or {}) do
    local handler = load_todo(run, id)
    local is_own = handler.failure and handler.failure.step == node.id
    if is_own and (not todo_has_ended(handler) or is_being_handled(run, load_node(run, id))) then return true end
  end
  return false
end

local function is_recovered(run, node)
  for _, id in ipairs(node.handlers or {}) do
    local handler = load_todo(run, id)
    local has_worked = handler.isRecovered or (handler.status == 'done' and not was_not_needed(handler))
    if has_worked and handler.failure and handler.failure.step == node.id and load_node(run, id).recovers then
      return true
    end
  end
  return false
end

-- Once its handlers have ended, the run goes on past the failure, or is undone, or is left to fail.
local function conclude_failure(run, node, todo)
  if todo.status ~= 'failed' or todo.wait or is_being_handled(run, node) then return end
  local is_open = not (todo.tolerated or run.cancel or has_ended(run))
  if is_open and is_recovered(run, node) then
    todo.tolerated, todo.isRecovered, run.hasTolerated = true, true, true
    return store_output(run, node, todo, 'null', 'failed', todo.reason)
  elseif is_open and node.undoesRun then
    begin_cancel(run)
    run.failedStep, run.error, run.cancel.isOwn = node.id, todo.error, true
  end
  ask_for_review(run, node.id)
  if todo.failure then follow_up_with(run, {kind = 'failure', step = todo.failure.step}) end
end
