-- Undoing a run's effects one at a time, newest first, once nothing else in it is going.
--
-- Each undo is a todo, `<step>.undo`. `run.undoing` is true while undos are due, and names the step
-- while its undo is under way. An undo that fails for good stops the rest, and fails the run.

local function begin_undo(run, step, todo)
  local node = load_node(run, step .. '.undo')
  local undo = load_todo(run, node.id)
  local attempts = #(undo.attempts or {})
  if undo.status == 'done' then -- The step has been done anew since.
    discard_result(undo)
    undo.attemptsCleared, undo.isInsistedOn = attempts, nil
  end
  undo.attemptsForgiven, undo.crashesForgiven, undo.error = attempts, undo.crashes, nil
  undo.child, undo.isInJournal = todo.child, todo.edition == nil or todo.isInJournal
  if run.failedStep == node.id then run.failedStep, run.error = nil, nil end
  run.undoing, run.hasUndone = step, true
  make_ready(run, node, now)
  set_status(run, node, undo, 'pending', attempts > 0 and 'retry' or nil)
end

-- Returns false if there is nothing more to undo, or if an undo has failed.
local function undo_next(run)
  while run.effects do
    if not take_room(1) then
      follow_up_with(run, {kind = 'go_on'})
      return true
    end
    local step, todo = top_effect(run)
    if step and run.undoing ~= step then
      begin_undo(run, step, todo)
      return true
    elseif step then
      local undo = load_todo(run, step .. '.undo')
      if undo.status ~= 'done' then
        run.failedStep, run.error = step .. '.undo', undo.error
        return false
      end
      todo.effect, todo.isUndone, run.undoing = nil, not was_not_needed(undo) or nil, true
      store_todo(run, step, todo)
    end
    pop_effect(run)
  end
  return false
end
