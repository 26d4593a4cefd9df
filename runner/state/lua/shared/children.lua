-- The child runs of a todo: its sub-workflow, or those that its agent's calls have started.

local function live_children(todo)
  local live = {}
  for _, id in ipairs(todo.children or {todo.child}) do
    local child = load_run(id)
    if child and not has_ended(child) then table.insert(live, child) end
  end
  return live
end

-- Cancels a todo's children, and returns whether any has yet to end. The parent run neither ends nor
-- starts a clean-up while its `leaving` set lists such a run.
local function cancel_children(todo)
  local live = live_children(todo)
  for _, child in ipairs(live) do
    take_room(2)
    if not child.cancel then
      begin_cancel(child)
      if child.cancel then child.cancel.mayFinish = child.awaited end
    end
    child.isAbandoned = true
    mark_urgent(child) -- It must reach SQL with the cancel of its parent.
    redis.call('SADD', run_key('leaving', child.parent), child.id)
  end
  return #live > 0
end

-- A child that is retried ends several times. Each time, only its new usage is added.
local function pass_on_usage(parent, todo, child)
  local spent, passed = {}, child.usagePassedOn or {}
  count_usage(spent, child)
  for name, total in pairs(spent) do
    spent[name], passed[name] = total - (passed[name] or 0), total
  end
  count_usage(parent, spent)
  count_usage(todo, spent)
  child.usagePassedOn = passed
end

-- Stores the result of a call that finished although its step did not end with it.
local function store_late_result(run, step, todo, output)
  put_field(run, 'late:' .. step .. ':' .. (todo.generation or 0), output)
end

-- The parent gets a copy of the output, so that the child can be archived like any other run.
local function pass_on_output(parent, todo, child)
  if child.hasUndone then return put_field(parent, 'answer:' .. child.id, nil) end
  if child.done < child.size or not (child.call or todo.child == child.id) then return end
  local output = get_field(child, 'output:' .. child.result) or 'null'
  if child.outcome == 'done' and not counts_as_done(todo) then
    put_field(parent, 'answer:' .. child.id, output)
  elseif not child.call and (todo.status ~= 'done' or todo.reason == 'skipped') then
    store_late_result(parent, child.parentStep, todo, output)
  end
end
