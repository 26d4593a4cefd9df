-- in_progress -> done, failed, pending or a wait; then claims the next step for the same slot.
-- Only the attempt that holds the step is heard, even past its lease, until it is rescued.
-- request:  run, step, attempt, token, outcome, error, reason, retryIn, harmless, crashBudget,
--           question and expiresIn (for a person), items (a list to wait for), queue, and
--           nextToken with lease if the slot wants more
-- payloads: the output, the report (empty if there is none)
-- answer:   accepted, and what claim.lua answers

local function record_outcome(run, todo)
  local node = load_node(run, request.step)
  local attempt = end_attempt(run, todo, request.outcome)
  attempt.committed, attempt.harmless = true, request.harmless
  if payload(2) ~= '' then
    local field = 'report:' .. request.step .. ':' .. request.attempt
    redis.call('HSET', key('run', run.id), field, payload(2))
  end

  if request.outcome == 'done' or request.outcome == 'skipped' then
    complete(run, node, todo, payload(1), request.reason, attempt)
  elseif request.items then
    begin_items(run, node, todo, request.items, attempt)
  elseif request.outcome == 'waiting' then
    todo.expiresAt = request.expiresIn and now + request.expiresIn
    begin_waiting(run, node, todo, request.reason, request.question, attempt)
    if request.reason == 'delegates' and #live_children(run, node.id) == 0 then
      wake(run, node, todo)
    end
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
    end
    move(run, node, todo, 'failed', request.reason, attempt)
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
