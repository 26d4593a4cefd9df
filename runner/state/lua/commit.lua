-- Records how some attempts ended, and claims the next step for the slot of each. A step becomes done,
-- failed or pending, or begins to wait. Only its current attempt may commit. That holds even after
-- the lease has expired, until the step is rescued.
-- request:  commits, crashBudget, lease, limits
-- a commit: run, step, attempt, token, writes, outcome, error, reason (for a wait, its kind), retryIn,
--           harmless, deferred, isUnanswered, dueIn (of a wait), question, items (a list), limit,
--           round (keep or last, if it only ends a round), queue;
--           nextToken, if the slot wants more, with notSameRun (it has been with this run for long
--           enough) or notAnyRun (it wants only a step that this one releases);
--           log (see shared/logs.lua), hasReport, reportBytes (if the report has lines of the log)
-- payloads: for each commit, the output; if it has a report, that and the report without those lines;
--           and then the batches of the log
-- answer:   answers, for as many commits as there was room: isRejected, and what claim.lua answers;
--           or fault

allow_writes_when_full()
local NEARLY_DONE, LEAST_ROOM = 16, 20
local answers, texts, first_payload = {}, {}, 1
local idle_queues, waiting_groups, leavers = {}, {}, {}

-- The queues are looked at once for all the commits.
local function has_nothing_due(queue)
  if idle_queues[queue] == nil then idle_queues[queue] = (due_in(queue) or 1) > 0 end
  return idle_queues[queue]
end

local function keeps_others_waiting(run, queue)
  local name = queue .. ' ' .. group_of(run, '')
  if waiting_groups[name] == nil then waiting_groups[name] = is_another_group_waiting(run, queue) or false end
  return waiting_groups[name]
end

-- A slot stays with a run that is nearly done, unless another workflow is kept waiting. A longer run
-- gives way to any step that is due, and so does a list of items.
local function may_stay_with(run, node, commit)
  if not commit.nextToken or run.cancel then return false end
  if node.parent then return not commit.notAnyRun and has_nothing_due(commit.queue) end
  if commit.notSameRun then return false end
  if run.size - run.done > NEARLY_DONE then return has_nothing_due(commit.queue) end
  keeps_its_place[run] = keeps_others_waiting(run, commit.queue)
  return not keeps_its_place[run]
end

-- Returns the report, which is without its lines if the run has no room for them.
local function keep_log(commit, run, attempt)
  if commit.log then store_log(run, attempt, commit.log, first_payload + (commit.hasReport and 3 or 1)) end
  attempt.log = attempt.log and {lines = attempt.log.lines}
  local is_bare = commit.reportBytes and not take_room_for_report(run, commit.reportBytes, commit.error)
  return commit.hasReport and payload(first_payload + (is_bare and 2 or 1)) or ''
end

local function store_report(commit, run, report)
  if report ~= '' then put_field(run, 'report:' .. commit.step .. ':' .. commit.attempt, report) end
end

local function record_result(commit, run, node, todo, attempt)
  if todo.rounds then todo.rounds.done = todo.rounds.done + 1 end
  if node.undo then note_effect(run, node.id, todo) end
  if commit.outcome == 'skipped' then todo.effect = nil end
  if may_stay_with(run, node, commit) then reserved.run, reserved.queue = run, commit.queue end
  complete(run, node, todo, payload(first_payload), commit.reason, attempt)
end

local function is_result(commit)
  return not commit.round and (commit.outcome == 'done' or commit.outcome == 'skipped')
end

-- Ends the attempt, and records its result if it has one. Returns nothing if it had lost its step.
local function begin_commit(commit)
  local run, todo = current_attempt(commit)
  if not run then return nil end
  local node = load_node(run, commit.step)
  local attempt = end_attempt(run, node, todo, commit.outcome)
  attempt.committed, attempt.harmless, todo.childTimedOut = true, commit.harmless, nil
  attempt.deferred, attempt.isUnanswered = commit.deferred, commit.isUnanswered
  if commit.log or commit.hasReport then store_report(commit, run, keep_log(commit, run, attempt)) end
  if is_result(commit) then record_result(commit, run, node, todo, attempt) end
  return run, node, todo, attempt
end

-- Claims the step that was reserved for the slot, if there is one.
local function go_straight_on(commit, run)
  local node = reserved.node
  reserved.run, reserved.node, keeps_its_place[run] = nil, nil, nil
  if not node then return nil end
  begin_attempt(run, node, reserved.todo, commit.nextToken)
  return describe_claim(run, node, texts, true)
end

