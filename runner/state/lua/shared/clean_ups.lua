-- Starting clean-ups (`always` steps) after a failure or a cancel. In a run with neither, they are
-- released like any other step.
--
-- A step is "given up" once all its needs are met or given up, and it has ended or can never run.
-- Its dependents then count it in `unmet`. A clean-up starts when `met` and `unmet` add up to its
-- needs. So each step is passed over once, however long the run is.

local function count_unmet_need(run, node, todo)
  todo.unmet = (todo.unmet or 0) + 1
  store_todo(run, node.id, todo)
  if todo.met + todo.unmet == node.needs then ask_for_review(run, node.id) end
end

local function finish_without_call(run, node, todo)
  if node.parent then open_item(run, node.parent, node.id, todo) end
  make_ready(run, node, now)
  set_status(run, node, todo, 'pending', 'woken')
end

-- Starts a step or gives it up, if that is now due. It is safe to do at any time, and twice.
local function review(run, node, todo)
  if not node.parent then
    if todo.isGivenUp or todo.met + (todo.unmet or 0) < node.needs then return end
    if counts_as_done(todo) and todo.met == node.needs then return end
    if (todo.failure and not todo_has_ended(todo)) or is_being_handled(run, node) then return end
    if node.each and redis.call('EXISTS', open_key(run, node.id)) == 1 then return end
  end
  if may_finish_without_call(run, node, todo) then return finish_without_call(run, node, todo) end
  if node.parent then return end
  if todo.status == 'pending' and node.always then
    if is_queued(run, node, todo) then return end
    todo.forced = todo.met < node.needs or nil
    store_todo(run, node.id, todo)
    make_ready(run, node, now)
  elseif todo_has_ended(todo) or todo.unmet and todo.status == 'pending' then
    todo.isGivenUp = true
    store_todo(run, node.id, todo)
    follow_up_with(run, {kind = 'give_up', step = node.id})
  end
end

-- A skip lets the steps after a failed one run after all. So a clean-up that has already run ahead
-- of them is reset, and runs again.
local function count_revived_need(run, node, todo)
  local starts_over = todo.forced and not run.cancel
  if starts_over and not stop_items(run, node, todo) then return 'again' end
  todo.unmet = todo.unmet > 1 and todo.unmet - 1 or nil
  revive(run, node, todo)
  if not starts_over then return store_todo(run, node.id, todo) end
  if counts_as_done(todo) then run.done = run.done - 1 end
  local attempt = withdraw_or_await(run, node, todo)
  discard_result(todo)
  todo.items, todo.error, todo.attemptsForgiven = nil, nil, #(todo.attempts or {})
  set_status(run, node, todo, 'pending', 'retry', attempt)
end
