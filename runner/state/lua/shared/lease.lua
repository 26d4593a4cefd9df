-- Claiming steps, and taking them back from lost workers.

local killers = {}

local function has_killed(tool)
  killers[tool] = killers[tool] or redis.call('EXISTS', key('killer', tool))
  return killers[tool] == 1
end

-- Returns what a worker needs to run a step, and adds its payloads to `texts`: the todo, the input and
-- the outputs that it reads. An item gets only its own value, because the worker caches what the items
-- share. If the outputs are too much for one script to copy, the worker reads them by itself.
-- A slot that goes on with a run has its context already.
local function describe_claim(run, node, texts, has_context)
  local reads, first = list_of(run, node, 'reads'), #texts + 1
  texts[first] = get_field(run, 'todo:' .. node.id)
  texts[first + 1] = node.readsInput and get_field(run, 'input') or 'null'
  local claim, bytes = {step = node.id, reads = reads[1] and reads}, 0
  if node.readsLast then claim.readsLast = true end
  if node.tool and has_killed(node.tool) then claim.kills = true end
  if not has_context then
    claim.context = {run = run.id, plan = run.plan, createdAt = run.createdAt, place = run.place, scheduledFor = run.scheduledFor}
  end
  for _, step in ipairs(reads) do
    texts[#texts + 1] = get_field(run, 'output:' .. step) or 'null'
    bytes = bytes + #texts[#texts]
    if bytes > 1024 * 1024 then
      for position = #texts, first + 2, -1 do texts[position] = nil end
      claim.omitsOutputs = true
      break
    end
  end
  if node.parent then
    local items = load_todo(run, node.parent).items
    claim.item = {
      parent = node.parent, index = node.index, total = items.total, round = items.round,
      shares = node.shares,
    }
    texts[#texts + 1] = get_field(run, 'item:' .. node.id) or 'null'
    bytes = bytes + #texts[#texts]
  end
  room = room - (bytes + #texts[first + 1]) / 4096
  return {claim = claim}
end

-- Each round is a new call with fresh budgets. The attempts of the round before are dropped, so
-- that a todo does not grow with its rounds.
local function begin_round(run, node, todo)
  for number = 1, #todo.attempts do
    put_field(run, 'report:' .. node.id .. ':' .. number, nil)
  end
  if todo.child then put_field(run, 'answer:' .. todo.child, nil) end
  todo.generation, todo.crashesForgiven = (todo.generation or 0) + 1, todo.crashes
  todo.attempts, todo.attemptsForgiven, todo.attemptsCleared = nil, nil, nil
  todo.child, todo.children, todo.rounds.isBetween = nil, nil, nil
end

-- Stores the output of a round that is not the step's last.
local function store_round(run, node, todo, output, round)
  local rounds = todo.rounds or {done = 0, forgiven = 0, bytes = 0}
  rounds.startedAt = rounds.startedAt or (todo.attempts[(todo.attemptsForgiven or 0) + 1] or todo.attempts[1]).startedAt
  if round == 'keep' then
    rounds.bytes = rounds.bytes + #output
  else
    put_field(run, 'round:' .. node.id .. ':' .. rounds.done, nil)
  end
  rounds.done, rounds.isBetween, todo.rounds = rounds.done + 1, true, rounds
  put_field(run, 'round:' .. node.id .. ':' .. rounds.done, output)
end

local function begin_attempt(run, node, todo, token)
  if run.phase == 'queued' then
    enter_phase(run, 'active')
    add_to_journal(run, {kind = 'started'})
  end
  local latest = todo.attempts and todo.attempts[#todo.attempts]
  if todo.status == 'failed' and not (latest and latest.deferred) then
    todo.retries = (todo.retries or 0) + 1
    count(1, 'retries ' .. run.workflow)
  end
  if todo.rounds and todo.rounds.isBetween then begin_round(run, node, todo) end
  -- A look at a task that was sent replaces the look before, so that a todo does not grow as it waits.
  local is_look = todo.status == 'in_progress' and latest and latest.outcome == 'waiting' or nil
  if is_look and latest.isLook and not get_field(run, 'report:' .. node.id .. ':' .. #todo.attempts) then
    table.remove(todo.attempts)
  end
  local attempt = {
    token = token, worker = worker_of(token), startedAt = now, hasPermit = limit_name(node, todo) and true,
    isLook = is_look,
  }
  todo.attempts, todo.wait, todo.error = todo.attempts or {}, nil, nil
  table.insert(todo.attempts, attempt)
  if node.undo then note_effect(run, node.id, todo) end
  set_status(run, node, todo, 'in_progress', nil, attempt)
  grant_lease(token, reference_to(run, node.id), now + request.lease)
end

local function park(run, node, todo, limit, due)
  redis.call('ZADD', key('blocked', limit), due, parked_name(node.queue, reference_to(run, node.id)))
  todo.limit = limit ~= node.tool and limit or nil
  if todo.limit then redis.call('SADD', key('blocked_keys'), limit) end
  local was_parked = waits_for(todo, 'permit')
  todo.wait = {kind = 'permit', key = node.tool, due = todo.wait and todo.wait.due}
  if todo.status ~= 'failed' and not was_parked then
    set_status(run, node, todo, 'pending', 'tool_limit')
  else
    store_todo(run, node.id, todo)
  end
  unpark(limit)
end

-- Records that an awaited call has ended. `output` is given if it finished, and `round` if that ends a round.
local function end_awaited_call(token, output, round)
  local id, step = split_reference(claimed_by(token))
  local run = load_run(id)
  local node, todo = load_node(run, step), load_todo(run, step)
  stop_awaiting(run, token)
  if not output then return end_run_if_idle(run) end

  local attempt = todo.attempts[#todo.attempts]
  attempt.outcome, attempt.finishedAt, attempt.committed = 'done', now, true
  if todo.status == 'cancelled' and not round then
    if todo.rounds then todo.rounds.done = todo.rounds.done + 1 end
    complete(run, node, todo, output, nil, attempt)
    if node.parent and load_todo(run, node.parent).items then count_item(run, node, todo) end
  else
    -- A pending step is a clean-up that is to start over, so it has no use for the result.
    if todo.status ~= 'pending' and round then
      store_round(run, node, todo, output, round)
    elseif todo.status ~= 'pending' then
      store_late_result(run, step, todo, output)
    end
    set_status(run, node, todo, todo.status, todo.reason, attempt)
  end
  end_run_if_idle(run)
end

local function is_asleep(todo)
  return todo.status == 'in_progress' and waits_for(todo, 'time')
end

-- Claims the step of a queue whose turn it is. If the request is repeated, it returns the same step.
local function claim_next(queue, token, texts)
  local claimed = claimed_by(token)
  if claimed and has_awaited_call(token) then
    end_awaited_call(token)
    return {dueIn = 0}
  elseif claimed then
    local id, step = split_reference(claimed)
    local run = load_run(id)
    if not run or is_fenced(run, step) then return {} end
    return describe_claim(run, load_node(run, step), texts)
  end
  while take_room(2) do
    local reference, due = take_due_step(queue)
    if not reference then
      -- Nothing is due, so the wake-ups that are still queued would all find nothing.
      drop_wake_ups(queue)
      return {dueIn = due_in(queue)}
    end
    local id, step = split_reference(reference)
    local run = load_run(id)
    if run and is_fenced(run, step) then
      if not is_asleep(load_todo(run, step)) then run.active = run.active - 1 end
      mark_changed(run)
    elseif run then
      local node, todo = load_node(run, step), load_todo(run, step)
      if waits_for(todo, 'items') then
        -- The step was queued only to admit its next batch of items. That is enough for one script.
        run.active = run.active - 1
        advance_items(run, node, todo)
        end_run_if_idle(run)
        break
      elseif is_asleep(todo) and node.sleep then
        end_waiting(run, node, todo)
        complete(run, node, todo, 'null')
        end_run_if_idle(run)
      else
        if is_asleep(todo) then -- Its next round is due.
          end_waiting(run, node, todo)
          run.active = run.active + 1
        end
        local limit = limit_name(node, todo)
        if not limit or take_permit(limit, token) == 0 then
          register_worker(token)
          begin_attempt(run, node, todo, token)
          return describe_claim(run, node, texts)
        end
        park(run, node, todo, limit, due)
      end
    end
  end
  want_wake_ups(queue, 1)
  return {dueIn = 0}
end

-- Returns the run, todo and attempt that the request names, if that attempt still has its step.
-- It may not go on if Redis has lost any of its writes, as it may in a failover.
local function current_attempt(named)
  named = named or request
  local run = load_run(named.run)
  if not run or is_fenced(run, named.step) then return nil end
  local todo = load_todo(run, named.step)
  local attempt = todo.attempts and todo.attempts[named.attempt]
  if not attempt or attempt.token ~= named.token or attempt.outcome then return nil end
  if (attempt.writes or 0) < (named.writes or 0) then return nil end
  return run, todo, attempt
end

-- Takes a step back from a worker that is gone. Returns its reference.
local function rescue(token)
  local reference = claimed_by(token)
  local id, step = split_reference(reference or '/')
  local run = load_run(id)
  if not run then
    drop_lease(token)
    return nil
  end
  if has_awaited_call(token) then
    end_awaited_call(token)
    return reference
  end
  local node, todo = load_node(run, step), load_todo(run, step)
  local attempt = end_attempt(run, node, todo, 'lost')
  count(1, 'rescues ' .. run.workflow)
  count_crash(run, node, todo, attempt, 'worker ' .. attempt.worker .. ' was lost')
  if node.parent then count_item(run, node, todo) end
  end_run_if_idle(run)
  return reference
end

-- Returns false if there was no room to finish.
local function remove_worker(worker, rescued)
  for _, token in ipairs(redis.call('HKEYS', key('claims', worker))) do
    if not take_room(2) then return false end
    rescued[#rescued + 1] = rescue(token)
  end
  for _, permit in ipairs(redis.call('HKEYS', key('held', worker))) do release_permit(permit) end
  redis.call('ZREM', key('workers'), worker)
  redis.call('DEL', key('worker', worker))
  return true
end

local function is_subscribed(worker)
  return redis.call('PUBSUB', 'NUMSUB', key('worker', worker))[2] > 0
end
