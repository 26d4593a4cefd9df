-- Records how an attempt ended, and claims the next step for the same slot. The step becomes done,
-- failed or pending, or begins to wait. Only its current attempt may commit. That holds even after
-- the lease has expired, until the step is rescued.
-- request:  run, step, attempt, token, writes, outcome, error, reason (for a wait, its kind), retryIn,
--           harmless, deferred, isUnanswered, crashBudget, dueIn (of a wait), question, items (a list), limit, round
--           (keep or last, if it only ends a round), queue; and, if the slot wants more, nextToken
--           with lease and limits, and sameRun (a step that this one releases), anyRun (the
--           next of the queue) or both
--           log (see shared/logs.lua), reportBytes (if the report has lines of the log)
-- payloads: the output, the report (empty if there is none), the report without those lines, and
--           then the batches of the log
-- answer:   accepted, and what claim.lua answers

local NEARLY_DONE = 16
local is_done = not request.round and (request.outcome == 'done' or request.outcome == 'skipped')

-- A slot stays with a run that is nearly done, unless another workflow is kept waiting. A longer run
-- gives way to any step that is due.
local function may_stay_with(run)
  if not request.sameRun or run.cancel then return false end
  if run.size - run.done > NEARLY_DONE then return (due_in(request.queue) or 1) > 0 end
  keeps_its_place[run] = is_another_group_waiting(run, request.queue)
  return not keeps_its_place[run]
end

local report = payload(2)
local function store_report(run)
  if report ~= '' then put_field(run, 'report:' .. request.step .. ':' .. request.attempt, report) end
end

local function keep_log(run, attempt)
  if request.log then store_log(run, attempt, 4) end
  attempt.log = attempt.log and {lines = attempt.log.lines}
  if request.reportBytes and not take_room_for_report(run, request.reportBytes, request.error) then
    report = payload(3)
  end
end

local run, todo = current_attempt()
local node = run and load_node(run, request.step)
local attempt = run and end_attempt(run, node, todo, request.outcome)
if run then
  attempt.committed, attempt.harmless, todo.childTimedOut = true, request.harmless, nil
  attempt.deferred, attempt.isUnanswered = request.deferred, request.isUnanswered
  if request.log or request.reportBytes then keep_log(run, attempt) end
  store_report(run)
end

-- Most commits return here. It comes first so that Lua need not define the functions below for
-- them.
if run and is_done then
  if todo.rounds then todo.rounds.done = todo.rounds.done + 1 end
  if node.undo then note_effect(run, node.id, todo) end
  if request.outcome == 'skipped' then todo.effect = nil end
  if may_stay_with(run) then reserved.run = run end
  complete(run, node, todo, payload(1), request.reason, attempt)
  reserved.run = nil -- Any step that the code below releases must go to its queue.
  if reserved.node then
    local answer, payloads = begin_attempt(run, reserved.node, reserved.todo, request.nextToken)
    answer.accepted = true
    return reply(answer, payloads)
  end
end

local function record_round()
  store_round(run, node, todo, payload(1))
  todo.error = request.error
  if request.error then return fail_for_good(run, node, todo, request.reason, attempt) end
  if run.cancel and not node.always then -- It was queued by `finish_without_call`.
    return set_status(run, node, todo, 'cancelled', 'cancelled', attempt)
  end
  begin_waiting(run, node, todo, {kind = 'time', due = now + request.dueIn}, attempt)
end

local function record_other_outcome()
  if request.round then
    record_round()
  elseif request.items then
    begin_items(run, node, todo, request.items, attempt)
  elseif request.outcome == 'waiting' then
    local due = request.dueIn and now + request.dueIn
    local awaited = request.question or attempt.topic or todo.child
    begin_waiting(run, node, todo, {kind = request.reason, key = awaited, due = due, after = attempt.after}, attempt)
    if attempt.isAlerted then wake(run, node, todo) end
    wake_if_children_ended(run, node, todo)
  elseif request.limit then -- The attempt has only worked out its key, and does not count.
    make_ready(run, node, attempt.startedAt)
    todo.limit, todo.attempts[#todo.attempts] = request.limit, nil
    if #todo.attempts == 0 then todo.attempts = nil end
    set_status(run, node, todo, 'pending')
  elseif request.outcome == 'declined' then
    make_ready(run, node, now + request.retryIn)
    set_status(run, node, todo, 'pending', 'declined', attempt)
  elseif request.outcome == 'crashed' then
    -- The tool was alone in its process, so it caused the crash. Other runs now isolate it at once.
    if node.tool then redis.call('SET', key('killer', node.tool), run.id, 'EX', 3600) end
    count_crash(run, node, todo, attempt, request.error)
  else
    todo.error = request.error
    if request.retryIn then
      todo.wait = {kind = 'time', due = now + request.retryIn}
      make_ready(run, node, todo.wait.due)
      set_status(run, node, todo, 'failed', request.reason, attempt)
    else
      fail_for_good(run, node, todo, request.reason, attempt)
    end
  end
end

-- Tells a repeated commit, whose first reply was lost, from one whose step was taken away.
local function was_committed()
  local earlier = (load_todo({id = request.run}, request.step).attempts or {})[request.attempt]
  return earlier ~= nil and earlier.token == request.token and earlier.committed == true
end

local function record_awaited_call()
  local run, todo, attempt = awaited_attempt(request.token)
  if not run then return end
  allow_writes_when_full()
  attempt.harmless, attempt.hasRaised = request.harmless, request.outcome == 'failed' or nil
  attempt.isUnanswered = request.isUnanswered
  keep_log(run, attempt)
  store_todo(run, request.step, todo)
  if request.outcome ~= 'done' then return end_awaited_call(request.token) end
  store_report(run)
  end_awaited_call(request.token, payload(1))
end

if run then
  if not is_done then record_other_outcome() end
  if node.parent then count_item(run, node, todo) end
  end_run_if_idle(run)
else
  record_awaited_call()
end

local answer, payloads = {}, nil
if request.anyRun or (request.nextToken and claimed_by(request.nextToken)) then
  answer, payloads = claim_next(request.queue, request.nextToken)
  if answer.claim then want_wake_ups(request.queue, -1) end
else
  -- The slot is leaving, so another must be woken for whatever it would have taken.
  answer.dueIn = due_in(request.queue)
  if answer.dueIn and answer.dueIn <= 0 then
    wanted[request.queue] = wanted[request.queue] or 1
  end
end
answer.accepted = run ~= nil or was_committed()
return reply(answer, payloads)
