-- any unfinished state -> cancelled, for one batch of a run's todos.
-- The first call fences the whole run off. If its caller dies, upkeep makes the later calls.
-- The `always` steps of a run that has begun are then run, unless it is cancelled a second time.
-- request: run, batch, resume (true to go on with a cancel, and never to begin one)
-- answer:  result: cancelled, more, or ended (it had ended before)

local run = load_run(request.run)
if not run or has_ended(run) or (request.resume and not run.cancelFrom) then
  redis.call('SREM', key('cancelling'), request.run)
  return reply({result = 'ended'})
end

go_on_when_full()
run.cancelAll = run.cancelled or run.status == 'pending' or nil
for token in pairs(run.cancelAll and run.lingering or {}) do
  stop_awaiting(run, token)
  redis.call('PUBLISH', key('worker', worker_of(token)), token)
  if not run.lingering then break end
end
begin_cancel(run)
local room = request.batch
while room > 0 and run.cancelFrom do
  local node, todo = load_node(run, run.cancelFrom), load_todo(run, run.cancelFrom)
  local items, has_more = 0, false
  if is_fenced(run, node.id) then
    items, has_more = cancel_items(run, node, room, withdraw_or_await)
    if has_more then break end
    if not is_over(todo) then
      move(run, node, todo, 'cancelled', 'cancelled', withdraw_or_await(run, node, todo))
    end
  end
  run.cancelFrom, room = node.next, room - items - 1
end

if not run.cancelFrom then
  redis.call('SREM', key('cancelling'), run.id)
  for _, id in ipairs(run.cancelled and redis.call('SMEMBERS', key('leaving', run.id)) or {}) do
    local child = load_run(id)
    if not child.cancelled then child.awaited = nil end -- A second cancel waits for no call.
    begin_cancel(child)
    save_run(child)
  end
  run.cancelled = true
  run.troubled = run.tidies or run.awaited
  run.mayTidy = run.troubled
  cancel_delegates(run)
end
settle(run)
return reply({result = run.cancelFrom and 'more' or 'cancelled'})