-- Adds the answer that `work` gives, if any. One run whose data is damaged must not keep the others'
-- changes from being stored.
local function answer_with(work, commit)
  local length = #texts
  local is_sound, answer = pcall(work, commit)
  if not is_sound then
    answer, reserved = {fault = type(answer) == 'table' and answer.err or tostring(answer)}, {}
    for extra = #texts, length + 1, -1 do texts[extra] = nil end
  end
  if not answer then return end
  answers[#answers + 1] = answer
  first_payload = first_payload + (commit.hasReport and 3 or 1) + (commit.log and #commit.log.batches or 0)
end

-- A lone commit mostly goes straight on, and then Lua need not define the functions below.
local begun
answer_with(function(commit)
  begun = {begin_commit(commit)}
  return reserved.node and go_straight_on(commit, begun[1])
end, request.commits[1])
if answers[1] then begun = nil end
if answers[#request.commits] then return reply({answers = answers}, texts) end

local function record_round(commit, run, node, todo, attempt)
  store_round(run, node, todo, payload(first_payload), commit.round)
  todo.error = commit.error
  if commit.error then return fail_for_good(run, node, todo, commit.reason, attempt) end
  if run.cancel and not node.always then -- It was queued by `finish_without_call`.
    return set_status(run, node, todo, 'cancelled', 'cancelled', attempt)
  end
  begin_waiting(run, node, todo, {kind = 'time', due = now + commit.dueIn}, attempt)
end

local function record_other_outcome(commit, run, node, todo, attempt)
  if commit.round then
    record_round(commit, run, node, todo, attempt)
  elseif commit.items then
    begin_items(run, node, todo, commit.items, attempt)
  elseif commit.outcome == 'waiting' then
    local due = commit.dueIn and now + commit.dueIn
    local awaited = commit.question or attempt.topic or todo.child
    begin_waiting(run, node, todo, {kind = commit.reason, key = awaited, due = due, after = attempt.after}, attempt)
    if attempt.isAlerted then wake(run, node, todo) end
    wake_if_children_ended(run, node, todo)
  elseif commit.limit then -- The attempt has only worked out its key, and does not count.
    make_ready(run, node, attempt.startedAt)
    todo.limit, todo.attempts[#todo.attempts] = commit.limit, nil
    if #todo.attempts == 0 then todo.attempts = nil end
    set_status(run, node, todo, 'pending')
  elseif commit.outcome == 'declined' then
    make_ready(run, node, now + commit.retryIn)
    set_status(run, node, todo, 'pending', 'declined', attempt)
  elseif commit.outcome == 'crashed' then
    -- The tool was alone in its process, so it caused the crash. Other runs now isolate it at once.
    if node.tool then
      redis.call('SET', key('killer', node.tool), run.id, 'EX', 3600)
      killers[node.tool] = 1
    end
    count_crash(run, node, todo, attempt, commit.error)
  else
    todo.error = commit.error
    if commit.retryIn then
      todo.wait = {kind = 'time', due = now + commit.retryIn}
      make_ready(run, node, todo.wait.due)
      set_status(run, node, todo, 'failed', commit.reason, attempt)
    else
      fail_for_good(run, node, todo, commit.reason, attempt)
    end
  end
end

local function record_awaited_call(commit)
  local run, todo, attempt = awaited_attempt(commit.token)
  if not run then return end
  attempt.harmless, attempt.hasRaised = commit.harmless, commit.outcome == 'failed' or nil
  attempt.isUnanswered = commit.isUnanswered
  local report = keep_log(commit, run, attempt)
  store_todo(run, commit.step, todo)
  if commit.outcome ~= 'done' then return end_awaited_call(commit.token) end
  store_report(commit, run, report)
  end_awaited_call(commit.token, payload(first_payload), commit.round)
end

-- Tells a repeated commit, whose first reply was lost, from one whose step was taken away.
local function was_committed(commit)
  local earlier = (load_todo({id = commit.run}, commit.step).attempts or {})[commit.attempt]
  return earlier ~= nil and earlier.token == commit.token and earlier.committed == true
end

local function next_for_slot(commit)
  local queue, token = commit.queue, commit.nextToken
  if token and (not commit.notAnyRun or claimed_by(token)) then
    local answer = claim_next(queue, token, texts)
    if answer.claim then want_wake_ups(queue, -1) end
    return answer
  end
  -- The slot is leaving, so another must be woken for whatever it would have taken.
  local answer = {dueIn = due_in(queue)}
  if answer.dueIn and answer.dueIn <= 0 then leavers[queue] = (leavers[queue] or 0) + 1 end
  return answer
end

local function finish_commit(commit, run, node, todo, attempt)
  if run then
    if not is_result(commit) then record_other_outcome(commit, run, node, todo, attempt) end
    if node.parent then count_item(run, node, todo) end
    local answer = go_straight_on(commit, run)
    if answer then return answer end
    end_run_if_idle(run)
  else
    record_awaited_call(commit)
  end
  local answer = next_for_slot(commit)
  answer.isRejected = not (run or was_committed(commit)) or nil
  return answer
end

local function make_commit(commit)
  return finish_commit(commit, begin_commit(commit))
end

if begun then answer_with(function(commit) return finish_commit(commit, unpack(begun)) end, request.commits[1]) end
while #answers < #request.commits and room >= LEAST_ROOM do answer_with(make_commit, request.commits[#answers + 1]) end
for queue, slots in pairs(leavers) do wanted[queue] = math.max(wanted[queue] or 0, slots) end
return reply({answers = answers}, texts)
