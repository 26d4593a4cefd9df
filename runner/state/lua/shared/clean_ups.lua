-- `always` steps after a failure or a cancel. Until then they are released like any other.

local function each_node(run, visit)
  local step = load_outline(run.plan).first
  while step do
    local node = load_node(run, step)
    visit(node, load_todo(run, step))
    step = node.next
  end
end

-- Makes each ready once all before it have ended or cannot run. It goes through the whole plan, so
-- it is done only in a run that has such steps and has met trouble, and only when a step ends.
local function tidy(run)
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
    elseif is_stuck or is_over(todo) then
      for _, step in ipairs(node.dependents) do over[step] = (over[step] or 0) + 1 end
    end
  end)
end

-- A step is to pass after all, so each clean-up behind it that did not wait for that runs again.
local function untidy(run, step)
  if not run.troubled or run.cancelled or has_ended(run) then return end
  local behind = {[step] = true}
  each_node(run, function(node, todo)
    if not behind[node.id] then return end
    for _, dependent in ipairs(node.dependents) do behind[dependent] = true end
    if node.id == step or not todo.forced then return end
    if is_settled(todo) then run.done = run.done - 1 end
    while select(2, cancel_items(run, node, ITEM_BATCH, withdraw_or_await)) do end
    local attempt = withdraw_or_await(run, node, todo)
    begin_anew(todo)
    todo.items, todo.error, todo.attemptsForgiven = nil, nil, #(todo.attempts or {})
    move(run, node, todo, 'pending', 'retry', attempt)
  end)
end
