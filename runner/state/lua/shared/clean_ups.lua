-- Starting clean-ups (`always` steps) after a failure or a cancel. In a run with neither, they are
-- released like any other step.

local function each_node(run, visit)
  local step = load_outline(run.plan).first
  while step do
    local node = load_node(run, step)
    visit(node, load_todo(run, step))
    step = node.next
  end
end

-- Queues each clean-up once all the steps before it have ended or cannot run. Cancelled steps that
-- need no further call are finished first. This reads the whole plan, so it runs only when
-- `run.mayTidy` is set.
local function start_clean_ups(run)
  run.mayTidy = nil
  for id in pairs(run.cancelledItems or {}) do
    local node = load_node(run, id)
    if finish_without_call(run, node, load_todo(run, id)) then
      redis.call('SADD', open_key(run, node.parent), id)
    end
  end
  run.cancelledItems = nil

  local over = {}
  each_node(run, function(node, todo)
    if (over[node.id] or 0) < node.needs then return end
    if node.each and redis.call('EXISTS', open_key(run, node.id)) == 1 then return end
    if finish_without_call(run, node, todo) then return end
    local is_stuck = todo.status == 'pending' and not is_queued(run, node)
    if is_stuck and node.always then
      todo.forced = todo.met < node.needs or nil
      store_todo(run, node.id, todo)
      make_ready(run, node.id, node.queue, now)
    elseif is_stuck or todo_has_ended(todo) then
      for _, step in ipairs(node.dependents) do over[step] = (over[step] or 0) + 1 end
    end
  end)
end

-- A skip lets the steps after a failed one run after all. So each clean-up that has already run
-- ahead of them is reset, and runs again.
local function reset_clean_ups(run, step)
  if not run.troubled or run.cancelled or has_ended(run) then return end
  local behind = {[step] = true}
  each_node(run, function(node, todo)
    if not behind[node.id] then return end
    for _, dependent in ipairs(node.dependents) do behind[dependent] = true end
    if node.id == step or not todo.forced then return end
    if counts_as_done(todo) then run.done = run.done - 1 end
    while select(2, cancel_items(run, node, ITEM_BATCH)) do end
    local attempt = withdraw_or_await(run, node, todo)
    discard_result(todo)
    todo.items, todo.error, todo.attemptsForgiven = nil, nil, #(todo.attempts or {})
    set_status(run, node, todo, 'pending', 'retry', attempt)
  end)
end
