-- The stack of a run's effects: the steps and items that have begun, and that can be undone.
--
-- `run.effects` is its height, and the field `effect:<n>` names a todo. That entry counts only
-- while the todo's own `effect` is n.

-- Puts a todo on top of the stack. The caller stores the todo.
local function note_effect(run, step, todo)
  if todo.effect and todo.effect == run.effects then return end
  if todo.effect then put_field(run, 'effect:' .. todo.effect, nil) end
  run.effects = (run.effects or 0) + 1
  todo.effect = run.effects
  put_field(run, 'effect:' .. run.effects, step)
  if run.outcome == 'cancelled' then want_undo(run) end
end

local function pop_effect(run)
  put_field(run, 'effect:' .. run.effects, nil)
  run.effects = run.effects > 1 and run.effects - 1 or nil
end

-- The step on top of the stack, with its todo. Nothing if that entry no longer counts.
local function top_effect(run)
  local step = get_field(run, 'effect:' .. run.effects)
  local todo = step and load_todo(run, step)
  if not todo or todo.effect ~= run.effects then return nil end
  local node = load_node(run, step) -- Another version may lack it.
  local items = node and node.parent and load_todo(run, node.parent).items
  if not node or node.parent and not (items and items.edition == todo.edition) then return nil end
  return step, todo
end
