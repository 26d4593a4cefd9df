-- in_progress -> done, failed or pending; then claims the next step for the same slot.
-- Only the attempt that holds the step is heard, even past its lease, until it is rescued.
-- request:  run, step, attempt, token, outcome, error, reason, retryIn, harmless, crashBudget,
--           queue, and nextToken with lease if the slot wants more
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
  elseif request.outcome == 'crashed' then
    count_crash(run, node, todo, attempt, request.error)
  else
    todo.error = request.error
    if request.retryIn then
      todo.nextAttemptAt = now + request.retryIn
      make_ready(run, node.id, node.queue, todo.nextAttemptAt)
    end
    move(run, node, todo, 'failed', request.reason, attempt)
  end
  settle(run)
end

local function commit()
  local run = load_run(request.run)
  if not run then return false end
  local todo = load_todo(run, request.step)
  local attempt = (todo.attempts or {})[request.attempt]
  if not attempt or attempt.token ~= request.token then return false end
  -- An attempt that has ended was committed before (the reply was lost), or was taken away.
  if attempt.outcome then return attempt.committed == true end
  if run.cancelFrom then return false end
  record_outcome(run, todo)
  return true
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
