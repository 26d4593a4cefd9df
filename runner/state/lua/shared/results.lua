-- Ending a todo with a result or a failure, and releasing the steps that need it.

-- Lets a slot go straight on to a step that its commit has released, without using the queue.
-- commit.lua sets `run` and `queue` to allow that, and then finds the chosen `node` and `todo` here.
local reserved = {}

local function reserve_for_slot(run, node, todo)
  if reserved.run ~= run or node.queue ~= reserved.queue or limit_of(node.tool) then return false end
  reserved.run, reserved.node, reserved.todo = nil, node, todo
  run.active = run.active + 1
  return true
end

-- Counts a need that is done, and queues the step if it is now ready. It may be done already, if it
-- was skipped early or kept from another version. Its own dependents are then released only now, so
-- that the steps still run in order.
local function count_met_need(run, node, todo)
  todo.met = todo.met + 1
  local is_free = todo.met == node.needs
  -- A cancelled step, or one that has run ahead of its needs, waits for `retry`.
  local is_ready = is_free and todo.status == 'pending' and not (todo.forced or todo.failure)
    and not (node.always and holds_back_clean_ups(run))
  if is_ready and reserve_for_slot(run, node, todo) then return end
  store_todo(run, node.id, todo)
  if is_ready then
    make_ready(run, node, now)
  elseif is_free and counts_as_done(todo) then
    follow_up_with(run, {kind = 'release', step = node.id})
  elseif todo.met + (todo.unmet or 0) == node.needs then
    ask_for_review(run, node.id)
  end
end

-- Takes back what clean_ups.lua has told a step's dependents: that it would not be done.
local function revive(run, node, todo)
  if not todo.isGivenUp then return end
  todo.isGivenUp = nil
  follow_up_with(run, {kind = 'revive', step = node.id})
end

local function store_output(run, node, todo, output, status, reason, attempt)
  put_field(run, 'output:' .. node.id, output)
  run.done = run.done + ((node.parent or node.undoes) and 0 or 1)
  local releases = not node.parent and todo.met == node.needs and not has_ended(run)
  if releases then revive(run, node, todo) end
  set_status(run, node, todo, status, reason, attempt)
  if not releases then return end
  local release = {kind = 'release', step = node.id}
  if run.followUps then return follow_up_with(run, release) end
  visit_dependents(run, node, release, count_met_need)
end

local function complete(run, node, todo, output, reason, attempt)
  todo.error = nil
  if todo.child and reason ~= 'skipped' then put_field(run, 'answer:' .. todo.child, nil) end
  store_output(run, node, todo, output, 'done', reason, attempt)
end

-- See handlers.lua.
local function start_handlers(run, node, todo)
  for _, id in ipairs(node.handlers or {}) do
    local handler = load_todo(run, id)
    if handler.status == 'pending' and not handler.failure then
      handler.failure = {step = node.id, error = todo.error}
      store_todo(run, id, handler)
      make_ready(run, load_node(run, id), now)
    end
  end
  if node.handlers or node.undoesRun then follow_up_with(run, {kind = 'failure', step = node.id}) end
end

local function fail_for_good(run, node, todo, reason, attempt)
  cancel_children(todo)
  start_handlers(run, node, todo)
  todo.tolerated = node.tolerates
  if node.tolerates then
    run.hasTolerated = true
    store_output(run, node, todo, 'null', 'failed', reason, attempt)
  else
    set_status(run, node, todo, 'failed', reason, attempt)
  end
end

-- Counts an attempt that died with its process, and runs the step again if the budget allows.
local function count_crash(run, node, todo, attempt, cause)
  todo.crashes = (todo.crashes or 0) + 1
  if todo.crashes - (todo.crashesForgiven or 0) < request.crashBudget then
    todo.error = cause
    make_ready(run, node, attempt.startedAt)
    set_status(run, node, todo, 'pending', 'worker_lost', attempt)
  else
    todo.error = cause .. '; that is ' .. request.crashBudget
      .. ' crashes, the most that BRIEFRUN_CRASH_BUDGET allows'
    fail_for_good(run, node, todo, 'crash_budget', attempt)
  end
end
