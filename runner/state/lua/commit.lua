-- in_progress -> done, failed, pending or a wait; then claims the next step for the same slot.
-- Only the attempt that holds the step is heard, even past its lease, until it is rescued.
-- request:  run, step, attempt, token, outcome, error, reason, retryIn, harmless, crashBudget,
--           question and expiresIn (for a person), items (a list to wait for), wakeIn, round
--           (keep or last, if it only ends a round), queue, and nextToken with lease and limits
--           if the slot wants more
-- payloads: the output, the report (empty if there is none)
-- answer:   accepted, and what claim.lua answers

local function record_round(run, node, todo, attempt)
  local rounds, hash = todo.rounds or {done = 0, forgiven = 0, bytes = 0}, key('run', run.id)
  if request.round == 'keep' then
    rounds.bytes = rounds.bytes + #payload(1)
  else
    redis.call('HDEL', hash, 'round:' .. node.id .. ':' .. rounds.done)
  end
  rounds.done, rounds.isBetween, todo.rounds = rounds.done + 1, true, rounds
  redis.call('HSET', hash, 'round:' .. node.id .. ':' .. rounds.done, payload(1))
  todo.error = request.error
  if request.error then return fail_for_good(run, node, todo, request.reason, attempt) end
  todo.wakeAt = now + request.wakeIn
  begin_waiting(run, node, todo, 'timer', nil, attempt)
end

local function is_wait_over(run, node, todo)
  if todo.waitingFor == 'delegates' then return #live_children(run, node.id) == 0 end
  if todo.waitingFor ~= 'child' then return false end
  local child = load_run(todo.child)
  return not child or has_ended(child)
end

local function record_outcome(run, todo)
  local node = load_node(run, request.step)
  local attempt = end_attempt(run, node, todo, request.outcome)
  attempt.committed, attempt.harmless = true, request.harmless
  if payload(2) ~= '' then
    local field = 'report:' .. request.step .. ':' .. request.attempt
    redis.call('HSET', key('run', run.id), field, payload(2))
  end

  todo.childTimedOut = nil
  if request.round then
    record_round(run, node, todo, attempt)
  elseif request.outcome == 'done' or request.outcome == 'skipped' then
    if todo.rounds then todo.rounds.done = todo.rounds.done + 1 end
    complete(run, node, todo, payload(1), request.reason, attempt)
  elseif request.items then
    begin_items(run, node, todo, request.items, attempt)
  elseif request.outcome == 'waiting' then
    todo.expiresAt = request.expiresIn and now + request.expiresIn
    todo.wakeAt = request.wakeIn and now + request.wakeIn
    begin_waiting(run, node, todo, request.reason, request.question, attempt)
    if is_wait_over(run, node, todo) then wake(run, node, todo) end
  elseif request.outcome == 'declined' then
    make_ready(run, node.id, node.queue, now + request.retryIn)
    move(run, node, todo, 'pending', 'declined', attempt)
  elseif request.outcome == 'crashed' then
    -- Alone in its process, the tool is proven guilty; its other runs need not prove it again.
    if node.tool then redis.call('SET', key('killer', node.tool), run.id, 'EX', 3600) end
    count_crash(run, node, todo, attempt, request.error)
  else
    todo.error = request.error
    if request.retryIn then
      todo.nextAttemptAt = now + request.retryIn
      make_ready(run, node.id, node.queue, todo.nextAttemptAt)
      move(run, node, todo, 'failed', request.reason, attempt)
    else
      fail_for_good(run, node, todo, request.reason, attempt)
    end
  end
  if node.parent then count_item(run, node, todo) end
  settle(run)
end

local function commit()
  local run, todo = held_attempt()
  if run then
    record_outcome(run, todo)
    return true
  end
  -- The attempt was taken away, or was committed before and the reply was lost.
  local attempt = (load_todo({id = request.run}, request.step).attempts or {})[request.attempt]
  return attempt ~= nil and attempt.token == request.token and attempt.committed == true
end

local accepted = commit()
local answer, payloads = {}, nil
if request.nextToken then
  answer, payloads = claim_next(request.queue, request.nextToken)
  if answer.claim then want_wake_ups(request.queue, -1) end
else
  -- The slot is leaving, so another must be woken for whatever it would have taken.
  answer.dueIn = due_in(request.queue)
  if answer.dueIn and answer.dueIn <= 0 then
    wanted[request.queue] = wanted[request.queue] or 1
  end
end
answer.accepted = accepted
return reply(answer, payloads)
